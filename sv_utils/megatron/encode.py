"""Encode block by block. `tokenizers` sees each distinct run once; a kernel copies the rest."""

import threading
from concurrent.futures import Future

import numpy as np

from sv_utils.spans import Array, Spans, with_room
from sv_utils.spans.cut import cut_runs
from sv_utils.spans.intrinsics import kernel, prefetch
from sv_utils.spans.table import SpanTable
from sv_utils.tokenizer.patterns import character_classes
from sv_utils.tokenizer.runs import Encodes, RunEncoder

# Past either of these we forget everything rather than grow, so memory stays flat.
_MOST_RUNS, _MOST_RUN_BYTES = 2**19, 6 * 2**20
_STRIDE = 4  # most runs have no more ids than this, and copying four costs the same as one


class BlockEncoder:
    """Call it from any thread: texts → (their ids end to end, the number of ids in each)."""

    def __init__(self, tokenizer: Encodes, allow_special: bool = False) -> None:
        self._by_runs = tokenizer.cuts_at_spaces(allow_special)
        self._encode = RunEncoder(tokenizer, allow_special)
        self._lock = threading.Lock()
        self._runs = SpanTable(_MOST_RUNS)
        # The ids of run `n` are `ids[offsets[n]:offsets[n + 1]]`. Each block hands the pair on.
        self._latest: Future[tuple[Array, Array]] = Future()
        self._latest.set_result(
            (np.zeros(_MOST_RUNS, np.int32), np.empty(3 * _MOST_RUNS, np.int32))
        )

    def __call__(self, texts: Spans) -> tuple[Array, Array]:
        """Threads number their runs in turn, encode the new ones at once, and finish in turn."""
        if not self._by_runs:
            return self._encode.unglued(texts)
        runs, totals = cut_runs(texts, character_classes())
        ids_per_byte = (
            3 if self._encode.token_sizes is None else 1
        )  # NFC may take a character apart
        ids = np.empty(int(texts.lengths.sum()) * ids_per_byte + _STRIDE, np.int32)
        ends = np.empty(len(texts), np.int64)
        with self._lock:
            is_full = len(self._runs) + len(runs) // 4 > _MOST_RUNS
            if is_full or self._runs.stored_bytes > _MOST_RUN_BYTES:
                self._runs.clear()
            first = len(self._runs)
            numbers = self._runs.add(runs)
            new_runs = self._runs.texts(first)
            earlier, mine = self._latest, Future[tuple[Array, Array]]()
            self._latest = mine
        try:
            new_ids, lengths = self._encode(new_runs)
            offsets, known = _remembered(*earlier.result(), first, new_ids, lengths)
            _copy_ids(numbers, totals, offsets, known, ids, ends)
        except BaseException as error:
            mine.set_exception(error)  # or the next thread would wait for ever
            raise
        mine.set_result((offsets, known))
        return ids[: ends[-1]], np.diff(ends, prepend=0)


def _remembered(
    offsets: Array, ids: Array, first: int, new_ids: Array, lengths: Array
) -> tuple[Array, Array]:
    """The two arrays, with the ids of the runs from number `first` on."""
    start = int(offsets[first])
    offsets = with_room(offsets, first + 1, first + 1 + len(lengths))
    offsets[first + 1 : first + 1 + len(lengths)] = start + np.cumsum(lengths)
    ids = with_room(ids, start, start + len(new_ids) + _STRIDE)
    ids[start : start + len(new_ids)] = new_ids
    return offsets, ids


@kernel
def _copy_ids(
    numbers: Array, totals: Array, offsets: Array, known: Array, ids: Array, ends: Array
) -> None:
    written, run = np.uint64(0), 0  # unsigned, so that Numba need not allow for negative indexes
    for text in range(len(totals)):
        while run < totals[text]:
            if run + 32 < len(numbers):
                prefetch(offsets, numbers[run + 32])
                prefetch(known, offsets[numbers[run + 16]])
            start, stop = np.uint64(offsets[numbers[run]]), np.uint64(offsets[numbers[run] + 1])
            for step in range(_STRIDE):
                ids[written + np.uint64(step)] = known[start + np.uint64(step)]
            at = start + np.uint64(_STRIDE)
            while at < stop:
                ids[written + at - start] = known[at]
                at += np.uint64(1)
            written += stop - start
            run += 1
        ends[text] = written

"""Apply the codes to whole lines. Each distinct word is merged once; a kernel copies the rest."""

import threading
import unicodedata
from collections.abc import Collection, Sequence
from functools import lru_cache

import numpy as np

from sv_utils.further.codes.merging import END_OF_WORD, SEPARATOR, Merger
from sv_utils.further.codes.words import BLANK, cut_at_blanks, ends_line
from sv_utils.spans import PADDING, Array, Spans, with_room
from sv_utils.spans.intrinsics import kernel, prefetch
from sv_utils.spans.table import SpanTable

_MOST_WORDS, _MOST_BYTES = 2**20, 2**25  # a thread that remembers more starts afresh
_STRIDE = 16  # most words are no longer than this, and copying 16 bytes costs the same as one


class _Memory(threading.local):
    """Word `n` becomes `results[offsets[n]:offsets[n + 1]]`. Each thread has its own."""

    def __init__(self) -> None:
        self.words = SpanTable()
        self.offsets = np.zeros(1, np.int32)
        self.results = np.empty(0, np.uint8)

    def learn(self, first: int, results: Spans) -> None:
        start, new = int(self.offsets[first]), np.frombuffer(results.data, np.uint8)
        self.offsets = with_room(self.offsets, first + 1, first + 1 + len(results))
        self.offsets[first + 1 : first + 1 + len(results)] = start + results.ends
        self.results = with_room(self.results, start, start + len(new))
        self.results[start : start + len(new)] = new


class Segmenter:
    """Call it from any thread, with bytes that end with `PADDING`."""

    def __init__(
        self,
        pairs: Sequence[tuple[str, str]],
        end_is_a_symbol: bool,
        vocabulary: Collection[str] | None = None,
    ) -> None:
        self._merger = Merger(pairs, end_is_a_symbol)
        self._limit = None if vocabulary is None else _VocabularyLimit(pairs, vocabulary)
        self._memory = _Memory()
        self.is_text_clean = True  # until a word is seen that the reader would have changed

    def __call__(self, data: bytes) -> bytes:
        size, memory = len(data) - len(PADDING), self._memory
        words = cut_at_blanks(Spans(data, np.zeros(1, np.int32), np.full(1, size, np.int32)))
        if len(memory.words) > _MOST_WORDS or memory.words.stored_bytes > _MOST_BYTES:
            memory.words.clear()
        known = len(memory.words)
        numbers = memory.words.add(words)
        try:
            new = SpanTable()  # it numbers them in the same order
            new.add(words[numbers >= known])
            memory.learn(known, self._segment(new.texts()))
        except BaseException:  # or it would know words that have no result
            memory.words.clear()
            raise
        # A character gains one separator at most, and an old-style vocabulary limit one more.
        out = np.empty(size * (1 + 2 * len(SEPARATOR)) + _STRIDE, np.uint8)
        written = _assemble(
            data, size, words.starts, words.ends, numbers, memory.offsets, memory.results, out
        )
        return out[:written].tobytes()

    def _segment(self, words: Spans) -> Spans:
        text = words.data.decode()  # the kernel relies on this check
        if "\ufeff" in text or not unicodedata.is_normalized("NFC", text):
            self.is_text_clean = False
        results = self._merger(words)
        if self._limit is None:
            return results
        limited = [self._limit(word).encode() for word in results.strings()]
        bounds = np.cumsum([0, *map(len, limited)], dtype=np.int32)
        return Spans(b"".join([*limited, PADDING]), bounds[:-1], bounds[1:])


class _VocabularyLimit:
    """Undo merges until each piece is in the vocabulary, or cannot be split."""

    def __init__(self, pairs: Sequence[tuple[str, str]], vocabulary: Collection[str]) -> None:
        self.vocabulary = vocabulary
        self.parts = {left + right: (left, right) for left, right in dict.fromkeys(pairs[::-1])}
        self.split = lru_cache(2**18)(self._split)

    def __call__(self, word: str) -> str:
        if len(word) == 1:
            return word
        *inner, last = word.split(SEPARATOR)
        return SEPARATOR.join([*(self.split(p, False) for p in inner), self.split(last, True)])

    def _split(self, piece: str, is_last: bool) -> str:
        done, waiting = [], [(piece, is_last)]
        while waiting:
            piece, is_last = waiting.pop()
            ending, mark = (END_OF_WORD, "") if is_last else ("", SEPARATOR.rstrip())
            left, right = self.parts.get(piece + ending, ("", ""))
            if piece + mark in self.vocabulary or not left or not right.endswith(ending):
                done.append(piece)
            else:
                waiting += [(right.removesuffix(ending), is_last), (left, False)]
        return SEPARATOR.join(done)


@kernel
def _assemble(
    data: bytes,
    size: int,
    starts: Array,
    ends: Array,
    numbers: Array,
    offsets: Array,
    results: Array,
    out: Array,
) -> int:
    """Copy each gap and then the next word's result. Spaces inside a line shrink to one."""
    written = gap = 0
    for word in range(len(starts)):
        if word + 32 < len(starts):
            prefetch(offsets, numbers[word + 32])
            prefetch(results, offsets[numbers[word + 16]])
        only_spaces = True
        for at in range(gap, starts[word]):
            out[written + at - gap] = data[at]
            only_spaces &= data[at] == BLANK
        width = starts[word] - gap
        shrinks = width > 1 and only_spaces and word > 0 and not ends_line(data, gap - 1)
        written += 1 if shrinks else width

        first, length = offsets[numbers[word]], offsets[numbers[word] + 1] - offsets[numbers[word]]
        for step in range(_STRIDE):
            out[np.uint64(written + step)] = results[np.uint64(first + step)]
        for step in range(_STRIDE, length):
            out[written + step] = results[first + step]
        written += length
        gap = ends[word]
    for at in range(gap, size):
        out[written + at - gap] = data[at]
    return written + size - gap

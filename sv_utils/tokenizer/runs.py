"""Encode distinct runs. A few long texts encode faster than many short ones, so we glue them."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from sv_utils.spans import Array, Spans
from sv_utils.tokenizer.model import Tokenizer


class Encodes(Protocol):
    """A `Tokenizer`, or one of another family."""

    def encode_many(self, texts: Sequence[str], allow_special: bool) -> tuple[Array, Array]: ...

    def cuts_at_spaces(self, allow_special: bool) -> bool: ...


class RunEncoder:
    """Neighbours from `SpanTable.texts` → (their ids end to end, the number of ids in each)."""

    def __init__(self, tokenizer: Encodes, allow_special: bool = False) -> None:
        self._tokenizer, self._allow_special = tokenizer, allow_special
        self.token_sizes = _token_sizes(tokenizer)
        self.unglued(Spans.of([b""]))  # builds the encoder once, before the threads start

    def __call__(self, runs: Spans) -> tuple[Array, Array]:
        if self.token_sizes is None or not len(runs):
            return self.unglued(runs)
        data = np.frombuffer(runs.data, np.uint8)
        # Glue where `cut_runs` would cut. The sizes of the tokens then tell where each run ends.
        before, after = data[runs.ends[:-1] - 1], data[runs.starts[1:]]
        glued = (after == ord(" ")) & (before > ord(" ")) & (before < 0x80)
        run_ends, first = np.cumsum(runs.lengths), runs.starts[0]
        cuts = np.concatenate([[0], run_ends[:-1][~glued], run_ends[-1:]])
        joined = np.delete(data[first : runs.ends[-1] + 1], runs.ends - first)  # the newlines go
        ids, _ = self.unglued(Spans(joined.tobytes(), cuts[:-1], cuts[1:]))
        id_ends = np.searchsorted(np.cumsum(self.token_sizes[ids]), run_ends, "right")
        return ids, np.diff(id_ends, prepend=0)

    def unglued(self, texts: Spans) -> tuple[Array, Array]:
        """The same for any texts."""
        return self._tokenizer.encode_many(texts.strings(), self._allow_special)


def _token_sizes(tokenizer: Encodes) -> Array | None:
    """The bytes of text behind each id, if the tokenizer neither changes nor drops any."""
    if not isinstance(tokenizer, Tokenizer) or tokenizer.normalizer:
        return None
    sizes = np.fromiter(map(len, tokenizer.vocab), np.int32)
    for token in tokenizer.added:
        sizes[token["id"]] = len(token["content"].encode())
    return None if any(token["lstrip"] for token in tokenizer.added) else sizes

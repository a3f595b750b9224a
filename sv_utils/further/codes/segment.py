"""Apply the codes to whole lines. A word is merged once, and then remembered."""

import unicodedata
from collections.abc import Collection, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise

import numpy as np

from sv_utils.further.codes.merging import END_OF_WORD, SEPARATOR, CodeMerger
from sv_utils.further.codes.words import BLANK, cut_at_blanks, ends_line
from sv_utils.kernels import PADDING, Array, Spans
from sv_utils.kernels.cache import Cached
from sv_utils.kernels.intrinsics import kernel

_STRIDE = 16  # most pieces are no longer than this, and copying 16 bytes costs the same as one
_SEPARATOR_BYTES = tuple(SEPARATOR.encode())


class Segmenter:
    """Call it from any thread, with bytes that end with `PADDING`."""

    def __init__(
        self,
        pairs: Sequence[tuple[str, str]],
        end_is_a_symbol: bool,
        vocabulary: Collection[str] | None = None,
    ) -> None:
        self._merger = CodeMerger(pairs, end_is_a_symbol)
        self._limit = None if vocabulary is None else _VocabularyLimit(pairs, vocabulary)
        self._piece_sizes = Cached(self._merge)
        self.is_text_clean = True  # until a word is seen that the reader would have changed

    def __call__(self, data: bytes) -> bytes:
        size = len(data) - len(PADDING)
        words = cut_at_blanks(Spans(data, np.zeros(1, np.int32), np.full(1, size, np.int32)))
        sizes, bounds = self._piece_sizes(words)
        out = np.empty(size + len(SEPARATOR) * len(sizes) + _STRIDE, np.uint8)
        return out[: _assemble(*words.arrays, size, sizes, bounds, out)].tobytes()

    def _merge(self, words: Spans) -> tuple[Array, Array]:
        text = b" ".join([*words, b""]).decode()
        if "\ufeff" in text or not unicodedata.is_normalized("NFC", text):
            self.is_text_clean = False
        sizes, bounds = self._merger(text, words.lengths)
        if self._limit is None:
            return sizes, bounds
        each = (tuple(sizes[start:end].tolist()) for start, end in pairwise(bounds.tolist()))
        limited = list(map(self._limit, words, each, strict=True))
        sizes = np.array([size for word in limited for size in word], np.int32)
        return sizes, np.cumsum([0, *map(len, limited)], dtype=np.int32)


class _VocabularyLimit:
    """Undo merges until each piece is in the vocabulary, or cannot be split."""

    def __init__(self, pairs: Sequence[tuple[str, str]], vocabulary: Collection[str]) -> None:
        self.vocabulary = vocabulary
        self.parts = {left + right: (left, right) for left, right in dict.fromkeys(pairs[::-1])}
        self.split = lru_cache(2**18)(self._split)

    def __call__(self, word: bytes, sizes: tuple[int, ...]) -> list[int]:
        """The sizes of a word's pieces, before and after."""
        *inner, last = (word[a:b].decode() for a, b in pairwise(accumulate(sizes, initial=0)))
        if not inner and len(last) == 1:
            return list(sizes)
        return [size for piece in inner for size in self.split(piece, False)] + self.split(
            last, True
        )

    def _split(self, piece: str, is_last: bool) -> list[int]:
        done, waiting = [], [(piece, is_last)]
        while waiting:
            piece, is_last = waiting.pop()
            ending, mark = (END_OF_WORD, "") if is_last else ("", SEPARATOR.rstrip())
            left, right = self.parts.get(piece + ending, ("", ""))
            if piece + mark in self.vocabulary or not left or not right.endswith(ending):
                done.append(piece)
            else:
                waiting += [(right.removesuffix(ending), is_last), (left, False)]
        return [len(piece.encode()) for piece in done]


@kernel
def _assemble(
    data: bytes, starts: Array, ends: Array, size: int, sizes: Array, bounds: Array, out: Array
) -> int:
    """Copy each gap and then the next word's pieces. Spaces inside a line shrink to one."""
    written = gap = 0
    for word in range(len(starts)):
        only_spaces = True
        for at in range(gap, starts[word]):
            out[written + at - gap] = data[at]
            only_spaces &= data[at] == BLANK
        width = starts[word] - gap
        shrinks = width > 1 and only_spaces and word > 0 and not ends_line(data, gap - 1)
        written += 1 if shrinks else width

        at = starts[word]
        for piece in range(bounds[word], bounds[word + 1]):
            for step in range(_STRIDE):
                out[np.uint64(written + step)] = data[np.uint64(at + step)]
            for step in range(_STRIDE, sizes[piece]):
                out[written + step] = data[at + step]
            at, written = at + sizes[piece], written + sizes[piece]
            for byte in _SEPARATOR_BYTES:
                out[written] = byte
                written += 1
        written -= len(_SEPARATOR_BYTES)
        gap = ends[word]
    for at in range(gap, size):
        out[written + at - gap] = data[at]
    return written + size - gap

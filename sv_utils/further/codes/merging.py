"""Apply the codes to words, with the tokenizer's own merge kernel: `lowest` → 3 and 3 bytes."""

from collections.abc import Sequence

import numpy as np

from sv_utils.kernels import Array, Spans
from sv_utils.kernels.cut import read_character
from sv_utils.kernels.intrinsics import kernel
from sv_utils.tokenizer.merger import (
    NO_RANK,
    Ranks,
    first_leaf,
    merge_word,
    rank_of,
    rank_table,
    scratch_for,
    set_rank,
)

END_OF_WORD, SEPARATOR = "</w>", "@@ "

_UNKNOWN = 0  # the id of a character that is in no code


class CodeMerger:
    def __init__(self, pairs: Sequence[tuple[str, str]], end_is_a_symbol: bool) -> None:
        distinct = list(dict.fromkeys(pairs))  # a repeated code keeps its first rank
        ids = {"": _UNKNOWN}
        symbols = (symbol for left, right in distinct for symbol in (left, right, left + right))
        numbers = np.array([ids.setdefault(symbol, len(ids)) for symbol in symbols], np.int32)
        self.ranks = rank_table(numbers.reshape(-1, 3))
        self.end_symbol = ids.get(END_OF_WORD, _UNKNOWN) if end_is_a_symbol else _UNKNOWN
        self.id_of = np.zeros((2, 0x110000), np.int32)  # a character inside a word, and at its end
        for row, ending in enumerate(["", "" if end_is_a_symbol else END_OF_WORD]):
            for symbol, id in ids.items():
                if symbol[1:] == ending and symbol:
                    self.id_of[row, ord(symbol[0])] = id

    def __call__(self, words: Spans) -> tuple[Array, Array]:
        """The bytes in each piece of the words, and their `bounds`. The words are valid UTF-8."""
        longest = int(words.lengths.max(initial=0)) + 1
        sizes, bounds = np.empty(words.size + 1, np.int32), np.zeros(len(words) + 1, np.int32)
        scratch = *scratch_for(longest), np.empty(longest, np.int32)
        _merge_words(
            *words.arrays, self.id_of, self.end_symbol, self.ranks, *scratch, sizes, bounds
        )
        return sizes[: bounds[-1]], bounds


@kernel
def _merge_words(
    data: bytes,
    starts: Array,
    ends: Array,
    id_of: Array,
    end_symbol: int,
    ranks: Ranks,
    widths: Array,
    tree: Array,
    waiting: Array,
    sizes: Array,
    bounds: Array,
) -> None:
    """`sizes` holds a word's ids while it is merged. Its last cell is the `</w>` of version 0.1."""
    for word in range(len(starts)):
        at, end, first, cells = np.int64(starts[word]), ends[word], np.int64(bounds[word]), 0
        while at < end:
            code, size = read_character(data, at)
            at += size
            sizes[first + cells] = id_of[np.int64(at == end), code]
            cells += 1
        sizes[first + cells] = end_symbol
        leaves = first_leaf(cells + 1)
        for cell in range(cells):
            rank = rank_of(ranks, sizes[first + cell], sizes[first + cell + 1])
            set_rank(tree, leaves + cell, rank)
        set_rank(tree, leaves + cells, NO_RANK)
        merge_word(sizes, first, cells + 1, ranks, widths, tree, waiting)

        at, cell = np.int64(starts[word]), 0
        while at < end:
            start = at
            for _ in range(min(widths[cell], cells - cell)):
                at += read_character(data, at)[1]
            sizes[first] = at - start
            first, cell = first + 1, cell + widths[cell]
        bounds[word + 1] = first

"""Words → ids: in each word, join the pair with the lowest rank until none has one.

A word has a *cell* for each starting symbol, and an empty one at each end. A token keeps its id in
its first cell, and its width in its first and its last, which leads to both neighbours. `tree`
holds the rank of the pair that starts at each cell, and the processor finds the least of 32 at
once. A word of over 256 cells has nodes above them: node `n` holds the least of the 256 from
`256 * (n + 1)` on. So a very long word costs little more for each byte than a short one.

Each merge must wait for two ranks from memory. So many words take turns, and wait together.
"""

from typing import Any

import numpy as np

from sv_utils.errors import InputError
from sv_utils.kernels import Array, Spans
from sv_utils.kernels.intrinsics import helper, kernel, least_of_32, prefetch
from sv_utils.kernels.table import SpanTable, Table, find
from sv_utils.tokenizer.ranks import NO_RANK, NO_TOKEN, RankTable, first_slot, rank_of

_NO_PAIR = NO_RANK << 8  # a node holds a rank, and then which of 256 it is, so ties go left
_CELLS_AT_ONCE = 2048
# Where the word's nodes begin, where its cells begin after that, and how many nodes are on top.
_WORD = np.dtype([("root", "i8"), ("cells", "i8"), ("top", "i8")])
_CHANGE = np.dtype([("word", "i4"), ("cell", "i4")])
_U: Any = np.uint64  # as an index, so that Numba need not allow for negative ones


class Merger:
    def __init__(
        self,
        merges: Array,
        symbol_ids: Array,
        whole_words: Spans | None = None,
        in_rounds: bool = False,
    ) -> None:
        """A row of `merges` is three ids: left, right and result.

        A word among `whole_words` is not merged, and its place there is its id. `in_rounds` merges
        a pair everywhere in the word before any new pair counts, as fastBPE does.
        """
        if len(merges) >= NO_RANK or merges.max(initial=0) >= NO_TOKEN:
            raise InputError(f"The limit is {NO_TOKEN:,} symbols and {NO_RANK - 1:,} merges.")
        self.symbol_ids, self._in_rounds = symbol_ids, in_rounds
        self._ranks = RankTable(merges, symbol_ids)
        words = whole_words or Spans.of([])
        self._whole_words, self._whole_ids = SpanTable(len(words) + 1), np.empty_like(words.starts)
        self._whole_ids[self._whole_words.add(words)] = np.arange(len(words))

    def __call__(self, words: Spans) -> tuple[Array, Array]:
        """The ids of the words end to end, and their `bounds`. The symbols are usually bytes."""
        lengths = words.lengths
        cells = int(lengths.max(initial=0)) + 2
        room = _CELLS_AT_ONCE + _first_cell.py_func(cells) + cells + 256
        most_words, ranks = _CELLS_AT_ONCE // 32, self._ranks
        ids, bounds = np.empty(lengths.sum(), np.int32), np.zeros(len(words) + 1, np.int32)
        _merge_all(
            *words.arrays, self._whole_words.arrays, self._whole_ids, self.symbol_ids,
            ranks.of_symbols, ranks.slots, ranks.results, self._in_rounds,
            *np.empty((3, room), np.int32), np.empty(most_words, _WORD),
            np.empty(room if self._in_rounds else most_words, _CHANGE), ids, bounds,
        )  # fmt: skip
        return ids[: bounds[-1]], bounds


@helper
def _first_cell(cells: int) -> int:
    """How many nodes lie before the cells of a word that has this many."""
    first, room = 0, 256
    while room < cells:
        first, room = 256 * (first + 1), 256 * room
    return first


@helper
def _least(tree: Array, start: int, count: int) -> int:
    least, at = least_of_32(tree, start), 32
    while at < count:
        least, at = min(least, least_of_32(tree, start + at)), at + 32
    return least


@helper
def _set_rank(tree: Array, word: Any, node: int, rank: int) -> None:
    """Also in the nodes above this one."""
    tree[_U(word.root + node)] = rank << 8 | node & 255
    while node >= 256:
        rank, node = _least(tree, word.root + (node & ~255), 256) >> 8, (node >> 8) - 1
        tree[_U(word.root + node)] = rank << 8 | node & 255


@helper
def _grow_tree(tree: Array, word: Any, count: int) -> int:
    """Set the nodes above `count` cells. Returns where the word's room ends."""
    first = word.cells
    end = word.root + first + (count + 255 & ~255 if first else count + 31 & ~31)
    while first:
        for node in range(count, count + 255 & ~255):
            tree[_U(word.root + first + node)] = _NO_PAIR
        count = (count + 255) >> 8
        for block in range(count):
            least = _least(tree, word.root + first + 256 * block, 256)
            tree[_U(word.root + (first >> 8) - 1 + block)] = least & ~255 | block & 255
        first = (first >> 8) - 1
    word.top = count
    for node in range(count, count + 31 & ~31):
        tree[_U(word.root + node)] = _NO_PAIR
    return end


@helper
def _join(
    word: Any, best: int, tree: Array, tokens: Array, widths: Array, slots: Array, results: Array
) -> int:
    """Make one token of the word's best pair, and return its cell."""
    node = best & 255
    while node < word.cells:
        node = 256 * (node + 1) + (_least(tree, word.root + 256 * (node + 1), 256) & 255)
    left = word.root + node
    right = left + widths[_U(left)]
    after = right + widths[_U(right)]
    new = tokens[_U(left)] = results[_U(best >> 8)]
    widths[_U(left)] = widths[_U(after - 1)] = after - left
    _set_rank(tree, word, right - word.root, NO_RANK)
    prefetch(slots, first_slot(slots, tokens[_U(left - widths[_U(left - 1)])], new))
    prefetch(slots, first_slot(slots, new, tokens[_U(after)]))
    return left


@helper
def _merge_together(
    words: Array,
    count: int,
    changes: Array,
    tree: Array,
    tokens: Array,
    widths: Array,
    slots: Array,
    results: Array,
    in_rounds: bool,
) -> None:
    """In each turn, merge once in every word, and then look up the ranks of all the new pairs."""
    while count:
        unfinished = changed = 0
        for number in range(count):
            best = _least(tree, words[number].root, words[number].top)
            if best < _NO_PAIR:
                words[_U(unfinished)] = words[number]
                word, rank = words[_U(unfinished)], best >> 8
                while best >> 8 == rank:
                    cell = _join(word, best, tree, tokens, widths, slots, results)
                    changes[_U(changed)].word, changes[_U(changed)].cell = unfinished, cell
                    changed, best = changed + 1, _NO_PAIR
                    if in_rounds:
                        _set_rank(tree, word, cell - word.root, NO_RANK)
                        best = _least(tree, word.root, word.top)
                unfinished += 1
        for index in range(changed):
            word, cell = words[_U(changes[index].word)], np.int64(changes[index].cell)
            before, after = cell - widths[_U(cell - 1)], cell + widths[_U(cell)]
            token = tokens[_U(cell)]
            _set_rank(tree, word, before - word.root, rank_of(slots, tokens[_U(before)], token))
            _set_rank(tree, word, cell - word.root, rank_of(slots, token, tokens[_U(after)]))
        count = unfinished


@kernel
def _merge_all(
    data: bytes,
    starts: Array,
    ends: Array,
    whole_words: Table,
    whole_ids: Array,
    symbol_ids: Array,
    symbol_ranks: Array,
    slots: Array,
    results: Array,
    in_rounds: bool,
    tree: Array,
    tokens: Array,
    widths: Array,
    words: Array,
    changes: Array,
    ids: Array,
    bounds: Array,
) -> None:
    """Lay some words out in cells, merge them together, and copy their ids out. Then the next."""
    first = written = 0
    while first < len(starts):
        count = used = 0
        while first + count < len(starts) and used < _CELLS_AT_ONCE:
            start, end = np.int64(starts[first + count]), np.int64(ends[first + count])
            known = find(whole_words, data, start, end) if len(whole_ids) else -1
            size = 1 if known >= 0 else end - start
            word = words[count]
            word.root, word.cells = used, _first_cell(size + 2)
            cell = bounds[first + count + 1] = used + word.cells + 1  # until its ids are known
            for step in range(size):
                left, right = data[_U(start + step)], data[_U(start + step + 1)]
                if left | right < 256:
                    rank = np.int64(symbol_ranks[_U(left), _U(right)])
                else:
                    rank = rank_of(slots, symbol_ids[left], symbol_ids[right])
                tree[_U(cell + step)] = rank << 8 | (step + 1) & 255
                tokens[_U(cell + step)], widths[_U(cell + step)] = symbol_ids[_U(left)], 1
            if known >= 0:
                tokens[cell] = whole_ids[known]
            tree[cell - 1] = tree[cell + size - 1] = tree[cell + size] = _NO_PAIR
            tokens[cell - 1] = tokens[cell + size] = NO_TOKEN
            widths[cell - 1] = 1
            used, count = _grow_tree(tree, word, size + 2), count + 1
        _merge_together(words, count, changes, tree, tokens, widths, slots, results, in_rounds)
        for number in range(first, first + count):
            cell = np.int64(bounds[number + 1])
            while tokens[_U(cell)] != NO_TOKEN:
                ids[_U(written)] = tokens[_U(cell)]
                written, cell = written + 1, cell + widths[_U(cell)]
            bounds[number + 1] = written
        first += count

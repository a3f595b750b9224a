"""Words → ids: in each word, join the pair with the lowest rank until none has one.

A word has one cell for each starting symbol. A token keeps its id in its first cell, and its
width in its first and its last, which leads to both neighbours. `tree` has a leaf for each cell,
with the rank of the pair that starts there, and the processor finds the least of 32 at once. A
longer word has nodes above its leaves: node `n` holds the least of the 32 from `32 * (n + 1)` on.
So a very long word costs little more for each byte than a short one.
"""

from typing import Any

import numpy as np

from sv_utils.kernels import Array, Spans
from sv_utils.kernels.intrinsics import helper, kernel, least_of_32
from sv_utils.kernels.table import SpanTable, Table, find

NO_RANK = 2**22 - 1  # a slot holds a rank and two ids of 21 bits

_EMPTY = -1
_NO_ROUNDS = np.empty(0, np.int32)
_NO_TOKEN = 2**21 - 1  # stands after the last token of a word
_NO_PAIR = NO_RANK << 5  # a node holds a rank, and then which of 32 it is, so ties go left


Ranks = tuple[Array, Array]  # a hash table from a pair to its rank, and each rank's result


class Merger:
    def __init__(self, merges: Array, byte_ids: Array, whole_words: Spans | None = None) -> None:
        """A word among `whole_words` is not merged. Its place there is its id."""
        self.byte_ids, self._ranks = byte_ids, rank_table(merges)
        self._byte_ranks = np.empty((256, 256), np.int32)  # spares half of the look-ups
        _rank_bytes(self._ranks, byte_ids, self._byte_ranks)
        words = whole_words or Spans.of([])
        self._whole_words, self._whole_ids = SpanTable(len(words) + 1), np.empty_like(words.starts)
        self._whole_ids[self._whole_words.add(words)] = np.arange(len(words))

    def __call__(self, words: Spans) -> tuple[Array, Array]:
        """The ids of the words end to end, and their `bounds`."""
        lengths = words.lengths
        ids, bounds = np.empty(lengths.sum(), np.int32), np.zeros(len(words) + 1, np.int32)
        _merge_all(
            *words.arrays, self._whole_words.arrays, self._whole_ids,
            self.byte_ids, self._byte_ranks, self._ranks,
            *scratch_for(int(lengths.max(initial=0))), _NO_ROUNDS, ids, bounds,
        )  # fmt: skip
        return ids[: bounds[-1]], bounds


def rank_table(merges: Array) -> Ranks:
    """A row of `merges` is three ids: left, right and result. A later row beats its copy."""
    room = min(8 * len(merges), max(2 * len(merges), 2**17))  # emptier is quicker, while small
    slots = np.full(1 << room.bit_length(), _EMPTY, np.int64)
    _fill(merges, slots)
    return slots, merges[:, 2].copy()


def scratch_for(cells: int) -> tuple[Array, Array]:
    """`widths` and `tree` for a word of this size."""
    return np.empty(cells, np.int32), np.empty(first_leaf.py_func(cells) + cells + 32, np.int32)


@helper
def _slot(slots: Array, left: int, right: int) -> int:
    """Where the pair is in the hash table, or else where it would go."""
    pair: Any = np.int64(left) << 21 | right
    mask = len(slots) - 1
    slot = (pair * 0x2545F4914F6CDD1D) >> 38 & mask
    while (slots[np.uint64(slot)] != _EMPTY) & (slots[np.uint64(slot)] & (2**42 - 1) != pair):
        slot = (slot + 1) & mask
    return slot


@helper
def rank_of(ranks: Ranks, left: int, right: int) -> int:
    return ranks[0][np.uint64(_slot(ranks[0], left, right))] >> 42 & NO_RANK


@kernel
def _fill(merges: Array, slots: Array) -> None:
    for rank in range(len(merges)):
        left, right = np.int64(merges[rank, 0]), merges[rank, 1]
        slots[_slot(slots, left, right)] = rank << 42 | left << 21 | right


@kernel
def _rank_bytes(ranks: Ranks, byte_ids: Array, byte_ranks: Array) -> None:
    for first in range(256):
        for second in range(256):
            byte_ranks[first, second] = rank_of(ranks, byte_ids[first], byte_ids[second])


@helper
def first_leaf(size: int) -> int:
    """Where in `tree` the leaves of a word of this size begin."""
    first, room = 0, 32
    while room < size:
        first, room = 32 * (first + 1), 32 * room
    return first


@helper
def set_rank(tree: Array, node: int, rank: int) -> None:
    tree[np.uint64(node)] = rank << 5 | node & 31


@helper
def _pass_up(tree: Array, node: int) -> int:
    """Let the node above this one know the least below it, and return that node."""
    set_rank(tree, (node >> 5) - 1, least_of_32(tree, node & ~31) >> 5)
    return (node >> 5) - 1


@helper
def _grow(tree: Array, first: int, size: int) -> None:
    """Fill up the last 32 leaves, and set the nodes above them all."""
    if not first:  # most words: a fixed number is quicker
        for node in range(32):
            tree[np.uint64(size + node)] = _NO_PAIR
    while first:
        for node in range(first + size, first + (size + 31 & ~31)):
            tree[node] = _NO_PAIR
        for node in range(first, first + size, 32):
            _pass_up(tree, node)
        first, size = (first >> 5) - 1, (size + 31) >> 5
        for node in range(size, 32):
            tree[first + node] = _NO_PAIR


@helper
def _rerank(tree: Array, node: int, rank: int) -> None:
    set_rank(tree, node, rank)
    while node >= 32:
        node = _pass_up(tree, node)


@helper
def _rank_both_sides(
    ids: Array, first: int, size: int, ranks: Ranks, widths: Array, tree: Array, cell: int
) -> None:
    """Look up the two pairs that the token at `cell` is now part of."""
    leaf, token = first_leaf(size) + cell, ids[np.uint64(first + cell)]
    if cell:
        back = widths[np.uint64(cell - 1)]
        _rerank(tree, leaf - back, rank_of(ranks, ids[np.uint64(first + cell - back)], token))
    after = cell + widths[np.uint64(cell)]
    following = ids[np.uint64(first + after)] if after < size else _NO_TOKEN
    _rerank(tree, leaf, rank_of(ranks, token, following))


@helper
def merge_word(
    ids: Array, first: int, size: int, ranks: Ranks, widths: Array, tree: Array, waiting: Array
) -> int:
    """Merge `ids[first:first + size]`, whose ranks are in `tree`. Returns where its ids end.

    With room in `waiting`, a pair is merged everywhere before any new pair counts, as in fastBPE.
    """
    leaves, count = first_leaf(size), 0
    for cell in range(size):
        widths[cell] = 1
    _grow(tree, leaves, size)
    while True:
        best = least_of_32(tree, 0)
        if best >= _NO_PAIR:
            break
        node = best & 31
        while node < leaves:
            node = 32 * (node + 1) + (least_of_32(tree, 32 * (node + 1)) & 31)
        left = node - leaves
        right = left + widths[np.uint64(left)]
        after = right + widths[np.uint64(right)]
        ids[np.uint64(first + left)] = ranks[1][np.uint64(best >> 5)]
        widths[np.uint64(left)] = widths[np.uint64(after - 1)] = after - left
        _rerank(tree, leaves + right, NO_RANK)
        if not len(waiting):
            _rank_both_sides(ids, first, size, ranks, widths, tree, left)
            continue
        _rerank(tree, node, NO_RANK)
        waiting[count] = left
        count += 1
        if least_of_32(tree, 0) >> 5 != best >> 5:
            for index in range(count):
                _rank_both_sides(ids, first, size, ranks, widths, tree, np.int64(waiting[index]))
            count = 0
    end, cell = first, 0
    while cell < size:
        ids[end] = ids[first + cell]
        end, cell = end + 1, cell + widths[cell]
    return end


@kernel
def _merge_all(
    data: bytes,
    starts: Array,
    ends: Array,
    whole_words: Table,
    whole_ids: Array,
    byte_ids: Array,
    byte_ranks: Array,
    ranks: Ranks,
    widths: Array,
    tree: Array,
    waiting: Array,
    ids: Array,
    bounds: Array,
) -> None:
    for word in range(len(starts)):
        start, size = np.int64(starts[word]), np.int64(ends[word] - starts[word])
        first = np.int64(bounds[word])
        known = find(whole_words, data, start, start + size) if len(whole_ids) else -1
        if known >= 0:
            ids[first], bounds[word + 1] = whole_ids[known], first + 1
            continue
        leaves = first_leaf(size)
        for cell in range(size):
            byte, following = data[np.uint64(start + cell)], data[np.uint64(start + cell + 1)]
            rank = byte_ranks[byte, following] if cell + 1 < size else NO_RANK
            ids[np.uint64(first + cell)] = byte_ids[byte]
            set_rank(tree, leaves + cell, rank)
        bounds[word + 1] = merge_word(ids, first, size, ranks, widths, tree, waiting)

"""Words → ids: in each word, join the pair with the lowest rank until none has one.

A word has one cell for each starting symbol. A token keeps its id in its first cell, and its
width in its first and its last, which leads to both neighbours. A tournament finds the best pair:
`tree[size + cell]` holds the rank and place of the pair that starts at a cell, and each
`tree[node]` the better of `tree[2 * node]` and `tree[2 * node + 1]`. So a long word costs little
more for each byte than a short one.
"""

import numpy as np

from sv_utils.spans import Array, Spans
from sv_utils.spans.intrinsics import helper, kernel
from sv_utils.spans.table import SpanTable, Table, find

NO_RANK = 2**22 - 1  # a slot holds a rank and two ids of 21 bits

_EMPTY = -1
_NO_PAIR = NO_RANK << 32


class Merger:
    def __init__(self, merges: Array, byte_ids: Array, whole_words: Spans | None = None) -> None:
        """A row of `merges` is three ids: left, right and result. A later row beats its copy.

        A word among `whole_words` is not merged. Its place there is its id.
        """
        self._slots = np.full(4 << (len(merges) * 3 // 4).bit_length(), _EMPTY, np.int64)
        self.byte_ids, self._results = byte_ids, merges[:, 2].copy()
        self._byte_ranks = np.empty((256, 256), np.int32)  # spares most look-ups
        _fill(merges, byte_ids, self._slots, self._byte_ranks)
        self._whole_words = SpanTable(len(whole_words or ()) + 1)
        self._whole_ids = np.empty(len(whole_words or ()), np.int32)
        if whole_words:
            self._whole_ids[self._whole_words.add(whole_words)] = np.arange(len(whole_words))

    def __call__(self, words: Spans) -> tuple[Array, Array]:
        """The ids of the words end to end, and their `bounds`."""
        lengths = words.lengths
        longest = int(lengths.max(initial=0))
        ids, bounds = np.empty(lengths.sum(), np.int32), np.zeros(len(words) + 1, np.int32)
        _merge_all(
            *words.arrays, self._whole_words.arrays, self._whole_ids,
            self.byte_ids, self._byte_ranks, self._slots, self._results,
            np.empty(longest, np.int32), np.empty(2 * longest, np.int64), ids, bounds,
        )  # fmt: skip
        return ids[: bounds[-1]], bounds


@helper
def _slot(slots: Array, left: int, right: int) -> int:
    """Where the pair is in the hash table, or else where it would go."""
    pair, mask = np.int64(left) << 21 | right, len(slots) - 1
    slot = (pair * 0x2545F4914F6CDD1D) >> 38 & mask
    while (slots[np.uint64(slot)] != _EMPTY) & (slots[np.uint64(slot)] & (2**42 - 1) != pair):
        slot = (slot + 1) & mask
    return slot


@helper
def rank_of(slots: Array, left: int, right: int) -> int:
    return slots[np.uint64(_slot(slots, left, right))] >> 42 & NO_RANK


@kernel
def _fill(merges: Array, byte_ids: Array, slots: Array, byte_ranks: Array) -> None:
    for rank in range(len(merges)):
        left, right = np.int64(merges[rank, 0]), merges[rank, 1]
        slots[_slot(slots, left, right)] = rank << 42 | left << 21 | right
    for first in range(256):
        for second in range(256):
            byte_ranks[first, second] = rank_of(slots, byte_ids[first], byte_ids[second])


@helper
def _replay(tree: Array, node: int) -> int:
    """Decide the match above a node again, and return its node."""
    parent = np.uint64(max(node >> 1, 1))
    tree[parent] = min(tree[parent + parent], tree[parent + parent + np.uint64(1)])
    return np.int64(parent)


@helper
def merge_word(
    ids: Array, first: int, size: int, widths: Array, tree: Array, slots: Array, results: Array
) -> int:
    """Merge `ids[first:first + size]`, whose pairs are in `tree`. Returns where its ids end."""
    for node in range(size - 1, 0, -1):
        _replay(tree, 2 * node)
    while size > 1 and tree[1] < _NO_PAIR:
        left = tree[1] & 0xFFFFFFFF
        right = left + widths[left]
        after = right + widths[right]
        before = left - widths[left - 1] if left else left
        new = ids[first + left] = results[tree[1] >> 32]
        widths[left] = widths[after - 1] = after - left
        tree[size + left] = tree[size + right] = _NO_PAIR
        if left:
            tree[size + before] = rank_of(slots, ids[first + before], new) << 32 | before
        if after < size:
            tree[size + left] = rank_of(slots, new, ids[first + after]) << 32 | left
        before, left, right, height = size + before, size + left, size + right, 2 * size - 1
        while height > 1:
            before, left, right = _replay(tree, before), _replay(tree, left), _replay(tree, right)
            height >>= 1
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
    slots: Array,
    results: Array,
    widths: Array,
    tree: Array,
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
        for cell in range(size):
            byte, following = data[start + cell], data[start + cell + 1]
            rank = byte_ranks[byte, following] if cell + 1 < size else NO_RANK
            ids[first + cell], widths[cell] = byte_ids[byte], 1
            tree[size + cell] = np.int64(rank) << 32 | cell
        bounds[word + 1] = merge_word(ids, first, size, widths, tree, slots, results)

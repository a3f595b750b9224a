"""A binary heap of pairs. The highest count is on top; a tie goes to the smallest ids."""

import numpy as np

from sv_utils.kernels import Array
from sv_utils.kernels.intrinsics import helper

ITEM = np.dtype([("count", "i8"), ("ids", "i8"), ("pair", "i8")])


@helper
def _beats(item: Array, count: int, ids: int) -> bool:
    return (item["count"] > count) | ((item["count"] == count) & (item["ids"] < ids))


@helper
def push(heap: Array, size: int, count: int, ids: int, pair: int) -> None:
    """Add an item to a heap that has `size` items."""
    at = size
    while at > 0 and not _beats(heap[(at - 1) >> 1], count, ids):
        heap[at] = heap[(at - 1) >> 1]
        at = (at - 1) >> 1
    heap[at].count, heap[at].ids, heap[at].pair = count, ids, pair


@helper
def pop(heap: Array, size: int) -> None:
    """Remove the top of a heap that has `size` items."""
    last, at = heap[size - 1], 0
    while 2 * at + 2 < size:  # the hole sinks to the bottom, and the last item rises from there
        child = 2 * at + 1
        child += _beats(heap[child + 1], heap[child].count, heap[child].ids)
        heap[at] = heap[child]
        at = child
    push(heap, at, last.count, last.ids, last.pair)

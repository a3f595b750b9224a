"""A hash table from a pair of ids to the rank of the merge that joins them."""

from typing import Any

import numpy as np

from sv_utils.kernels import Array
from sv_utils.kernels.intrinsics import helper, kernel

# A slot holds a rank and two ids, in 22 + 21 + 21 bits.
NO_RANK, NO_TOKEN = 2**22 - 1, 2**21 - 1

_EMPTY = -1


class RankTable:
    def __init__(self, merges: Array, symbol_ids: Array) -> None:
        """A row of `merges` is three ids: left, right and result. A later row beats its copy."""
        self.results = merges[:, 2].copy()
        self.slots = np.full(1 << (3 * len(merges)).bit_length(), _EMPTY, np.int64)
        self.of_symbols = np.empty((256, 256), np.int32)  # spares a third of the look-ups
        _fill(merges, symbol_ids, self.slots, self.of_symbols)


@helper
def _packed(left: int, right: int) -> Any:
    return np.int64(left) << 21 | right


@helper
def first_slot(slots: Array, left: int, right: int) -> int:
    return (_packed(left, right) * 0x2545F4914F6CDD1D) >> 38 & len(slots) - 1


@helper
def _slot(slots: Array, left: int, right: int) -> Any:
    """Where the pair is, or else where it would go."""
    slot = np.uint64(first_slot(slots, left, right))
    # One test for both, because the processor cannot guess which of them will hold.
    while min(np.uint64(~slots[slot]), np.uint64(slots[slot] ^ _packed(left, right)) << 22):
        slot = np.uint64(np.int64(slot) + 1 & len(slots) - 1)
    return slot


@helper
def rank_of(slots: Array, left: int, right: int) -> int:
    return slots[_slot(slots, left, right)] >> 42 & NO_RANK


@kernel
def _fill(merges: Array, symbol_ids: Array, slots: Array, of_symbols: Array) -> None:
    for rank in range(len(merges)):
        left, right = np.int64(merges[rank, 0]), np.int64(merges[rank, 1])
        slots[_slot(slots, left, right)] = rank << 42 | _packed(left, right)
    for first in range(256):
        for second in range(256):
            left, right = np.int64(symbol_ids[first]), np.int64(symbol_ids[second])
            of_symbols[first, second] = rank_of(slots, left, right)

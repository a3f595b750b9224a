"""A `collections.Counter` for spans: it numbers the distinct texts and counts each.

`slots` is an open-addressing hash table that holds entry numbers. Entries lie in the order first
seen, so the common words, which come early, share a few cache lines. An entry carries its first
16 bytes, so most words are recognised without a look at `store`, which holds the texts in full.
"""

import numpy as np

from sv_utils.errors import InputError
from sv_utils.kernels import PADDING, Array, Spans
from sv_utils.kernels.intrinsics import eight_bytes, helper, kernel, prefetch

MAX_STORED_BYTES = 2**30  # positions are 32-bit, here and in the merge loop

_ENTRY = np.dtype(
    [("first", "i8"), ("second", "i8"), ("count", "i8"), ("start", "i4"), ("length", "i4")]
)
Table = tuple[Array, Array, Array]  # slots, entries and store

_EMPTY = -1
_AHEAD = 16  # how many spans ahead to start fetching memory
_FIRST_BYTES = np.array([2 ** (8 * n) - 1 for n in range(9)], np.uint64).view(np.int64)
_EACH_ONCE = np.empty(0, np.int64)


class SpanTable:
    def __init__(self, capacity: int = 2**16) -> None:
        self._allocate(capacity, 16 * capacity)

    def _allocate(self, capacity: int, store_size: int) -> None:
        self._slots = np.full(2 << (capacity - 1).bit_length(), _EMPTY, np.int32)  # a power of two
        self._entries = np.empty(capacity, _ENTRY)
        self._store = np.empty(store_size + len(PADDING), np.uint8)
        self._size = self.stored_bytes = 0

    def __len__(self) -> int:
        return self._size

    def clear(self) -> None:
        self._slots[:] = _EMPTY
        self._size = self.stored_bytes = 0

    @property
    def arrays(self) -> Table:
        """For `find`."""
        return self._slots, self._entries, self._store

    @property
    def counts(self) -> Array:
        return self._entries["count"][: self._size].copy()

    def texts(self) -> Spans:
        """The distinct texts, with a newline after each."""
        entries = self._entries[: self._size]
        data = b"".join([self._store[: self.stored_bytes].data, PADDING])
        return Spans(data, entries["start"].copy(), entries["start"] + entries["length"])

    def add(self, spans: Spans, counts: Array = _EACH_ONCE) -> Array:
        """Count each span, once or `counts` times, and return its entry number."""
        numbers = np.empty(len(spans), np.int32)  # holds each hash until the number is known
        _hash_all(spans.data, spans.starts, spans.ends, numbers)
        done = 0
        while True:
            done, self._size, self.stored_bytes = _add_all(
                spans.data, spans.starts, spans.ends, counts, numbers, done,
                self._slots, self._entries, self._size, self._store, self.stored_bytes,
            )  # fmt: skip
            if done == len(spans):
                return numbers
            self._grow(int(spans.ends[done] - spans.starts[done]) + 1)

    def _grow(self, more_bytes: int) -> None:
        needed = self.stored_bytes + more_bytes
        if needed > MAX_STORED_BYTES:
            raise InputError(
                f"The distinct words take more than {MAX_STORED_BYTES >> 20:,} MB, which is the "
                "limit. Train on a sample of the corpus."
            )
        texts, counts = self.texts(), self.counts
        capacity = len(self._entries) * (4 if self._size == len(self._entries) else 1)
        self._allocate(capacity, min(4 * max(needed, 4 * capacity), MAX_STORED_BYTES))
        self.add(texts, counts)


@helper
def _chunk(data: bytes, at: int, end: int) -> int:
    """Up to eight bytes from `at`, with zeros in place of those past `end`."""
    size = end - at
    size = 8 if size > 8 else size
    return eight_bytes(data, at) & _FIRST_BYTES[size if size > 0 else 0]


@helper
def _mix(state: int, chunk: int) -> int:
    state = (state ^ chunk) * 0x2545F4914F6CDD1D
    return state ^ ((state >> 32) & 0xFFFFFFFF)


@helper
def _hash(data: bytes, start: int, end: int) -> int:
    state = _mix(_mix(end - start, _chunk(data, start, end)), _chunk(data, start + 8, end))
    at = start + 16
    while at < end:
        state = _mix(state, _chunk(data, at, end))
        at += 8
    return (state * 0x2545F4914F6CDD1D) >> 32


@kernel
def _hash_all(data: bytes, starts: Array, ends: Array, hashes: Array) -> None:
    for span in range(len(starts)):
        hashes[span] = _hash(data, np.int64(starts[span]), np.int64(ends[span]))


@helper
def _same_tail(data: bytes, start: int, store: Array, stored: int, length: int) -> bool:
    offset = 16
    while offset < length:
        difference = eight_bytes(data, start + offset) ^ eight_bytes(store, stored + offset)
        if difference & _FIRST_BYTES[8 if length - offset > 8 else length - offset]:
            return False
        offset += 8
    return True


@helper
def _slot(table: Table, data: bytes, start: int, end: int, hash: int) -> int:
    """The slot that holds the text's entry number, or else the empty one where that would go."""
    slots, entries, store = table
    first, second = _chunk(data, start, end), _chunk(data, start + 8, end)
    slot = hash & (len(slots) - 1)
    while slots[slot] != _EMPTY:
        entry = entries[slots[slot]]
        alike = (entry.first == first) & (entry.second == second) & (entry.length == end - start)
        if alike and _same_tail(data, start, store, entry.start, end - start):
            break
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@helper
def find(table: Table, data: bytes, start: int, end: int) -> int:
    """The text's entry number, or -1."""
    return table[0][_slot(table, data, start, end, _hash(data, start, end))]


@kernel
def _add_all(
    data: bytes,
    starts: Array,
    ends: Array,
    counts: Array,
    numbers: Array,
    first: int,
    slots: Array,
    entries: Array,
    size: int,
    store: Array,
    stored: int,
) -> tuple[int, int, int]:
    """Add spans from `first` on, until all are in or the table is full."""
    mask = len(slots) - 1
    for span in range(first, len(starts)):
        if span + 2 * _AHEAD < len(starts):
            prefetch(slots, numbers[span + 2 * _AHEAD] & mask)
            prefetch(entries, slots[numbers[span + _AHEAD] & mask])
        start, end = np.int64(starts[span]), np.int64(ends[span])
        slot, length = _slot((slots, entries, store), data, start, end, numbers[span]), end - start
        if slots[slot] == _EMPTY:
            if size == len(entries) or stored + length + 1 > len(store) - 64:
                return span, size, stored
            entry = entries[size]
            entry.first, entry.second = _chunk(data, start, end), _chunk(data, start + 8, end)
            entry.start, entry.length, entry.count = stored, length, 0
            for offset in range(length):
                store[stored + offset] = data[start + offset]
            store[stored + length] = 10
            stored += length + 1  # type: ignore[assignment]
            slots[slot] = size
            size += 1
        entries[slots[slot]].count += counts[span] if len(counts) else 1
        numbers[span] = slots[slot]
    return len(starts), size, stored

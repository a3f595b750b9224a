"""Cut text into lines and runs, without making a Python string of any of them."""

from typing import Any

import numpy as np

from sv_utils.kernels import Array, Cut, Spans
from sv_utils.kernels.intrinsics import bytes_between, helper, kernel, lowest_bit

_BLANK, _NEWLINE, _APOSTROPHE = b" \n'"


def cut_lines(data: bytes, size: int) -> Spans:
    """The lines of `data[:size]`, which ends with a newline, without their newlines."""
    ends = np.flatnonzero(np.frombuffer(data, np.uint8, size) == _NEWLINE).astype(np.int32)
    starts = np.zeros_like(ends)
    starts[1:] = ends[:-1] + 1
    return Spans(data, starts, ends)


def cut_runs(texts: Spans, is_space: Array) -> Cut:
    """Cut before each space that follows a visible character: `Hej,| du!|  Hej`.

    No word crosses such a cut, and finding them takes no Unicode tables in the common case.
    """
    starts, ends = np.empty((2, texts.size // 2 + len(texts)), np.int32)
    bounds = np.zeros(len(texts) + 1, np.int32)
    found = _cut_runs(*texts.arrays, is_space, starts, ends, bounds)
    return Spans(texts.data, starts[:found], ends[:found]), bounds


def holds_any(texts: Spans, is_wanted: Array) -> Array:
    """For each text, whether it holds one of these code points. None of them may be ASCII."""
    found = np.zeros(len(texts), bool)
    _holds_any(*texts.arrays, is_wanted, found)
    return found


@helper
def read_character(data: bytes, at: int) -> tuple[int, int]:
    """The code point that starts at `at`, and its size in bytes."""
    lead: Any = np.int64(data[at])
    if lead < 0x80:
        return lead, 1
    code = (lead << 6) | (data[at + 1] & 0x3F)
    if lead < 0xE0:
        return code & 0x7FF, 2
    code = (code << 6) | (data[at + 2] & 0x3F)
    if lead < 0xF0:
        return code & 0xFFFF, 3
    return ((code << 6) | (data[at + 3] & 0x3F)) & 0x1FFFFF, 4


@helper
def _follows_whitespace(data: bytes, at: int, is_space: Array) -> bool:
    at -= 1
    if _BLANK < data[at] < 0x80:
        return False
    while data[at] & 0xC0 == 0x80:  # back to the first byte of the character
        at -= 1
    return is_space[read_character(data, at)[0]]


@kernel
def _cut_runs(
    data: bytes,
    text_starts: Array,
    text_ends: Array,
    is_space: Array,
    starts: Array,
    ends: Array,
    bounds: Array,
) -> int:
    found = 0
    for text in range(len(text_starts)):
        end = text_ends[text]
        starts[found] = text_starts[text]
        for window in range(text_starts[text] + 1, end, 64):
            spaces = bytes_between(data, window, _BLANK, _BLANK)
            if end - window < 64:
                spaces &= ~(-1 << (end - window))
            while spaces:
                at = window + lowest_bit(spaces)
                spaces ^= 1 << (at - window)
                if not _follows_whitespace(data, at, is_space):
                    ends[found] = at
                    found += 1
                    starts[found] = at
        ends[found] = end
        found += 1
        bounds[text + 1] = found
    return found


@kernel
def _holds_any(data: bytes, starts: Array, ends: Array, is_wanted: Array, found: Array) -> None:
    for text in range(len(starts)):
        at = starts[text] + lowest_bit(bytes_between(data, starts[text], 0x80, 0xFF))
        while at < ends[text] and not found[text]:
            code, size = read_character(data, at)
            found[text] = is_wanted[code]
            at += size

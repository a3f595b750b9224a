"""Kernels for JSON as bytes: how deep it is, where its strings are, and what they say."""

import numpy as np

from sv_utils.kernels import PADDING, Array, Spans
from sv_utils.kernels.intrinsics import bytes_between, copy_32_bytes, helper, kernel, lowest_bit

MAX_DEPTH = 1000  # the parsers' own limits depend on the system and the thread

_QUOTE, _BACKSLASH, _OPENING, _CLOSING, _U = b'"\\{}u'
_AS_BRACE = 0x20  # setting this bit turns [ into { and ] into }
_ESCAPED = np.frombuffer(bytes.maketrans(b"bfnrt", b"\b\f\n\r\t"), np.uint8)
_DIGITS = np.array([(code & 15) + 9 * (code > 64) for code in range(256)], np.uint8)


def is_too_deep(texts: Spans) -> bool:
    return _any_too_deep(texts.data, texts.starts, texts.ends)


def strings_in(json: bytes) -> tuple[Spans, int]:
    """The strings, with their quotes, and the number of lists and objects."""
    starts, ends = np.empty((2, len(json) // 2), np.int32)
    found, brackets = _find_strings(json, len(json), starts, ends)
    return Spans(json + PADDING, starts[:found], ends[:found]), brackets


def unescaped(strings: Spans) -> Spans | None:
    """The text of JSON strings that a parser has checked. None for half a surrogate pair."""
    out, ends = np.empty(len(strings.data), np.uint8), np.empty_like(strings.ends)
    if not _unescape(*strings.arrays, out, ends):
        return None
    return Spans(b"".join([out[: ends[-1]].data, PADDING]), np.append(np.int32(0), ends[:-1]), ends)


@helper
def _hexadecimal(data: bytes, at: int) -> int:
    value = 0
    for step in range(4):
        value = value << 4 | _DIGITS[data[at + step]]
    return value


@kernel
def _unescape(data: bytes, starts: Array, ends: Array, out: Array, out_ends: Array) -> bool:
    written = 0
    for text in range(len(starts)):
        at, end = starts[text] + 1, ends[text] - 1  # without the quotes
        while at < end:
            plain = min(lowest_bit(bytes_between(data, at, _BACKSLASH, _BACKSLASH)), 32, end - at)
            copy_32_bytes(out, written, data, at)
            at, written = at + plain, written + plain
            if at == end or data[at] != _BACKSLASH:
                continue
            if data[at + 1] != _U:
                out[written] = _ESCAPED[data[at + 1]]
                at, written = at + 2, written + 1
                continue
            code, at = _hexadecimal(data, at + 2), at + 6
            if code >> 11 == 0xD800 >> 11:
                low, at = _hexadecimal(data, at + 2), at + 6
                is_pair = data[at - 6] == _BACKSLASH and data[at - 5] == _U
                if not is_pair or code >= 0xDC00 or low >> 10 != 0xDC00 >> 10:
                    return False
                code = 0x10000 + ((code & 0x3FF) << 10 | low & 0x3FF)
            more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000)  # bytes after the first
            out[written] = code >> 6 * more | (0xFF80 >> more) * (more > 0)
            for step in range(1, more + 1):
                out[written + step] = 0x80 | code >> 6 * (more - step) & 0x3F
            written += more + 1
        out_ends[text] = written
    return True


@helper
def _string_end(data: bytes, at: int, end: int) -> int:
    """Where the string that opens at `at` has ended."""
    at += 1
    while at < end and data[at] != _QUOTE:
        at += 2 if data[at] == _BACKSLASH else 1
    return at + 1


@kernel
def _find_strings(data: bytes, size: int, starts: Array, ends: Array) -> tuple[int, int]:
    at = found = brackets = 0
    while at < size:
        if data[at] == _QUOTE:
            starts[found], at = at, _string_end(data, at, size)
            ends[found] = at
            found += 1
        else:
            brackets += (data[at] | _AS_BRACE) == _OPENING
            at += 1
    return found, brackets


@helper
def _deepest(data: bytes, at: int, end: int) -> int:
    depth = deepest = 0
    while at < end:
        depth += (data[at] | _AS_BRACE) == _OPENING
        depth -= (data[at] | _AS_BRACE) == _CLOSING
        deepest = max(deepest, depth)
        at = _string_end(data, at, end) if data[at] == _QUOTE else at + 1
    return deepest


@kernel
def _any_too_deep(data: bytes, starts: Array, ends: Array) -> bool:
    for text in range(len(starts)):
        start, end, brackets = np.int64(starts[text]), np.int64(ends[text]), 0
        if end - start > MAX_DEPTH:  # counting is far quicker than following the strings
            for at in range(np.uint64(start), np.uint64(end)):
                brackets += (data[at] | _AS_BRACE) == _OPENING
        if brackets > MAX_DEPTH and _deepest(data, start, end) > MAX_DEPTH:
            return True
    return False

"""How deeply JSON may be nested. The parsers' own limits depend on the system and the thread."""

import numpy as np

from sv_utils.kernels import Array, Spans
from sv_utils.kernels.intrinsics import helper, kernel

MAX_DEPTH = 1000

_QUOTE, _BACKSLASH, _OPENING, _CLOSING = b'"\\{}'
_AS_BRACE = 0x20  # setting this bit turns [ into { and ] into }


def is_too_deep(texts: Spans) -> bool:
    return _any_too_deep(texts.data, texts.starts, texts.ends)


@helper
def _deepest(data: bytes, at: int, end: int) -> int:
    depth, deepest, in_string = 0, 0, False
    while at < end:
        if data[at] == _QUOTE:
            in_string = not in_string
        elif in_string:
            at += data[at] == _BACKSLASH
        else:
            depth += (data[at] | _AS_BRACE) == _OPENING
            depth -= (data[at] | _AS_BRACE) == _CLOSING
            deepest = max(deepest, depth)
        at += 1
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

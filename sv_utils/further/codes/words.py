"""Cut text into words as subword-nmt does.

Spaces, CR and LF lie between words. A tab or a no-break space is part of its word. So are the
other characters at which Python's `splitlines` cuts, such as U+2028, but they end the word's line.
"""

import numpy as np

from sv_utils.kernels import Array, Spans
from sv_utils.kernels.intrinsics import bytes_between, helper, kernel, lowest_bit

BLANK, _NEWLINE, _RETURN = b" \n\r"


def cut_at_blanks(texts: Spans) -> Spans:
    most = int(texts.lengths.sum())
    starts, ends = np.empty(most, np.int32), np.empty(most, np.int32)
    found = _cut_at_blanks(texts.data, texts.starts, texts.ends, starts, ends)
    return Spans(texts.data, starts[:found], ends[:found])


def split_runs(runs: Spans) -> tuple[Spans, Array]:
    """For the counter: the words, and the run that each came from."""
    words = cut_at_blanks(runs)
    return words, np.searchsorted(runs.starts, words.starts, "right") - 1


@helper
def ends_line(data: bytes, at: int) -> bool:
    """Whether this is the last byte of U+000B, U+000C, U+001C-1E, U+0085, U+2028 or U+2029."""
    if data[at] == 0x85:
        return at >= 1 and data[at - 1] == 0xC2
    if 0xA8 <= data[at] <= 0xA9:
        return at >= 2 and data[at - 1] == 0x80 and data[at - 2] == 0xE2
    return 0x0B <= data[at] <= 0x0C or 0x1C <= data[at] <= 0x1E


@kernel
def _cut_at_blanks(
    data: bytes, text_starts: Array, text_ends: Array, starts: Array, ends: Array
) -> int:
    found = 0
    for text in range(len(text_starts)):
        start, end = np.int64(text_starts[text]), np.int64(text_ends[text])
        for window in range(text_starts[text], end, 64):
            suspects = bytes_between(data, window, _NEWLINE, BLANK)
            suspects |= bytes_between(data, window, 0x85, 0x85)
            suspects |= bytes_between(data, window, 0xA8, 0xA9)
            if end - window < 64:
                suspects &= ~(-1 << (end - window))
            while suspects:
                at = window + lowest_bit(suspects)
                suspects &= suspects - 1
                is_blank = data[at] == BLANK or data[at] == _NEWLINE or data[at] == _RETURN
                if is_blank or ends_line(data, at):
                    stop = at if is_blank else at + 1
                    if stop > start:
                        starts[found], ends[found] = start, stop
                        found += 1
                    start = at + 1
        if end > start:
            starts[found], ends[found] = start, end
            found += 1
    return found

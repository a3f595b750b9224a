"""Tell, inside the merge loop, whether two tokens together would be too long, or exist already.

A token is known by a 64-bit polynomial hash of its characters, because the hash of two joined
tokens follows from their own two. New tokens need no check against each other: a stretch of text
merges the same way wherever it stands, so BPE reaches each spelling by one route only.
"""

from collections.abc import Sequence

import numpy as np

from sv_utils.kernels import Array
from sv_utils.kernels.intrinsics import helper

LONGEST_TOKEN = 256  # symbols. A longer one is never a word, and `tokenizers` fails past 65,535.

_SPELLING = np.dtype([("hash", "u8"), ("scale", "u8"), ("length", "i8")])
_BASE = 0x9E3779B97F4A7C15  # a scale is _BASE ** length


def spell(vocab: Sequence[str], room: int) -> tuple[Array, Array]:
    """The spelling of each token, with room for more, and the sorted hashes."""
    lengths = np.fromiter(map(len, vocab), np.int64, len(vocab))
    ends = np.cumsum(lengths)
    characters = np.frombuffer("".join(vocab).encode("utf-32-le"), np.uint32).astype(np.uint64) + 1
    powers = np.cumprod(np.array([1] + [_BASE] * int(lengths.max()), np.uint64))
    terms = characters * powers[np.repeat(ends, lengths) - 1 - np.arange(len(characters))]
    spellings = np.zeros(len(vocab) + room, _SPELLING)
    spellings["hash"][: len(vocab)] = np.add.reduceat(terms, ends - lengths)
    spellings["scale"][: len(vocab)] = powers[lengths]
    spellings["length"][: len(vocab)] = lengths
    return spellings, np.sort(spellings["hash"][: len(vocab)])


@helper
def is_barred(spellings: Array, left: int, right: int, new: int, taken: Array) -> bool:
    """Record token `new` as `left` + `right`, and search the sorted hashes for it."""
    joined = spellings[left].hash * spellings[right].scale + spellings[right].hash
    spellings[new].hash = joined
    spellings[new].scale = spellings[left].scale * spellings[right].scale
    spellings[new].length = spellings[left].length + spellings[right].length
    low, size = 0, len(taken)
    while size > 1:
        low += size // 2 if taken[low + size // 2] <= joined else 0
        size -= size // 2
    return taken[low] == joined or spellings[new].length > LONGEST_TOKEN

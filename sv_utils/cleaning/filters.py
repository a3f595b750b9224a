"""Which documents are not worth keeping. No default rule depends on the script, or on spaces."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from sv_utils.errors import InputError
from sv_utils.kernels import Array, Spans
from sv_utils.kernels.cut import read_character
from sv_utils.kernels.intrinsics import kernel

KEPT, TOO_SHORT, TOO_LONG, WORDLESS, GARBLED, OWN_RULE, DUPLICATE, NEAR_DUPLICATE = range(8)
REASONS = {
    TOO_SHORT: "too short",
    TOO_LONG: "too long",
    WORDLESS: "no words",
    GARBLED: "garbled",
    OWN_RULE: "your rule",
    DUPLICATE: "duplicate",
    NEAR_DUPLICATE: "near-duplicate",
}
CHARACTERS_PER_FAULT = 500  # one broken letter does not condemn a whole book

# UTF-8 read as cp1252 or Latin-1 shows each letter as a lead and one to three trailers: å is Ã¥.
# Ordinary text has such pairs too (groß…, IRMÃ”), so the pattern asks for more evidence.
_TRAILERS = bytes(range(0x80, 0xC0)).decode("cp1252", "ignore") + "".join(
    map(chr, range(0x80, 0xA0))
)
_TRAILER = f"[{_TRAILERS}]"
FAULT = re.compile(
    "\ufffd"  # what a decoder leaves where it gave up
    f"|(?<=[a-z])[Â-Å]{_TRAILER}"  # pÃ¥
    f"|[ÂÃ][\x80-\x9f¡-¬¯-º¼-¿]|(?<![A-Z])Ã[„–…œ‰](?=[a-z])"  # Ã¶l, Ã„r
    f"|(?:â[€\x80]|ð[Ÿ\x9f]){_TRAILER}"  # quotes, dashes and emoji
    f"|(?:[Â-ß]{_TRAILER}|[à-ï]{_TRAILER}{{2}}){{2}}"  # two letters in a row, as in other scripts
)
_WORD, _TRAILING = 1, 2  # bits that describe a character


@dataclass(frozen=True)
class Filters:
    min_characters: int
    max_characters: int | None
    keep_wordless: bool
    keep_garbled: bool
    keep_if: Callable[[str], object] | None

    def __post_init__(self) -> None:
        if self.min_characters < 0:
            raise InputError("The minimum number of characters cannot be negative.")
        if self.max_characters is not None and self.max_characters < max(1, self.min_characters):
            raise InputError("The maximum number of characters is below the minimum. Raise it.")

    def judge(self, texts: Spans) -> Array:
        """For each document, KEPT or the first reason to drop it."""
        lengths = np.empty(len(texts), np.int64)
        has_words, is_suspect = np.empty((2, len(texts)), np.bool_)
        _survey(texts.data, texts.starts, texts.ends, _kinds(), lengths, has_words, is_suspect)
        verdicts = np.full(len(texts), KEPT, np.uint8)
        if not self.keep_garbled:
            garbled = np.array([is_garbled(text) for text in texts[is_suspect].strings()], bool)
            verdicts[np.flatnonzero(is_suspect)[garbled]] = GARBLED
        if not self.keep_wordless:
            verdicts[~has_words] = WORDLESS
        if self.max_characters:
            verdicts[lengths > self.max_characters] = TOO_LONG
        verdicts[lengths < self.min_characters] = TOO_SHORT
        if self.keep_if:
            left = np.flatnonzero(verdicts == KEPT)
            refused = np.array([not self.keep_if(text) for text in texts[left].strings()], bool)
            verdicts[left[refused]] = OWN_RULE
        return verdicts


def is_garbled(text: str) -> bool:
    """Whether the text was once read with the wrong encoding."""
    return sum(1 for _ in FAULT.finditer(text)) * CHARACTERS_PER_FAULT >= max(1, len(text))


@cache
def _kinds() -> Array:
    """Anything that is not plainly a digit, a sign or a space may be a word: Braille, emoji."""
    signs = ("P", "Z", "Nd", "Sm", "Sc", "Sk", "Cc", "Cf")
    kinds = np.full(0x110000, _WORD, np.uint8)
    kinds[[c for c in range(0x20000) if unicodedata.category(chr(c)).startswith(signs)]] = 0
    kinds[list(map(ord, _TRAILERS))] |= _TRAILING
    return kinds


@kernel
def _survey(
    data: bytes,
    starts: Array,
    ends: Array,
    kinds: Array,
    lengths: Array,
    has_words: Array,
    is_suspect: Array,
) -> None:
    """Count each text's characters, and note the few texts in which `FAULT` could match."""
    for text in range(len(starts)):
        at, end = np.int64(starts[text]), np.int64(ends[text])
        length, seen, previous, suspect = 0, 0, 0, False
        while at < end:
            code, size = read_character(data, at)
            if size > 1:
                after_lead = 0xC2 <= previous <= 0xF4
                suspect |= code == 0xFFFD or (after_lead and kinds[code] & _TRAILING != 0)
            seen |= kinds[code]
            length, previous, at = length + 1, code, at + size
        lengths[text], has_words[text], is_suspect[text] = length, seen & _WORD, suspect

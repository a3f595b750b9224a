"""Put together the letters that software takes apart, and leave all else as it was typed.

NFC does more. It takes apart letters that Bengali, Hindi and Punjabi keyboards type, and reorders
Arabic and Hebrew vowel marks. A tokenizer would then learn other text than it is later given.
"""

import re
import unicodedata
from functools import lru_cache

# What can join the character before it. The gaps are accents that NFC would swap for others.
JOINING_RANGES = [
    (0x0300, 0x033F), (0x0342, 0x0342), (0x0345, 0x036F),  # accents
    (0x1161, 0x1175), (0x11A8, 0x11C2),  # Hangul vowels and final consonants
    (0x3099, 0x309A),  # kana voicing marks
]  # fmt: skip
_JOINING = "".join(f"{chr(first)}-{chr(last)}" for first, last in JOINING_RANGES)
_LETTER_IN_PARTS = re.compile(f"(.[{_JOINING}]{{1,30}})")  # 30 is Unicode's stream-safe limit


def normalized(text: str, form: str = "compose") -> str:
    """The letters as the reader gives them with `normalize=form`. Use it on queries too."""
    if form != "compose":
        return unicodedata.normalize("NFC", text) if form == "nfc" else text
    pieces = _LETTER_IN_PARTS.split(text)
    pieces[1::2] = map(_composed, pieces[1::2])
    return "".join(pieces)


@lru_cache(2**14)
def _composed(parts: str) -> str:
    whole = unicodedata.normalize("NFC", parts)
    return (
        whole if len(whole) < len(parts) and unicodedata.is_normalized("NFC", parts[0]) else parts
    )

"""Ask tokenizers 0.23 which characters are letters, marks, numbers, spaces or unassigned.

Run this file under that version to write `sv_utils/tokenizer/unicode_classes.json` again.
"""

import json
import unicodedata
from pathlib import Path

FILE = Path(__file__).parents[1] / "sv_utils" / "tokenizer" / "unicode_classes.json"
CATEGORIES = ["L", "Lu", "Ll", "Lt", "Lm", "Lo", "M", "N", "Nd", "P", "S"]
CLASSES = {name: rf"\p{{{name}}}" for name in CATEGORIES} | {
    "space": r"\s",
    "unassigned": r"\p{Cn}",
}


def ask_the_library():
    """For each class, the code points at which membership changes."""
    from tokenizers import Regex, pre_tokenizers

    everything = "".join(
        "\ue000" if 0xD800 <= code < 0xE000 else chr(code) for code in range(0x110000)
    )
    edges = {}
    for name, pattern in CLASSES.items():
        members = pre_tokenizers.Split(Regex(pattern + "+"), "removed", invert=True)
        edges[name] = [edge for _, span in members.pre_tokenize_str(everything) for edge in span]
    return edges


def nfc_may_change():
    """By Python's tables: the characters that NFC replaces, moves or joins to the one before."""
    found = set()
    for character in map(chr, range(0x110000)):
        if unicodedata.combining(character) or not unicodedata.is_normalized("NFC", character):
            found.add(ord(character))
        else:
            found.update(map(ord, unicodedata.normalize("NFD", character)[1:]))
    return found


if __name__ == "__main__":
    unstable = nfc_may_change()
    edges = sorted(unstable ^ {code + 1 for code in unstable})
    FILE.write_text(
        json.dumps(ask_the_library() | {"NFC may change": edges}, separators=(",", ":")) + "\n",
        newline="\n",
    )

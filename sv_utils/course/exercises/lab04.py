"""Lab 04: train your tokenizer."""

from collections.abc import Callable

from sv_utils.course.checking import Case, exercise
from sv_utils.tokenizer.alphabet import BYTE_OF_SYMBOL


@exercise(
    Case(
        ("#version: 0.2\ne r\n",), [("e", "r")], "The header is not a merge, nor is the empty end."
    ),
    Case(
        ("e r\nĠ a",), [("e", "r"), ("Ġ", "a")], "Some files have no header, or no final newline."
    ),
    Case(
        ("#version: 0.2\n# #\n",),
        [("#", "#")],
        "A merge may begin with #. GPT-2 has eight of those.",
    ),
    hints=[
        "text.splitlines() gives the lines, and line.split() the two tokens of a line.",
        'Skip a line only if it starts with "#version".',
    ],
)
def read_merges(text: str) -> list[tuple[str, ...]]:
    """The merges in the text of a merges.txt, as a list of (left, right) pairs."""
    lines = [line for line in text.splitlines() if not line.startswith("#version")]
    return [tuple(line.split()) for line in lines]


@exercise(
    Case(("hej",), "hej", "An ASCII letter stands for itself."),
    Case(("Ġoch",), " och", "Ġ stands for byte 32, the space."),
    Case(("ĠpÃ¥",), " på", "Ã and ¥ are two bytes that make one letter together."),
    Case(("pÃ",), "p\ufffd", 'A token may end inside a letter. Decode with errors="replace".'),
    Case(("æĹ¥æľ¬",), "日本", "These characters take three bytes each."),
    hints=[
        "BYTE_OF_SYMBOL[symbol] is a number, and bytes([...]) makes bytes from a list of numbers.",
        'Collect all the bytes first. Then decode once, with errors="replace".',
    ],
)
def readable(token: str) -> str:
    """The real text behind a token from vocab.json: "ĠpÃ¥" gives " på"."""
    return bytes([BYTE_OF_SYMBOL[symbol] for symbol in token]).decode(errors="replace")


@exercise(
    Case((["ab cd"], str.split), 2.5, "Five bytes, the space included, in two tokens."),
    Case((["på"], str.split), 3.0, "Count bytes, not characters: å takes two."),
    Case((["abcdefg", "a b c"], str.split), 3.0, "Divide the totals. Do not average text by text."),
    hints=[
        "len(text.encode()) is the number of bytes, and len(encode(text)) the number of tokens.",
        "Add up each over all the texts, and divide once at the end.",
    ],
)
def bytes_per_token(texts: list[str], encode: Callable[[str], list[int]]) -> float:
    """UTF-8 bytes for each token, over all the texts. encode(text) gives a list of tokens."""
    return sum(len(text.encode()) for text in texts) / sum(len(encode(text)) for text in texts)

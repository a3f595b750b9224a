"""Lab 01: what a token costs."""

from collections.abc import Callable

from sv_utils.course.checking import Case, exercise


@exercise(
    Case(("hej",), 1.0, "The letters of English take one byte each."),
    Case(("på",), 1.5, "p takes one byte and å takes two: three bytes in two characters."),
    Case(("日本",), 3.0, "These characters take three bytes each."),
    Case(("a 🦌",), 2.0, "The space is a character too, and the emoji takes four bytes."),
    hints=[
        "len(text) is the number of characters.",
        "text.encode() gives the bytes, and len() counts those too.",
    ],
)
def bytes_per_character(text: str) -> float:
    """How many UTF-8 bytes a character of this text takes, on average."""
    return len(text.encode()) / len(text)


@exercise(
    Case(("en bil", "a car", str.split), 1.0, "Two tokens against two."),
    Case(("il y a", "there is", str.split), 1.5, "Three tokens against two: divide by English."),
    Case(("bilen", "the car", str.split), 0.5, "A language can also need fewer tokens."),
    Case(("bilen", "the car", list), 5 / 7, "Use the encode that you are given: here, letters."),
    hints=[
        "len(encode(text)) is the number of tokens in a text.",
        "Divide the number for the translation by the number for English.",
    ],
)
def token_premium(translation: str, english: str, encode: Callable[[str], list[int]]) -> float:
    """How many tokens the translation needs for each token of the same text in English."""
    return len(encode(translation)) / len(encode(english))


@exercise(
    Case(([3, 4, 5], 8), 2, "3 + 4 fits in 8, and 3 + 4 + 5 does not."),
    Case(([3, 4, 5], 7), 2, "The context may be exactly full."),
    Case(([3, 9, 1], 5), 1, "Stop at the first article that does not fit. Do not skip it."),
    Case(([3, 4], 100), 2, "Sometimes they all fit."),
    Case(([9], 5), 0, "And sometimes none does."),
    Case(([3, 4, 5], 6), 1, "One token too many is too many."),
    hints=[
        "Go through the lengths in order, and keep a running total.",
        "Count an article if the total, with that article, is at most the context.",
    ],
)
def articles_that_fit(lengths: list[int], context: int) -> int:
    """How many articles, from the first on, fit whole in the context. All is in tokens."""
    total, count = 0, 0
    for length in lengths:
        total += length
        if total > context:
            break
        count += 1
    return count

"""Lab 08: other tokenizer families."""

import unicodedata

from sv_utils.course.checking import Case, exercise


@exercise(
    Case(("sjön", ["s", "sjö", "##j", "##ö", "##n"]), ["sjö", "##n"], "The longest token wins."),
    Case(("anna", ["an", "na", "##n", "##a"]), ["an", "##n", "##a"], "Later pieces need the ##."),
    Case(("sjöar", ["sjö", "##a"]), ["[UNK]"], "One missing piece makes the whole word unknown."),
    Case(("abc", ["a", "ab", "##bc"]), ["[UNK]"], "It never goes back to try a shorter one."),
    hints=[
        "While some of the word is left, try word[:end] for each end, from len(word) down to 1.",
        'Put "##" before a candidate if you already have a piece. If none fits, return ["[UNK]"].',
    ],
)
def longest_first(word: str, vocab: list[str]) -> list[str]:
    """The WordPiece tokens of one word: take the longest token that fits, again and again."""
    tokens, prefix = [], ""
    while word:
        fitting = [end for end in range(1, len(word) + 1) if prefix + word[:end] in vocab]
        if not fitting:
            return ["[UNK]"]
        tokens.append(prefix + word[: max(fitting)])
        word, prefix = word[max(fitting) :], "##"
    return tokens


@exercise(
    Case(("Får",), "far", "Lower-case first. Then å is an a with a ring, and the ring goes."),
    Case(("Καφές café",), "καφες cafe", "Greek letters stay. Only their accents go."),
    Case(("Søren, 2 år",), "søren, 2 ar", "Unicode does not take ø apart, so it stays."),
    hints=[
        'unicodedata.normalize("NFD", text) writes å as two characters: a and a ring.',
        'Keep each character for which unicodedata.category(character) is not "Mn".',
    ],
)
def uncased(text: str) -> str:
    """The text as uncased BERT reads it: in lower case, and without accents."""
    apart = unicodedata.normalize("NFD", text.lower())
    return "".join(character for character in apart if unicodedata.category(character) != "Mn")


@exercise(
    Case((7, 4, 2), [0, 2, 4], "The row that starts at 4 reaches the end, so it is the last."),
    Case((6, 6, 6), [0], "A text that fills one row exactly needs no second row."),
    Case((12, 6, 6), [0, 6], "Nor do two full rows need a third."),
    Case((0, 4, 2), [0], "An empty text still gets one row, of padding."),
    Case((3, 8, 2), [0], "A text that is shorter than a row gets one row."),
    Case((9, 4, 4), [0, 4, 8], "One token that is left over needs a row too."),
    Case((10, 5, 2), [0, 2, 4, 6], "Rows stay a step apart, also the last one."),
    hints=[
        "Begin with [0]. The last row so far covers the tokens before starts[-1] + length.",
        "Add another start, one step later, only while that is less than the count.",
    ],
)
def row_starts(count: int, length: int, step: int) -> list[int]:
    """Where each row starts, when count tokens are cut into rows of this length, a step apart."""
    starts = [0]
    while starts[-1] + length < count:
        starts.append(starts[-1] + step)
    return starts

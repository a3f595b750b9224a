"""Lab 06: measure and choose."""

from collections.abc import Callable

from sv_utils.course.checking import Case, exercise


@exercise(
    Case(([0, 1, 2, 3], 4), 100.0, "Every entry occurs. The answer is in per cent."),
    Case(([7, 7, 7], 10), 10.0, "An entry counts once, however often it occurs."),
    Case(([1, 9, 1], 20), 10.0, "Two different ids, of 20. How high they are does not matter."),
    Case(([5], 8), 12.5, "Do not round: divide with /, not with //."),
    hints=["set(ids) holds each id once.", "Divide by the vocabulary size, and multiply by 100."],
)
def vocabulary_used(ids: list[int], vocab_size: int) -> float:
    """The share of the vocabulary that occurs in these ids, in per cent."""
    return 100 * len(set(ids)) / vocab_size


@exercise(
    Case((["ab cd"], list), 2.5, "With list as the encoder, that is five tokens in two words."),
    Case((["a   b\nc"], list), 7 / 3, "Any stretch of whitespace separates two words."),
    Case((["abcde", "a b"], list), 8 / 3, "Divide the totals. Do not average text by text."),
    Case((["今日は晴れ"], list), 5.0, "With no spaces, a whole sentence counts as one word."),
    hints=[
        "text.split(), with nothing in the brackets, gives the words.",
        "Add up the tokens of all the texts, then the words, and divide once.",
    ],
)
def tokens_per_word(texts: list[str], encode: Callable[[str], list[int]]) -> float:
    """Tokens for each word, over all the texts. Words are what whitespace separates."""
    return sum(len(encode(text)) for text in texts) / sum(len(text.split()) for text in texts)


@exercise(
    Case(([90, 40, 3], 10), 259, "Two merges were seen often enough. They come on top of 257."),
    Case(([90, 10, 10, 9], 10), 260, "Exactly 10 times is often enough."),
    Case(([5, 2], 10), 257, "With no merge, the 256 bytes and <|endoftext|> remain."),
    Case(([5, 2], 2), 259, "Use the least_count that you are given."),
    hints=[
        "The counts never rise, so it is enough to count those that are at least least_count.",
        "Each merge adds one entry to the 257 that training starts with.",
    ],
)
def largest_supported_size(merge_counts: list[int], least_count: int) -> int:
    """The largest vocabulary size in which every merge was seen at least `least_count` times."""
    return 257 + sum(count >= least_count for count in merge_counts)

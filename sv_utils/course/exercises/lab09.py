"""Lab 09: embed your tokens."""

from sv_utils.course.checking import Case, exercise


@exercise(
    Case(([1, 0], [0, 1]), 0.0, "At right angles: the two have nothing in common."),
    Case(([1, 2], [3, 6]), 1.0, "The same direction. Length does not count."),
    Case(([3, 4], [-3, -4]), -1.0, "Opposite directions."),
    Case(([3, 4, 0], [0, 2, 0]), 0.8, "The dot product is 8, and the lengths are 5 and 2."),
    hints=[
        "The dot product is sum(x * y for x, y in zip(a, b)).",
        "A vector's length is the square root of its dot product with itself: use ** 0.5.",
    ],
)
def cosine(a: list[float], b: list[float]) -> float:
    """The dot product of two vectors, divided by the length of each."""
    dot = sum(x * y for x, y in zip(a, b, strict=True))
    return dot / (sum(x * x for x in a) * sum(y * y for y in b)) ** 0.5


@exercise(
    Case((list("abcdefg"), 3, 2), list("bce"), "Two tokens before d, and one after it."),
    Case((list("abcdefg"), 1, 3), list("acd"), "Near the start there are fewer before."),
    Case((list("abc"), 2, 2), list("ab"), "The last token has nothing after it."),
    Case((list("abab"), 2, 2), list("abb"), "Leave out the place, not every equal token."),
    hints=[
        "Join two slices: one that ends at `at`, and one that starts at `at + 1`.",
        "A negative start counts from the end of the list. max(0, ...) prevents that.",
    ],
)
def context_of(tokens: list[str], at: int, ws: int) -> list[str]:
    """The ws tokens before tokens[at] and the ws - 1 after it, or as many as there are."""
    return tokens[max(0, at - ws) : at] + tokens[at + 1 : at + ws]


@exercise(
    Case((0.9, [0.1, 0.2], 0.3), 0.0, "The target wins by more than the margin: nothing to learn."),
    Case((0.5, [0.4], 0.3), 0.2, "The target wins by 0.1, which is 0.2 too little."),
    Case((0.5, [0.7, -0.9], 0.3), 0.25, "The mean of 0.5 and 0. An easy one earns no credit."),
    Case((0.5, [0.4, 0.6], 0.3), 0.3, "Every negative adds its cost: the mean of 0.2 and 0.4."),
    hints=[
        "One negative costs margin - target + negative, but never less than 0.",
        "Use max(0, ...) on each negative first. Then take the mean.",
    ],
)
def hinge_loss(target: float, negatives: list[float], margin: float) -> float:
    """How far the target's score is from beating a negative's by the margin, on average."""
    return sum(max(0, margin - target + negative) for negative in negatives) / len(negatives)

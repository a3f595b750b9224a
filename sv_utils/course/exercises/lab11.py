"""Lab 11: scale out."""

from sv_utils.course.checking import Case, exercise


@exercise(
    Case(([{"en": 2}, {"bil": 1}],), {"en": 2, "bil": 1}, "Every word of every shard is kept."),
    Case(([{"en": 2}, {"en": 3}],), {"en": 5}, "Counts of one word are added, not replaced."),
    Case(
        ([{"en": 1}, {}, {"en": 1, "bil": 4}],),
        {"en": 2, "bil": 4},
        "There may be more than two shards, and one may have no words.",
    ),
    hints=[
        "First collect the words of all the tables. Then add up each word's counts.",
        "table.get(word, 0) gives 0 for a word that the table lacks.",
    ],
)
def add_counts(tables: list[dict[str, int]]) -> dict[str, int]:
    """One dict of word counts, from a list with one such dict for each shard."""
    words = {word for table in tables for word in table}
    return {word: sum(table.get(word, 0) for table in tables) for word in words}


@exercise(
    Case((b"hej\nhopp\n", 1), 4, "Byte 1 is inside the first line. The next line begins at 4."),
    Case((b"hej\nhopp\n", 4), 4, "A line begins right here, so the cut stays."),
    Case((b"hej\nhopp\n", 0), 0, "The first line begins at 0."),
    Case((b"hej\nhopp", 6), 8, "No line is left, so the cut moves to the end."),
    hints=[
        'data.find(b"\\n", start) gives the place of the next line break, or -1 if there is none.',
        "Search from at - 1: a line begins at `at` if the byte before it is a line break.",
    ],
)
def move_cut(data: bytes, at: int) -> int:
    """The first place from `at` on where a line begins, or len(data) if there is none."""
    if at == 0:
        return 0
    line_break = data.find(b"\n", at - 1)
    return len(data) if line_break == -1 else line_break + 1


@exercise(
    Case(({1: 3.0, 10: 3.99, 100: 4.0}, 0.01), 10, "3.99 is within 1% of the best, 4.0."),
    Case(({1: 3.0, 10: 3.9, 100: 4.0}, 0.01), 100, "Only the largest sample is good enough."),
    Case(({1: 4.6, 10: 5.0}, 0.1), 1, "The loss is a share: 10% of 5.0 is 0.5."),
    Case(({100: 4.0, 10: 4.0, 1: 2.0}, 0.01), 10, "The sizes may come in any order."),
    Case(({1: 3.0, 10: 4.0}, 0.25), 1, "Exactly 25% below the best is still within 25%."),
    Case(({1: 3.0, 10: 4.0, 100: 4.0}, 0.0), 10, "With no loss, only the best score will do."),
    Case(({1: 3.0, 10: 4.0, 100: 3.0}, 0.1), 10, "The largest size need not score best."),
    Case(({1: 3.9, 10: 3.7, 100: 4.0}, 0.1), 1, "Take the smallest size, not the lowest score."),
    Case(({1: 3.9, 10: 2.0, 100: 4.0}, 0.1), 1, "A bad score in between changes nothing."),
    Case(({1: 2.0, 10: 2.1, 100: 4.0}, 0.1), 100, "Compare with the best, not with the next."),
    hints=[
        "A score is good enough if it is at least max(scores.values()) * (1 - loss).",
        "Collect the sizes that are good enough, and take the min.",
    ],
)
def enough_text(scores: dict[float, float], loss: float) -> float:
    """The smallest size in {size: score} whose score is within the share `loss` of the best."""
    good_enough = max(scores.values()) * (1 - loss)
    return min(size for size, score in scores.items() if score >= good_enough)

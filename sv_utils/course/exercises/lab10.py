"""Lab 10: train a tiny GPT."""

import math

from sv_utils.course.checking import Case, exercise


@exercise(
    Case(
        ([5, 6, 7], 2),
        [([5, 6], [6, 7])],
        "Each target is the token after its input. The 7 has none, so it starts no sample.",
    ),
    Case(
        ([1, 2, 3, 4, 5], 2),
        [([1, 2], [2, 3]), ([3, 4], [4, 5])],
        "The last target of one sample is the first input of the next. The 5 is too short a rest.",
    ),
    Case(([1, 2, 3, 4], 2), [([1, 2], [2, 3])], "3 and 4 are no sample: the 4 has no target."),
    hints=[
        "A sample that begins at start has the inputs ids[start : start + length].",
        "The starts are range(0, len(ids) - length, length).",
    ],
)
def cut_samples(ids: list[int], length: int) -> list[tuple[list[int], list[int]]]:
    """A list of (inputs, targets), each of this length. Leave out a rest that is too short."""
    starts = range(0, len(ids) - length, length)
    return [(ids[at : at + length], ids[at + 1 : at + length + 1]) for at in starts]


@exercise(
    Case(([0.5, 0.5], "ab"), 1.0, "A chance of one half costs one bit."),
    Case(([0.25], "ab"), 1.0, "The same text as one token, just as likely: the same score."),
    Case(([0.5, 0.125], "år"), 4 / 3, "One bit and three bits, over three bytes: å takes two."),
    hints=[
        "A token with the chance p costs -math.log2(p) bits.",
        "Add up the bits, and divide by len(text.encode()).",
    ],
)
def bits_per_byte(chances: list[float], text: str) -> float:
    """The score of a model that gave these chances to the tokens of the text."""
    return sum(-math.log2(chance) for chance in chances) / len(text.encode())


@exercise(
    Case(([7, 3, 9, 1], 0, 4, 0, 2), [7, 9], "The workers take turns, and rank 0 begins."),
    Case(([7, 3, 9, 1, 4, 8], 1, 3, 0, 2), [1, 8], "The turns begin again in each batch."),
    Case(
        ([7, 3, 9, 1, 4, 8], 0, 3, 1, 2), [3], "Shares can be uneven. The 1 is in the next batch."
    ),
    Case(([7, 3, 9, 1], 1, 2, 0, 1), [9, 1], "A worker that is alone takes the whole batch."),
    hints=[
        "First cut out the batch. It begins at step * batch_size.",
        "batch[1::3] is every third item, beginning with the second.",
    ],
)
def worker_share(
    order: list[int], step: int, batch_size: int, rank: int, workers: int
) -> list[int]:
    """The samples of one step for one worker. Steps and ranks count from 0."""
    batch = order[step * batch_size : (step + 1) * batch_size]
    return batch[rank::workers]

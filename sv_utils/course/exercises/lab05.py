"""Lab 05: extend a pretrained tokenizer."""

import numpy as np

from sv_utils.course.checking import Case, exercise
from sv_utils.course.exercises.lab03 import Pair, encode_word
from sv_utils.kernels import Array


@exercise(
    Case((["a", "b"], ["a", "b", "ab"]), 2, "A token at the end moves nothing."),
    Case((["a", "b", "c"], ["b", "a", "c"]), 1, "a and b are still there, but their ids changed."),
    Case((["a", "b", "c"], ["a", "c"]), 1, "The new list may be shorter. b is gone and c moved."),
    Case((["a", "b", "c"], ["a", "x", "c"]), 2, "An id after a changed one can be kept."),
    hints=[
        "A token's id is its place in the list.",
        "zip(old_vocab, new_vocab) pairs the tokens that have the same id.",
    ],
)
def ids_kept(old_vocab: list[str], new_vocab: list[str]) -> int:
    """How many ids stand for the same token in both vocabularies."""
    return sum(old == new for old, new in zip(old_vocab, new_vocab, strict=False))


@exercise(
    Case((["a", "b", "ab"], [("a", "b")]), [], "Every token is what its own letters merge into."),
    Case((["a", "b", "ab", "ba"], [("a", "b")]), ["ba"], "No merge makes ba."),
    Case(
        (["a", "b", "c", "bc", "ab", "abc"], [("b", "c"), ("a", "b"), ("ab", "c")]),
        ["abc"],
        "A merge makes abc from ab and c, but b and c are always joined first.",
    ),
    hints=[
        "encode_word(token, merges, vocab) gives the ids of the token's own letters.",
        "A token can be reached if that list holds only its own id.",
    ],
)
def unreachable_tokens(vocab: list[str], merges: list[Pair]) -> list[str]:
    """The tokens that do not come out as one token when their own letters are encoded."""
    return [token for id, token in enumerate(vocab) if encode_word(token, merges, vocab) != [id]]


@exercise(
    Case(
        (np.array([[1.0, 2.0], [3.0, 6.0]]), [[0], [1], [0, 1]]),
        np.array([[1.0, 2.0], [3.0, 6.0], [2.0, 4.0]]),
        "The old rows stay. The new row is the mean of its pieces, column by column.",
    ),
    Case(
        (np.array([[1.0], [2.0], [3.0]]), [[0], [2]]),
        np.array([[1.0], [3.0]]),
        "After pruning, the token with old id 2 has id 1, and its row moves with it.",
    ),
    Case(
        (np.array([[0.0], [3.0]]), [[0, 1, 1]]),
        np.array([[2.0]]),
        "A token can have more than two pieces. One that occurs twice counts twice.",
    ),
    hints=[
        "matrix[[0, 1]] picks rows 0 and 1, and .mean(axis=0) averages them column by column.",
        "The mean of one row is that row, so old tokens need no code of their own.",
    ],
)
def carry_rows(matrix: Array, pieces: list[list[int]]) -> Array:
    """The new matrix. Its row i is the mean of the old rows that pieces[i] lists."""
    return np.array([matrix[old_ids].mean(axis=0) for old_ids in pieces])

"""Carry a model's embedding matrix over from its old tokenizer to a new one."""

from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from sv_utils.errors import InputError
from sv_utils.kernels import Array, Spans
from sv_utils.tokenizer import Tokenizer


def carry_embeddings(matrix: ArrayLike, old: Tokenizer, new: Tokenizer) -> Array:
    """A matrix with one row for each id of `new`, from one with a row for each id of `old`.

    A token that both have keeps its row, wherever its id has moved. A new token gets the mean of
    its `old_pieces`, or the mean of all tokens if it has none. Padding rows are left behind.
    """
    rows = np.asarray(matrix)
    if rows.ndim == 0 or len(rows) < len(old):
        raise InputError(
            f"The matrix has shape {rows.shape}, but it needs a row for each of the {len(old):,} "
            f"ids of {old.name}. Give the model's own tokenizer first, and the new one second."
        )
    if rows.dtype.kind != "f":
        raise InputError(f"The matrix holds {rows.dtype}. Convert it to floating point first.")
    rows = rows[: len(old)]
    average = rows.mean(axis=0, dtype=np.float64)
    carried = np.empty((len(new), *rows.shape[1:]), rows.dtype)
    for id, pieces in enumerate(old_pieces(old, new)):
        if len(pieces) == 1:
            carried[id] = rows[pieces[0]]
        else:
            carried[id] = rows[pieces].mean(axis=0, dtype=np.float64) if pieces else average
    return carried


def old_pieces(old: Tokenizer, new: Tokenizer) -> list[list[int]]:
    """For each id of `new`, the ids of `old` that stand for the same bytes.

    A new special token has none, because `<pad>` does not mean the letters p, a and d.
    Nor has a byte that `old` lacks.
    """
    pieces: list[list[int]] = [[] for _ in new.vocab]
    special, unseen = new.special_tokens, {}
    for id, token in enumerate(new.vocab):
        data = new.token_bytes(id)
        if token in old.ids and old.token_bytes(old.ids[token]) == data:
            pieces[id] = [old.ids[token]]
        elif token not in special:
            unseen[id] = data
    ids, bounds = old.merger(Spans.of(list(unseen.values())))
    for id, (start, end) in zip(unseen, pairwise(bounds), strict=True):
        pieces[id] = [piece for piece in ids[start:end].tolist() if piece < len(old)]
    return pieces

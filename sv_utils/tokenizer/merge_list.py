"""The merges of a tokenizer.json as ids. Strings for half a million would be slow to make."""

from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

from sv_utils.corpus.json_bytes import strings_in, unescaped
from sv_utils.kernels import Array, Spans
from sv_utils.kernels.table import SpanTable


def merge_ids(merges: Any, vocab: Sequence[str]) -> Array:
    """For each merge, the ids of its left token, its right token and its result.

    `merges` is a list or its JSON, with items such as `["h", "e"]`, or else `"h e"`.
    """
    quoted, lists = strings_in(msgspec.json.encode(merges))
    if not len(quoted):
        return np.empty((0, 3), np.int32)
    data, starts, ends = (unescaped(quoted) or Spans.of([])).arrays
    if lists > 1:
        starts, middles, ends = starts[::2], starts[1::2], ends[1::2]
        are_pairs = len(starts) == len(ends) == lists - 1
    else:
        middles = np.flatnonzero(np.frombuffer(data, np.uint8) == ord(" ")).astype(np.int32)
        are_pairs = np.array_equal(np.searchsorted(ends, middles, "right"), np.arange(len(ends)))
        if are_pairs:
            shift = np.arange(len(middles), dtype=np.int32)
            data, starts, middles = data.replace(b" ", b""), starts - shift, middles - shift
            ends = ends - shift - 1
    if not are_pairs:
        raise ValueError("each merge must be two tokens")

    table, id_of = SpanTable(len(vocab) + 1), np.empty(len(vocab), np.int32)
    id_of[table.add(Spans.of_strings(vocab))] = np.arange(len(vocab))
    known = len(table)
    spans = np.concatenate([starts, middles, starts]), np.concatenate([middles, ends, ends])
    numbers = table.add(Spans(data, *spans))
    if len(table) > known:
        unknown = table.texts().string(known)
        raise ValueError(f"a merge uses {unknown!r}, which is not in the vocabulary")
    return id_of[numbers].reshape(3, -1).T.copy()

"""Text → ids: split it, merge each word, and remember the ids of runs and words that come back."""

from collections.abc import Callable
from functools import partial

import numpy as np

from sv_utils.spans import Array, Cut, Spans
from sv_utils.spans.cache import Cached, Encode
from sv_utils.tokenizer.added import NO_TOKEN
from sv_utils.tokenizer.splitter import Splitter


def encoder(splitter: Splitter, merge: Encode, allow_special: bool, cached: bool) -> Encode:
    """A cache takes a moment to set up, so it is not for a few short texts."""
    if cached:
        by_runs = Cached(partial(in_parts, splitter.words, Cached(merge)))
        encode_pieces = partial(in_parts, splitter.runs, by_runs)
    else:
        encode_pieces = partial(in_parts, splitter.words, merge)

    def encode(texts: Spans) -> tuple[Array, Array]:
        pieces, piece_bounds, following = splitter.pieces(texts, allow_special)
        ids, bounds = encode_pieces(pieces)
        if len(pieces) > len(texts):
            has_token = following != NO_TOKEN
            ids = np.insert(ids, bounds[1:][has_token], following[has_token])
            bounds = (bounds + np.append(0, np.cumsum(has_token)))[piece_bounds]
        return ids, bounds

    return encode


def in_parts(cut: Callable[[Spans], Cut], encode: Encode, texts: Spans) -> tuple[Array, Array]:
    """The ids of a text are those of its parts."""
    parts, part_bounds = cut(texts)
    ids, bounds = encode(parts)
    return ids, bounds[part_bounds]

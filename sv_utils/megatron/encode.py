import numpy as np

from sv_utils.spans import Array, Spans
from sv_utils.spans.cache import Cached
from sv_utils.spans.cut import cut_runs
from sv_utils.tokenizer import Tokenizer
from sv_utils.tokenizer.characters import members
from sv_utils.tokenizer.encoding import in_parts


class BlockEncoder:
    """Call it from any thread: texts → (their ids end to end, the number of ids in each)."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        def plainly(texts: Spans) -> tuple[Array, Array]:
            ids, lengths = tokenizer.encode_many(texts.strings(), False)
            return ids, np.append(0, np.cumsum(lengths))

        if isinstance(tokenizer, Tokenizer):
            self._encode = tokenizer.block_encoder()
        elif tokenizer.cuts_at_spaces(False):
            cached = Cached(plainly)
            self._encode = lambda t: in_parts(lambda t: cut_runs(t, members("space")), cached, t)
        else:
            self._encode = plainly

    def __call__(self, texts: Spans) -> tuple[Array, Array]:
        ids, bounds = self._encode(texts)
        return ids, np.diff(bounds)

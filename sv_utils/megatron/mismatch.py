"""Notice a dataset that is used with another tokenizer than the one that made it."""

import logging

import numpy as np

from sv_utils.megatron.indexed import IndexedDataset
from sv_utils.tokenizer import Tokenizer

log = logging.getLogger("sv_utils")

_SEQUENCES, _TOKENS = 20, 100  # how much of a dataset is tried against its tokenizer
_UNSETTLED = 4  # a cut inside a character or among spaces may change this many ids before it


def warn_of_another_tokenizer(dataset: IndexedDataset, tokenizer: Tokenizer) -> None:
    """A dataset does not record its tokenizer, but the right one encodes its text to its ids."""

    def comes_back(ids: list[int]) -> bool:
        if not all(0 <= id < len(tokenizer) for id in ids):
            return False
        settled = ids[:-_UNSETTLED]
        again = tokenizer.encode(tokenizer.decode(ids), allow_special=True)
        return again[: len(settled)] == settled

    numbers = np.linspace(0, len(dataset) - 1, _SEQUENCES, dtype=int)
    if np.mean([comes_back(dataset[n][:_TOKENS].astype(int).tolist()) for n in numbers]) < 0.5:
        log.warning(
            f"{dataset.prefix} seems to be made with another tokenizer than {tokenizer.name}, "
            "and then the results are wrong. Name the right one, or run preprocess again."
        )

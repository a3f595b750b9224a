"""Give a pretrained model another tokenizer."""

from copy import deepcopy

import numpy as np
import torch

from sv_utils.bpe.embeddings import carry_embeddings
from sv_utils.errors import require_choice
from sv_utils.further.gpt.model import Model, require_match
from sv_utils.tokenizer import Tokenizer


@torch.no_grad()
def adapt(
    model: Model, old: Tokenizer, new: Tokenizer, new_rows: str = "pieces", seed: int = 0
) -> Model:
    """A copy of the model for the ids of `new`. Tokens that both tokenizers have keep their rows.

    A new token's row is the mean of its old `"pieces"`, or else `"random"`.
    """
    require_choice("new_rows", new_rows, ["pieces", "random"])
    require_match(model, old)
    adapted = deepcopy(model)
    adapted.resize_token_embeddings(len(new), mean_resizing=False)
    random = np.random.default_rng(seed)
    unseen = [id for id, token in enumerate(new.vocab) if token not in old.ids]
    for before, after in zip(_by_id(model), _by_id(adapted), strict=True):
        matrix = before[: len(old)].float().cpu().numpy()
        rows = carry_embeddings(matrix, old, new)
        if new_rows == "random":
            # Like the old rows in each column. Rows near zero would be an unfairly bad start.
            rows[unseen] = random.normal(matrix.mean(0), matrix.std(0), rows[unseen].shape)
        after.copy_(torch.from_numpy(rows))
    for config in (adapted.config, adapted.generation_config):
        for role in ("bos_token_id", "eos_token_id", "pad_token_id"):
            setattr(config, role, _moved(getattr(config, role, None), old, new))
        config.eos_token_id = _with_end(config.eos_token_id, new)
    return adapted


def _by_id(model: Model) -> list[torch.Tensor]:
    """The tensors with a row for each id. In GPT-2 one matrix serves both input and output."""
    first, last = model.get_input_embeddings(), model.get_output_embeddings()
    return [
        tensor
        for tensor in dict.fromkeys([first.weight, last.weight, last.bias])
        if tensor is not None
    ]


def _moved(id: int | list[int] | None, old: Tokenizer, new: Tokenizer) -> int | list | None:
    if isinstance(id, list):
        return [moved for each in id if (moved := _moved(each, old, new)) is not None] or None
    return new.ids.get(old.vocab[id]) if id is not None and 0 <= id < len(old) else None


def _with_end(ids: int | list[int] | None, new: Tokenizer) -> int | list[int] | None:
    """Generation must stop at the token that ends the new tokenizer's documents."""
    end = new.ids.get(new.end_of_document or "")
    if isinstance(ids, list) and end is not None:
        return ids if end in ids else [end, *ids]
    return ids if end is None else end

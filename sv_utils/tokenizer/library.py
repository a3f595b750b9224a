"""The only importer of `tokenizers`. It hides the differences between the 0.23 and 1.x lines."""

from collections.abc import Sequence
from functools import cached_property
from itertools import batched
from typing import Any

import msgspec
import numpy as np
import tokenizers

from sv_utils.errors import InputError
from sv_utils.kernels import Array, Spans
from sv_utils.tokenizer.folder import added_token

_IS_VERSION_1 = hasattr(tokenizers.Tokenizer, "compile")
_SEPARATOR = "\0"
_TEXTS_AT_ONCE = 4096


class Encoder:
    """Text → ids for any `tokenizer.json`: BPE, WordPiece or Unigram. Never pads or truncates.

    A special string such as `<|endoftext|>` is ordinary text, unless `allow_special` is set.
    """

    def __init__(self, spec: dict[str, Any], allow_special: bool = False) -> None:
        self._options: dict[str, bool] = {}
        try:
            engine: Any = tokenizers.Tokenizer.from_str(
                msgspec.json.encode(spec | {"padding": None, "truncation": None}).decode()
            )
            self._engine = engine.compile() if _IS_VERSION_1 else engine
        except Exception as error:  # the library raises nothing more precise
            raise InputError(f"The tokenizers library refuses this tokenizer: {error}") from error
        if _IS_VERSION_1:
            self._options["encode_special_tokens"] = not allow_special
        else:
            engine.encode_special_tokens = not allow_special

    def __call__(self, texts: Spans) -> tuple[Array, Array]:
        """The ids of the texts end to end, and their `bounds`."""
        ids, lengths = self.encode_each(texts.strings())
        return ids, np.append(0, np.cumsum(lengths))

    def encode_batch(self, texts: Sequence[str], template: bool = False) -> list[Array]:
        """With `template`, also the tokens that the model wants around a text, like `[CLS]`."""
        encode = self._engine.encode_batch if _IS_VERSION_1 else self._engine.encode_batch_fast
        results = encode(texts, add_special_tokens=template, **self._options)
        if _IS_VERSION_1:
            return [np.from_dlpack(result.ids_dlpack).astype(np.int32) for result in results]
        return [np.array(result.ids, np.int32) for result in results]

    def encode_each(self, texts: Sequence[str]) -> tuple[Array, Array]:
        """The ids of all the texts end to end, and how many belong to each."""
        each = self.encode_batch(texts)
        return np.concatenate([np.empty(0, np.int32), *each]), np.array([*map(len, each)], int)

    def vocab(self) -> dict[str, int]:
        return self._engine.get_vocab()

    def decode(self, ids: Sequence[int]) -> str:
        return self._engine.decode(list(ids), skip_special_tokens=False)


class ManyEncoder:
    """`Encoder.encode_each` for BPE and WordPiece, and far quicker on short texts.

    A call for each text costs more than the encoding. So texts travel in groups, with a separator
    after each that is a token of its own.
    """

    def __init__(self, spec: dict[str, Any], allow_special: bool = False) -> None:
        self._spec, self._allow_special = spec, allow_special
        vocab = spec["model"]["vocab"]
        self._end = max(vocab.values()) + 1
        added = [*spec.get("added_tokens", []), added_token(_SEPARATOR, self._end, special=False)]
        model = spec["model"] | {"vocab": vocab | {_SEPARATOR: self._end}}
        spec = spec | {"version": "1.0", "model": model, "added_tokens": added}
        self._grouped = None if _SEPARATOR in vocab else Encoder(spec, allow_special)

    def __call__(self, texts: Sequence[str]) -> tuple[Array, Array]:
        batches = batched(texts, _TEXTS_AT_ONCE, strict=False)
        groups = [_SEPARATOR.join([*batch, ""]) for batch in batches]
        if not self._grouped or sum(group.count(_SEPARATOR) for group in groups) > len(texts):
            return self._one_by_one.encode_each(texts)
        ids, _ = self._grouped.encode_each(groups)
        is_end = ids == self._end
        return ids[~is_end], np.diff(np.flatnonzero(is_end), prepend=-1) - 1

    @cached_property
    def _one_by_one(self) -> Encoder:
        return Encoder(self._spec | {"version": "1.0"}, self._allow_special)

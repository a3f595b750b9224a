"""Measure tokenizers on a text. docs/measuring.md defines each column."""

import logging
import math
import re
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from sv_utils.corpus.read import Inputs, read
from sv_utils.errors import InputError
from sv_utils.files import StrPath, staged_file
from sv_utils.kernels import Array
from sv_utils.measure.usage import Measured, Usage, count_usage, open_tokenizer
from sv_utils.tokenizer import Tokenizer
from sv_utils.tokenizer.folder import files_of

log = logging.getLogger("sv_utils")

Source = StrPath | Tokenizer

RARE_BELOW = 5
# Each broken character has exactly one token that holds its first byte and not its last.
_UNFINISHED = re.compile(rb"(?:[\xc0-\xff]|[\xe0-\xff][\x80-\xbf]|[\xf0-\xff][\x80-\xbf]{2})\Z")
# A tokenizer that gives two such texts the same ids has thrown the difference away.
_LOOK_ALIKES = {"case": ("a", "A"), "accents": ("a", "å"), "spacing": ("a a", "a  a")}


def compare(
    tokenizers: Source | Sequence[Source] | Mapping[str, Source],
    text: Inputs,
    *,
    reference: Inputs | None = None,
    csv: StrPath | None = None,
    workers: int | None = None,
    progress: bool = True,
    **reading: Any,
) -> pd.DataFrame:
    """A row of measures for each tokenizer, on files or strings that it was not trained on.

    A tokenizer is a `Tokenizer`, a folder, a tokenizer.json or a Hub name, of any kind.
    `reference` is a translation of the text, and adds the parity column.
    `reading` takes the options of `sv_utils.read`.
    """
    sources = _named(tokenizers)
    corpus = read(text, **reading)
    translation = None if reference is None else read(reference, **reading)
    inputs = [*corpus.paths, *(translation.paths if translation else [])]
    inputs += [file for source in sources.values() for file in files_of(source)]

    with nullcontext() if csv is None else staged_file(csv, inputs) as scratch:
        opened = [open_tokenizer(source) for source in sources.values()]
        usage = count_usage(opened, corpus, workers, progress)
        rows = [
            measures(each, each.size, counts, usage) | _losses(each, counts)
            for each, counts in zip(opened, usage.id_counts, strict=True)
        ]
        table = pd.DataFrame(rows, index=pd.Index(list(sources), name="tokenizer"))
        _warn_of_losses(table, "text")
        if translation:
            other = count_usage(opened, translation, workers, progress)
            if other.documents != usage.documents:
                raise InputError(
                    f"The text has {usage.documents:,} documents and the reference "
                    f"{other.documents:,}. Parity needs a translation, document for document."
                )
            totals = [counts.sum() for counts in other.id_counts]
            table.insert(4, "parity", list(map(_ratio, table["tokens"], totals, strict=True)))
            unknown = [c[t.unknown_ids].sum() for t, c in zip(opened, other.id_counts, strict=True)]
            _warn_of_losses(table.assign(unknown=unknown, tokens=totals, ignores=""), "reference")
        if scratch:
            # A spreadsheet would run a name such as =cmd|... as a formula.
            safe = table.rename(index=lambda name: re.sub(r"^(?=[=+\-@\s])", "'", name))
            safe.to_csv(scratch, encoding="utf-8", lineterminator="\n")
    return table


def measures(tokenizer: Measured, size: int, counts: Array, usage: Usage) -> dict[str, Any]:
    """One row of the table, from how often each id occurs."""
    tokens = int(counts.sum())
    used = np.flatnonzero(counts[:size])
    unfinished = [id for id in used.tolist() if _UNFINISHED.search(tokenizer.token_bytes(id))]
    return {
        "entries": size,
        "tokens": tokens,
        "bytes/token": _ratio(usage.bytes, tokens),
        "tokens/word": _ratio(tokens, usage.words),
        "used %": 100 * _ratio(len(used), size),
        "rare %": 100 * _ratio(int((counts[used] < RARE_BELOW).sum()), len(used)),
        "broken %": 100 * _ratio(counts[unfinished].sum(), usage.characters),
    }


def _ratio(above: int, below: int) -> float:
    return above / below if below else math.nan


def _losses(tokenizer: Measured, counts: Array) -> dict[str, Any]:
    def ids(text: str) -> list[int]:
        return tokenizer.encode_many([text])[0].tolist()

    ignored = [name for name, (one, other) in _LOOK_ALIKES.items() if ids(one) == ids(other)]
    return {"unknown": int(counts[tokenizer.unknown_ids].sum()), "ignores": ", ".join(ignored)}


def _warn_of_losses(table: pd.DataFrame, text: str) -> None:
    for name, row in table.iterrows():
        losses = []
        if row["unknown"]:
            share = f"{100 * row['unknown'] / row['tokens']:.3g}% of its tokens"
            losses.append(f"has no token for {row['unknown']:,} places in the {text} ({share})")
        if row["ignores"]:
            losses.append(f"ignores {row['ignores']}")
        if losses:
            log.warning(
                f"{name} {' and '.join(losses)}. It cannot give the {text} back, so it may look "
                "better than it is."
            )


def _named(tokenizers: Source | Sequence[Source] | Mapping[str, Source]) -> dict[str, Source]:
    if isinstance(tokenizers, str | PathLike | Tokenizer):
        tokenizers = [tokenizers]
    if not tokenizers:
        raise InputError("Name at least one tokenizer to measure, such as gpt2.")
    if isinstance(tokenizers, Mapping):
        return {str(name): source for name, source in tokenizers.items()}
    named: dict[str, Source] = {}
    for number, source in enumerate(tokenizers, 1):
        name = source.name if isinstance(source, Tokenizer) else str(source)
        while name in named:
            name += f" ({number})"
        named[name] = source
    return named

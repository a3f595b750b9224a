"""Check a dataset from end to end, and describe it."""

from dataclasses import dataclass

import numpy as np

from sv_utils.errors import InputError
from sv_utils.files import StrPath
from sv_utils.megatron.indexed import IndexedDataset
from sv_utils.megatron.mismatch import warn_of_another_tokenizer
from sv_utils.tokenizer import Tokenizer

_READ_AT_ONCE = 2**22
_SAMPLE_TOKENS = 40


@dataclass(repr=False)
class Inspection:
    name: str
    dtype: str
    documents: int
    sequences: int
    tokens: int
    shortest: int
    median: float
    longest: int
    highest_id: int
    end_of_document_ids: int | None  # known only with a tokenizer
    samples: dict[int, str | list[int]]  # the start of some documents, by number

    def __repr__(self) -> str:
        lines = [
            f"{self.name}: the .bin and the .idx agree.",
            f"{self.documents:,} documents, {self.sequences:,} sequences, "
            f"{self.tokens:,} tokens as {self.dtype}.",
            f"Tokens in a sequence: {self.shortest:,} at least, "
            f"{self.median:,.0f} in the median, {self.longest:,} at most.",
            f"Highest id: {self.highest_id:,}.",
        ]
        if self.end_of_document_ids is None:
            lines.append(
                "A dataset does not record its tokenizer. Name it to see the samples as text."
            )
        else:
            lines.append(f"End-of-document ids: {self.end_of_document_ids:,}.")
        return "\n".join(
            lines + [f"Document {number:,}: {start!r}" for number, start in self.samples.items()]
        )


def inspect(
    prefix: StrPath, tokenizer: Tokenizer | StrPath | None = None, samples: int = 3
) -> Inspection:
    """Statistics and evenly spaced samples. A damaged dataset raises an error that says how."""
    if samples < 0:
        raise InputError("The number of samples cannot be negative.")
    if tokenizer is not None:
        tokenizer = Tokenizer.load(tokenizer)
    dataset = IndexedDataset(prefix)
    dataset.check_index()

    end_id = tokenizer.ids.get(tokenizer.end_of_document or "", -1) if tokenizer else -1
    lowest = highest = ends = 0
    with open(f"{dataset.prefix}.bin", "rb") as file:  # unlike the map, this leaves memory flat
        while len(ids := np.fromfile(file, dataset.dtype, _READ_AT_ONCE)):
            lowest, highest = min(lowest, int(ids.min())), max(highest, int(ids.max()))
            ends += int(np.count_nonzero(ids == end_id)) if tokenizer else 0
    if lowest < 0:
        raise InputError(
            f"{dataset.prefix} is damaged: it holds the id {lowest}. Run preprocess again."
        )
    if tokenizer and highest >= len(tokenizer):
        raise InputError(
            f"{dataset.prefix} holds the id {highest:,}, and this tokenizer has only "
            f"{len(tokenizer):,} entries. Name the tokenizer that the dataset was made with."
        )
    if tokenizer:
        warn_of_another_tokenizer(dataset, tokenizer)

    numbers = np.linspace(0, dataset.document_count - 1, min(samples, dataset.document_count))
    starts = {
        n: dataset.document(n)[:_SAMPLE_TOKENS].astype(int).tolist() for n in map(int, numbers)
    }
    lengths = dataset.sequence_lengths
    return Inspection(
        name=dataset.prefix.name,
        dtype=dataset.dtype.name,
        documents=dataset.document_count,
        sequences=len(dataset),
        tokens=len(dataset.tokens),
        shortest=int(lengths.min()),
        median=float(np.median(lengths)),
        longest=int(lengths.max()),
        highest_id=highest,
        end_of_document_ids=ends if tokenizer else None,
        samples={n: _text(ids, tokenizer) if tokenizer else ids for n, ids in starts.items()},
    )


def _text(ids: list[int], tokenizer: Tokenizer) -> str:
    text = tokenizer.decode(ids)
    return text.rstrip("\ufffd") + "…" if len(ids) == _SAMPLE_TOKENS else text

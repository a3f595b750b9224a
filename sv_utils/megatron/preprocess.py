"""Documents → a Megatron dataset, in flat memory."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sv_utils.corpus.read import Corpus, Inputs, read
from sv_utils.corpus.source import Records, Tally
from sv_utils.errors import InputError
from sv_utils.files import StrPath
from sv_utils.kernels import Array, Spans
from sv_utils.kernels.cache import Encode
from sv_utils.megatron.indexed import staged_datasets
from sv_utils.megatron.layout import Writer, dtype_for, writing
from sv_utils.shards import Cluster, Executor, runner_for
from sv_utils.tokenizer import Tokenizer

Transform = Callable[[str], str | None]


@dataclass(repr=False)
class Written:
    """One .bin/.idx pair. `prefix` is the name that Megatron's --data-path takes."""

    prefix: Path
    dtype: str
    documents: int = 0
    sequences: int = 0
    tokens: int = 0
    special_strings: int = 0
    tally: Tally = field(default_factory=Tally)

    def __repr__(self) -> str:
        lines = [str(self.tally)]
        if dropped := self.tally.documents - self.documents:
            lines.append(f"Documents that your function dropped: {dropped:,}.")
        if self.special_strings:
            lines.append(f"Special-token strings inside documents: {self.special_strings:,}.")
        lines.append(
            f"Wrote {self.prefix.name}.bin and .idx: {self.documents:,} documents, "
            f"{self.sequences:,} sequences, {self.tokens:,} tokens as {self.dtype}."
        )
        return "\n".join(lines)


@dataclass(repr=False)
class Preprocessed:
    datasets: dict[str, Written]  # one for each JSON key

    @property
    def prefix(self) -> Path:
        """The first key's dataset, which is usually the only one."""
        return next(iter(self.datasets.values())).prefix

    def __repr__(self) -> str:
        return "\n".join(map(repr, self.datasets.values()))


def preprocess(
    inputs: Inputs,
    output_prefix: StrPath,
    tokenizer: Tokenizer | StrPath,
    *,
    append_eod: bool = False,
    json_keys: Sequence[str] = (),
    split_sentences: bool = False,
    lang: str = "english",
    transform: Transform | None = None,
    allow_special: bool = False,
    template: bool = True,
    workers: int | None = None,
    executor: Executor | Cluster | None = None,
    progress: bool = True,
    **reading: Any,
) -> Preprocessed:
    """Write `{output_prefix}_{key}_document.bin` and `.idx`, as Megatron's preprocess_data.py does.

    `transform` is called on each document, in order; it returns the text to encode, or None to
    leave the document out. `template` adds the tokens that a pretrained tokenizer puts around each
    sequence, such as Llama's start token. `executor` encodes on a cluster. `reading` takes the
    options of `sv_utils.read`.
    """
    corpus = read(inputs, **reading)
    keys = list(dict.fromkeys([json_keys] if isinstance(json_keys, str) else json_keys))
    keys = keys or [corpus.options.column]
    if len(keys) > 1 and (
        not corpus.sources or any(s.format in ("text", "xml") for s in corpus.sources)
    ):
        raise InputError("Several keys need JSONL or a table, and this input is plain text.")
    if transform and executor is not None:
        raise InputError(
            "transform= sees every document in order, which shards cannot promise. Apply your "
            "function first and save the result, or leave out the executor."
        )
    prefixes = _prefixes(output_prefix, keys, "sentence" if split_sentences else "document")
    encoding = Encoding(
        Tokenizer.load(tokenizer),
        append_eod, lang if split_sentences else None, transform, allow_special, template,
    )  # fmt: skip
    datasets, dtype = {}, dtype_for(len(encoding.tokenizer))
    with (
        staged_datasets(prefixes, corpus.paths) as scratch,
        runner_for(executor, prefixes[0], workers, progress) as runner,
    ):
        for key, prefix in zip(keys, prefixes, strict=True):
            column = corpus if key == corpus.options.column else read(corpus, column=key)
            with writing(scratch / prefix.name, dtype) as writer:
                special_strings = runner.write(encoding.write, column, writer)
            column.require_documents()
            if not writer.documents:
                raise InputError("Your function left no document, so there is nothing to write.")
            sizes = writer.documents, writer.sequences, writer.tokens
            datasets[key] = Written(prefix, dtype.name, *sizes, special_strings, column.tally)
        if len(keys) > 1 and any(each.tally.empty + each.tally.bad for each in datasets.values()):
            _require_aligned(corpus, keys)
    return Preprocessed(datasets)


def _require_aligned(corpus: Corpus, keys: list[str]) -> None:
    """Document `i` of each dataset must come from the same record."""

    def places(key: str) -> Iterator[tuple[int, int]]:
        column = read(corpus, column=key)
        order = {id(source): number for number, source in enumerate(column.sources)}
        for block in column.map(lambda block: block, workers=1):
            yield from ((order[id(block.source)], n) for n in np.unique(block.numbers).tolist())

    for row in zip_longest(*map(places, keys), fillvalue=(len(corpus.sources), 0)):
        if (first := min(row)) != max(row):
            raise InputError(
                f"{corpus.sources[first[0]].where(first[1])}: there is text under "
                f"{keys[row.index(first)]!r} but not under {keys[row.index(max(row))]!r}, so the "
                "datasets would not line up. Mend the record, or preprocess each key by itself."
            )


def _prefixes(output_prefix: StrPath, keys: list[str], level: str) -> list[Path]:
    if os.fspath(output_prefix).endswith(("/", "\\")) or not os.fspath(output_prefix):
        raise InputError("The output prefix needs a name at its end, as in data/corpus.")
    if any("/" in key or "\\" in key for key in keys):
        raise InputError(
            "The key becomes part of a file name, so it cannot hold a slash. Rename it."
        )
    return [Path(f"{os.fspath(output_prefix)}_{key}_{level}").expanduser() for key in keys]


class _Block(NamedTuple):
    ids: Array
    lengths: Array
    document_ends: Array
    special_strings: int


@dataclass
class Encoding:
    """Everything that decides which ids a document becomes."""

    tokenizer: Tokenizer
    append_eod: bool
    sentence_language: str | None
    transform: Transform | None
    allow_special: bool
    template: bool

    def __post_init__(self) -> None:
        if self.append_eod and self.tokenizer.end_of_document is None:
            raise InputError(
                "--append-eod needs an <|endoftext|> or eos_token, and this tokenizer has neither."
            )
        if self.sentence_language is not None:
            self.sentences("")  # an unknown language is refused before the long work

    def write(
        self, corpus: Corpus, writer: Writer, workers: int | None, progress: bool = False
    ) -> int:
        """Returns how many special strings stood inside the documents."""
        encoder = self.tokenizer.block_encoder(self.allow_special)
        around = self.tokenizer.template() if self.template else ([], [])
        encode = partial(self.encode, encoder=encoder, around=around, dtype=writer.dtype)
        workers = 1 if self.transform else workers  # the user's function may count on order
        special_strings = 0
        for block in filter(None, corpus.map(encode, workers, "Encoding" if progress else None)):
            writer.add(block.ids, block.lengths, block.document_ends)
            special_strings += block.special_strings
        return special_strings

    def encode(
        self,
        records: Records,
        encoder: Encode,
        around: tuple[list[int], list[int]],
        dtype: Any,
    ) -> _Block | None:
        texts, numbers = self.sequences(records)
        if not len(texts):
            return None
        ids, bounds = encoder(texts)
        ids, lengths = ids.astype(dtype, copy=False), np.diff(bounds)
        everywhere = np.arange(len(lengths))
        last_of_document = np.flatnonzero(np.diff(numbers, append=-1))
        for id in reversed(around[0]):
            ids, lengths = np.insert(ids, np.cumsum(lengths) - lengths, id), lengths + 1
        endings = [(id, everywhere) for id in around[1]]
        if self.append_eod:
            endings.append(
                (self.tokenizer.ids[str(self.tokenizer.end_of_document)], last_of_document)
            )
        for id, sequences in endings:
            ids = np.insert(ids, np.cumsum(lengths)[sequences], id)
            lengths[sequences] += 1
        return _Block(
            ids, lengths, last_of_document + 1, self.tokenizer.count_special_strings(texts)
        )

    def sequences(self, records: Records) -> tuple[Spans, Array]:
        """The texts to encode, and the document of each."""
        if not self.transform and not self.sentence_language:
            return records.texts, records.numbers
        texts, numbers = [], []
        for number, text in zip(records.numbers.tolist(), records.texts.strings(), strict=True):
            result = self.transform(text) if self.transform else text
            if not isinstance(result, str | None):
                raise InputError(
                    f"{records.source.where(number)}: your function returned a "
                    f"{type(result).__name__}. Return a string, or None to drop the document."
                )
            if result:
                parts = self.sentences(result) if self.sentence_language else [result]
                texts += parts
                numbers += [number] * len(parts)
        return Spans.of_strings(texts), np.array(numbers)

    def sentences(self, text: str) -> list[str]:
        from sv_utils.corpus.sentences import split_sentences

        return split_sentences(text, str(self.sentence_language))

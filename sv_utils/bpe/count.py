"""Documents → word counts.

Splitting every document with the pattern would be slow, and text repeats itself. So each thread
first counts runs, the stretches between spaces, and only the distinct runs are split into words.
"""

import re
import threading
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from sv_utils.corpus.read import Corpus
from sv_utils.corpus.source import Records
from sv_utils.parallel import ordered_map, worker_count
from sv_utils.spans import Array, Spans
from sv_utils.spans.cut import cut_runs, cut_words
from sv_utils.spans.runs import RunCounter
from sv_utils.spans.table import SpanTable
from sv_utils.tokenizer import Tokenizer
from sv_utils.tokenizer.patterns import character_classes

if TYPE_CHECKING:
    from sv_utils.shards.jobs import Jobs

_RUNS_SPLIT_AT_ONCE = 2**15


class WordCounts(NamedTuple):
    words: Spans  # distinct, in no fixed order
    counts: Array
    special_strings: int  # how often a special token's text stood in a document


class Splitter(Protocol):
    """How text becomes words. A cluster's workers get a pickled copy."""

    by_runs: bool  # whether cutting before a space that follows a word is always safe
    classes: Array  # from `character_classes`, to find those spaces

    def split(self, texts: Spans) -> tuple[Spans, Array]:
        """The words, and for each the number of the text that it came from."""

    def count_special_strings(self, data: bytes) -> int: ...


def count_words(
    corpus: Corpus,
    base: Tokenizer | Splitter,
    allow_special: bool = False,
    workers: int | None = None,
    progress: bool = False,
    jobs: Jobs | None = None,
) -> WordCounts:
    """Count the words of a corpus, as `base` splits it: here, or in `jobs` on a cluster."""
    splitter = _TokenizerSplitter(base, allow_special) if isinstance(base, Tokenizer) else base
    if jobs:
        from sv_utils.shards.counts import count_in_shards

        count = partial(count_words, base=splitter)
        return WordCounts(*count_in_shards(jobs, count, corpus, workers, progress))
    words, words_lock = SpanTable(2**18), threading.Lock()
    counters: dict[int, RunCounter] = {}  # one for each thread

    def count_runs(records: Records) -> int:
        if (counter := counters.get(threading.get_ident())) is None:
            counter = counters[threading.get_ident()] = RunCounter(split_runs)
        texts = records.texts
        counter.add(cut_runs(texts, splitter.classes)[0] if splitter.by_runs else texts)
        return splitter.count_special_strings(texts.data)

    def split_runs(runs: Spans, counts: Array) -> None:
        for at in range(0, len(runs), _RUNS_SPLIT_AT_ONCE):
            found, owners = splitter.split(runs[at : at + _RUNS_SPLIT_AT_ONCE])
            weights = counts[at:][owners]
            with words_lock:
                words.add(found, weights)

    special_strings = sum(corpus.map(count_runs, workers, "Counting" if progress else None))
    list(ordered_map(RunCounter.flush, counters.values(), worker_count(workers)))
    return WordCounts(words.texts(), words.counts, special_strings)


class _TokenizerSplitter:
    def __init__(self, base: Tokenizer, allow_special: bool) -> None:
        self.base = base
        self.by_runs = base.cuts_at_spaces(allow_special)
        self.whole = _added_token_pattern(base, allow_special)
        self.pattern = None if base.normalizer else base.pattern
        self.classes = character_classes(self.pattern or "gpt2")

    def split(self, texts: Spans) -> tuple[Spans, Array]:
        owners = np.arange(len(texts))
        if self.whole and self.whole.search(texts.data, texts.starts[0], texts.ends[-1]):
            texts, owners = _flatten([self.whole.split(text) for text in texts])
        if self.pattern:
            words, pieces = cut_words(texts, self.classes)
        else:
            split = (self.base.words(text) for text in texts.strings())
            words, pieces = _flatten(
                [[w.encode(errors="surrogateescape") for w in each] for each in split]
            )
        return words, owners[pieces]

    def count_special_strings(self, data: bytes) -> int:
        return self.base.count_special_strings(data)


def _flatten(groups: list[list[bytes]]) -> tuple[Spans, Array]:
    owners = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
    return Spans.of([piece for group in groups for piece in group]), owners


def _added_token_pattern(base: Tokenizer, allow_special: bool) -> re.Pattern[bytes] | None:
    """The encoder takes these out of the text before it splits, so they earn no merges."""
    tokens = sorted(base.matched_whole(allow_special), key=lambda token: -len(token["content"]))
    choices = [
        r"\s*" * token["lstrip"] + re.escape(token["content"]) + r"\s*" * token["rstrip"]
        for token in tokens
    ]
    return re.compile("|".join(choices).encode()) if choices else None

"""Word counts on a cluster: each job counts a shard, and more jobs add the counts up in a tree."""

from collections.abc import Callable
from functools import partial
from itertools import batched
from pathlib import Path

import numpy as np

from sv_utils.corpus.read import Corpus
from sv_utils.shards.jobs import Jobs
from sv_utils.shards.worker import Summary
from sv_utils.spans import Array, Spans
from sv_utils.spans.table import SpanTable

FAN_IN = 16  # how many tables one job adds up

Counted = tuple[Spans, Array, int]  # words, their counts, and the number of special strings


def count_in_shards(
    jobs: Jobs, count: Callable[..., Counted], corpus: Corpus, workers: int | None, progress: bool
) -> Counted:
    """What `count(corpus, workers=workers)` gives on one machine."""
    label = "Counting" if progress else None
    total, tables, special_strings = SpanTable(2**18), [], 0
    results = jobs.over_corpus(partial(_count, count), corpus, workers, label)
    for number, (table, summary) in enumerate(results):
        special_strings += summary["special_strings"]
        if number < FAN_IN:  # we are only waiting, and with few shards this saves the tree
            _add(total, table)
        else:
            tables.append(table)
    while len(tables) > FAN_IN:
        groups = list(batched(tables, FAN_IN, strict=False))
        sums = jobs.run(_add_group, groups, "sum", 1, "Adding" if progress else None)
        tables = [table for table, _ in sums]
    for table in tables:
        _add(total, table)
    return total.texts(), total.counts, special_strings


def _count(count: Callable[..., Counted], shard: Corpus, folder: Path, threads: int) -> Summary:
    words, counts, special_strings = count(shard, workers=threads)
    _save(folder, words, counts)
    return {"special_strings": special_strings}


def _add_group(tables: tuple[Path, ...], folder: Path, threads: int) -> Summary:
    total = SpanTable(2**18)
    for table in tables:
        _add(total, table)
    _save(folder, total.texts(), total.counts)
    return {}


def _save(folder: Path, words: Spans, counts: Array) -> None:
    (folder / "words").write_bytes(words.data)
    np.savez(folder / "counts.npz", starts=words.starts, ends=words.ends, counts=counts)


def _add(total: SpanTable, table: Path) -> None:
    with np.load(table / "counts.npz") as saved:
        words = Spans((table / "words").read_bytes(), saved["starts"], saved["ends"])
        total.add(words, saved["counts"])

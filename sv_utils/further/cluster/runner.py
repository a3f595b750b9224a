"""A `Runner` whose jobs each do one shard. Word counts are added up, and datasets joined."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np

from sv_utils.bpe.count import WordCounts
from sv_utils.corpus.read import Corpus
from sv_utils.files import StrPath
from sv_utils.further.cluster.jobs import Jobs, running
from sv_utils.further.cluster.worker import Summary
from sv_utils.kernels import Spans
from sv_utils.kernels.table import SpanTable
from sv_utils.megatron.layout import Writer, writing
from sv_utils.shards import Cluster, Work

FAN_IN = 16  # how many tables one job adds up


@contextmanager
def on_cluster(
    cluster: Cluster, output: StrPath | None, workers: int | None, progress: bool
) -> Iterator[InShards]:
    with running(cluster, output) as jobs:
        yield InShards(jobs, workers, progress)


@dataclass
class InShards:
    jobs: Jobs
    workers: int | None
    progress: bool

    def count(self, work: Work, corpus: Corpus) -> WordCounts:
        """Many tables are added up in a tree, by more jobs."""
        total, tables, special_strings = SpanTable(2**18), [], 0
        results = self._over(partial(_count, work), corpus, "Counting")
        for number, (table, summary) in enumerate(results):
            special_strings += summary["special_strings"]
            if number < FAN_IN:  # we are only waiting, and with few shards this saves the tree
                _add(total, table)
            else:
                tables.append(table)
        while len(tables) > FAN_IN:
            groups = list(batched(tables, FAN_IN, strict=False))
            sums = self.jobs.run(_add_group, groups, "sum", 1, "Adding" if self.progress else None)
            tables = [table for table, _ in sums]
        for table in tables:
            _add(total, table)
        return WordCounts(total.texts(), total.counts, special_strings)

    def write(self, work: Work, corpus: Corpus, writer: Writer) -> int:
        special_strings = 0
        for folder, summary in self._over(partial(_write, work, writer.dtype), corpus, "Encoding"):
            writer.append(folder / "shard")
            special_strings += summary["special_strings"]
        return special_strings

    def _over(self, task: Any, corpus: Corpus, label: str) -> Iterator[tuple[Path, Summary]]:
        return self.jobs.over_corpus(task, corpus, self.workers, label if self.progress else None)


def _write(work: Work, dtype: Any, shard: Corpus, folder: Path, threads: int) -> Summary:
    with writing(folder / "shard", dtype) as writer:
        return {"special_strings": work(shard, writer, workers=threads)}


def _count(work: Work, shard: Corpus, folder: Path, threads: int) -> Summary:
    words, counts, special_strings = work(shard, workers=threads)
    _save(folder, words, counts)
    return {"special_strings": special_strings}


def _add_group(tables: tuple[Path, ...], folder: Path, threads: int) -> Summary:
    total = SpanTable(2**18)
    for table in tables:
        _add(total, table)
    _save(folder, total.texts(), total.counts)
    return {}


def _save(folder: Path, words: Spans, counts: Any) -> None:
    (folder / "words").write_bytes(words.data)
    np.savez(folder / "counts.npz", starts=words.starts, ends=words.ends, counts=counts)


def _add(total: SpanTable, table: Path) -> None:
    with np.load(table / "counts.npz") as saved:
        words = Spans((table / "words").read_bytes(), saved["starts"], saved["ends"])
        total.add(words, saved["counts"])

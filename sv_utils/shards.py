"""Where the work on a corpus is done: here, or in shards through an executor."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Protocol

from sv_utils.errors import InputError, require_count
from sv_utils.files import StrPath

Work = Callable[..., Any]  # takes a corpus, and `workers` and `progress` by name

MAX_SHARDS = 100_000


class Executor(Protocol):
    def submit(self, job: Any, /) -> Any:
        """Start `job()`. Returns something with `done`, `result` and `cancel`."""


@dataclass(frozen=True)
class Cluster:
    """An executor with settings. Pass it as `executor=` when the defaults do not suit."""

    executor: Executor
    shards: int | None = None  # by default one for each 256 MB, up to 1,000
    folder: StrPath | None = None  # where finished shards wait; by default beside the output

    def __post_init__(self) -> None:
        if not hasattr(self.executor, "submit"):
            raise InputError(
                f"A {type(self.executor).__name__} is not an executor: it has no submit. "
                "Give a Dask client, or Dask(...) or Slurm(...) from sv_utils.further.cluster."
            )
        if self.shards is not None:
            require_count("The number of shards", self.shards, MAX_SHARDS)


class JobFailed(InputError):
    """A job did not finish. The message says which, why, where its log is and what to try."""


@dataclass
class Runner:
    """Does the work on the whole corpus. A cluster's has the same methods, and goes by shards."""

    workers: int | None = None
    progress: bool = False

    def count(self, work: Work, corpus: Any) -> Any:
        """The word counts that `work` finds."""
        return work(corpus, workers=self.workers, progress=self.progress)

    def write(self, work: Work, corpus: Any, writer: Any) -> int:
        """Let `work` add the ids to `writer`. Returns the special strings that it saw."""
        return work(corpus, writer, workers=self.workers, progress=self.progress)


def runner_for(
    executor: Executor | Cluster | None, output: StrPath | None, workers: int | None, progress: bool
) -> AbstractContextManager[Runner]:
    """Finished shards stay on disk, beside `output`, until the block ends well."""
    if executor is None:
        return nullcontext(Runner(workers, progress))
    cluster = executor if isinstance(executor, Cluster) else Cluster(executor)
    optional = import_module("sv_utils.further.cluster.runner")  # the core runs without it
    return optional.on_cluster(cluster, output, workers, progress)

"""Work on a corpus in shards, through anything that has the `submit` of `concurrent.futures`.

plan.py cuts the shards, jobs.py hands them out, and worker.py runs one. None of them is imported
until an executor is given.
"""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

from sv_utils.errors import InputError, require_count
from sv_utils.files import StrPath

if TYPE_CHECKING:
    from sv_utils.shards.jobs import Jobs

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


def jobs_on(
    executor: Executor | Cluster | None, output: StrPath | None
) -> AbstractContextManager[Jobs | None]:
    """Gives None without an executor. Finished shards stay on disk until the block ends well."""
    if executor is None:
        return nullcontext()
    from sv_utils.shards.jobs import running

    return running(executor if isinstance(executor, Cluster) else Cluster(executor), output)

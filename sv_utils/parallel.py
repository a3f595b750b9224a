"""Run a function over a stream in threads. The kernels release the GIL, so threads are enough."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from sv_utils.errors import InputError

MOST_DEFAULT_WORKERS = 8  # one thread reads the input, and it cannot feed more


def worker_count(workers: int | None) -> int:
    """The number asked for, or else SV_UTILS_WORKERS, or else the cores that we may use."""
    cores = os.process_cpu_count() or 1
    default = os.environ.get("SV_UTILS_WORKERS") or min(cores, MOST_DEFAULT_WORKERS)
    chosen = str(default if workers is None else workers)
    if not chosen.isdecimal() or int(chosen) < 1:
        raise InputError(f"The number of workers must be 1 or more, not {chosen}.")
    return min(int(chosen), 4 * cores)  # each has its own tables, and more cannot help


def ordered_map[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], workers: int
) -> Iterator[Result]:
    """Like `map`, in threads, and only a few items ahead so that memory stays flat."""
    if workers == 1:
        yield from map(function, items)
        return
    pending: deque[Future[Result]] = deque()
    pool = ThreadPoolExecutor(workers)
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)

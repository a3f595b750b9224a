"""Count runs, the stretches between spaces, so that slow work is done once for each."""

from collections.abc import Callable

from sv_utils.kernels import Array, Spans
from sv_utils.kernels.table import SpanTable

# Past either of these the counter is emptied. So memory stays flat even in Japanese, where a run
# is a whole sentence and never comes back.
_MOST_RUNS, _MOST_RUN_BYTES = 2**20, 15 * 2**20


class RunCounter:
    """Hands the distinct runs and their counts to `use` when it is full, or flushed."""

    def __init__(self, use: Callable[[Spans, Array], None]) -> None:
        self._table, self._use = SpanTable(_MOST_RUNS), use

    def add(self, runs: Spans) -> None:
        if len(self._table) + len(runs) > _MOST_RUNS or self._table.stored_bytes > _MOST_RUN_BYTES:
            self.flush()
        self._table.add(runs)

    def flush(self) -> None:
        self._use(self._table.texts(), self._table.counts)
        self._table.clear()

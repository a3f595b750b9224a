"""Cut each text's ids into rows of one length. The same code plans the rows for CPU and GPU."""

from typing import Any, NamedTuple

from sv_utils.errors import InputError, require_count
from sv_utils.further.wordpiece.model import WordPiece

MAX_LENGTH = 2**20


class Windows(NamedTuple):
    """NumPy arrays from the CPU, CuPy arrays from the GPU. All are int32."""

    ids: Any  # rows × max_length
    attention_mask: Any  # 1 for a token, 0 for padding
    metadata: Any  # rows × 3: the text's number, and the first and last column that the row owns


class Layout:
    """Where a row keeps what: `margin` columns for [CLS], `room` for tokens, [SEP] and padding."""

    def __init__(
        self, model: WordPiece, max_length: int, step: int | None, truncate: bool, framed: bool
    ) -> None:
        require_count("The maximum length", max_length, MAX_LENGTH)
        names = ["[CLS]", "[SEP]"] if framed else []
        if any(name not in model.ids for name in names):
            raise InputError("This vocabulary has no [CLS] and [SEP] to put around a row.")
        if (room := max_length - len(names)) < 1:
            raise InputError(f"A row of {max_length} has no room between [CLS] and [SEP].")
        step = max(1, room * 3 // 4) if step is None else step
        require_count("The step from one row to the next", step, room)  # more would skip tokens
        self.length, self.room, self.step = int(max_length), int(room), int(step)
        self.truncate, self.padding = truncate, model.ids.get("[PAD]", 0)
        self.frame, self.margin = [model.ids[name] for name in names], len(names) // 2

    def plan(self, lengths: Any, xp: Any) -> tuple[Any, Any, Any]:
        """For each row: where in the ids it starts, how many it holds, and its metadata.

        `lengths` counts each text's ids, which lie end to end. `xp` is NumPy or CuPy.
        """
        kept = xp.minimum(lengths, self.room) if self.truncate else lengths
        row_counts = 1 + (xp.maximum(kept - self.room, 0) + self.step - 1) // self.step
        row_ends = xp.cumsum(row_counts)
        rows = xp.arange(int(row_ends[-1]))
        texts = xp.searchsorted(row_ends, rows, side="right")
        skipped = (rows - (row_ends - row_counts)[texts]) * self.step
        held = xp.minimum(kept[texts] - skipped, self.room)

        # Two rows share their overlap half and half, so each token gets the more context.
        half = (self.room - self.step) // 2
        first = xp.where(skipped > 0, half, 0) + self.margin
        last = xp.where(rows + 1 < row_ends[texts], self.step + half, held) - 1 + self.margin
        # An empty text gets a row that owns columns 1 to 0: none, and no index is negative.
        first, last = xp.where(held > 0, first, 1), xp.maximum(last, 0)
        starts = (xp.cumsum(lengths) - lengths)[texts] + skipped
        return starts, held, xp.stack([texts, first, last], axis=1).astype(xp.int32)

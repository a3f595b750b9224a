"""A column of strings, or files → rows for a model, a batch at a time."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import islice
from operator import length_hint
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sv_utils.corpus.read import Inputs, read
from sv_utils.corpus.source import MAX_DOCUMENT_BYTES
from sv_utils.errors import InputError, require_count
from sv_utils.files import StrPath, staged
from sv_utils.further.wordpiece.device import array_library, on_device
from sv_utils.further.wordpiece.model import WordPiece, report_unknown
from sv_utils.further.wordpiece.rules import UNKNOWN
from sv_utils.further.wordpiece.windows import Layout, Windows
from sv_utils.kernels import PADDING, Array, Spans
from sv_utils.parallel import ordered_map, worker_count

BATCH_BYTES = {"cpu": 2**21, "cuda": 2**25}
_CHARACTERS_AT_ONCE = 2**24  # taken from an iterator, which may never end
_STRINGS_AT_ONCE = 256


def tokenize(
    texts: Iterable[str | None], model: WordPiece, *, device: str = "cpu", **options: Any
) -> Windows:
    """All the rows for a list, a pandas or Arrow column, or any iterable of strings.

    It takes the options of `batches`.
    """
    parts = list(batches(texts, model, device=device, **options))
    if not parts:
        raise InputError("There are no texts to tokenize.")
    join = array_library(device).concatenate
    return parts[0] if len(parts) == 1 else Windows(*map(join, zip(*parts, strict=True)))


def batches(
    texts: Iterable[str | None],
    model: WordPiece,
    *,
    max_length: int = 64,
    step: int | None = None,
    truncate: bool = False,
    special_tokens: bool = False,
    device: str = "cpu",
    batch_bytes: int | None = None,
    workers: int | None = None,
) -> Iterator[Windows]:
    """The rows for about `batch_bytes` of text at a time, so the input may be larger than memory.

    A long text gets several rows, each `step` tokens after the last (by default 3/4 of a row), or
    with `truncate` just the first. `special_tokens` puts [CLS] and [SEP] around each row's tokens.
    A missing value is an empty text, so that the texts keep their numbers.
    """
    is_column = isinstance(texts, Iterable) and not isinstance(texts, str | bytes | dict)
    if not is_column or hasattr(texts, "columns"):
        raise InputError(
            f"A {type(texts).__name__} is not a column of strings. Give a list, such as [text], "
            "or one column of a table, such as table['text']."
        )
    if not isinstance(model, WordPiece):
        raise InputError("The model must come from wordpiece.train or WordPiece.load.")
    layout = Layout(model, max_length, step, truncate, special_tokens)
    threads = worker_count(workers) if device == "cpu" else 1
    to_windows = on_device(device, model, layout)
    size = BATCH_BYTES[device] if batch_bytes is None else batch_bytes
    require_count("batch_bytes", size, MAX_DOCUMENT_BYTES)

    def work(batch: tuple[int, Spans]) -> Windows:
        windows = to_windows(batch[1])
        windows.metadata[:, 0] += batch[0]
        return windows

    parts = ordered_map(work, _numbered_batches(texts, layout, size), threads)
    return _reporting(parts, model.ids[UNKNOWN])


def _reporting(parts: Iterable[Windows], unknown_id: int) -> Iterator[Windows]:
    """Pass the batches on, and at the end say how much was lost. An overlap counts once."""
    unknown = tokens = 0
    for windows in parts:
        first, last = windows.metadata[:, 1], windows.metadata[:, 2]
        rows, columns = divmod(
            (windows.ids == unknown_id).ravel().nonzero()[0], windows.ids.shape[1]
        )
        unknown += int(((first[rows] <= columns) & (columns <= last[rows])).sum())
        tokens += int((last - first + 1).sum())
        yield windows
    report_unknown(unknown, tokens)


def tokenize_files(
    inputs: Inputs, model: WordPiece, out: StrPath, *, progress: bool = True, **options: Any
) -> int:
    """Write the three arrays as .npy files, and return the number of rows.

    The reader skips empty documents, so `records.npy` says which line or row each text came from.
    """
    corpus = read(inputs)
    names = ["records", "metadata", "attention_mask", "ids"]
    with staged(out, [f"{n}.npy" for n in names], corpus.paths) as scratch, ExitStack() as stack:
        files = {n: _Npy(stack.enter_context(open(scratch / f"{n}.npy", "wb"))) for n in names}

        def texts() -> Iterator[str]:
            for block in corpus.map(lambda block: block, 1, "Tokenizing" if progress else None):
                files["records"].append(block.numbers.astype(np.int64))
                yield from block.texts.strings()

        for windows in batches(texts(), model, **options):
            for name, array in windows._asdict().items():
                files[name].append(array if isinstance(array, np.ndarray) else array.get())
        corpus.require_documents()
    return files["ids"].rows


class _Npy:
    """A .npy file that grows. NumPy leaves room in the header for the number of rows to grow."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file, self.rows = file, 0

    def append(self, array: Array) -> None:
        self.rows += len(array)
        header = np.lib.format.header_data_from_array_1_0(array := np.ascontiguousarray(array))
        self.file.seek(0)
        shape = (self.rows, *array.shape[1:])
        np.lib.format.write_array_header_1_0(self.file, header | {"shape": shape})
        self.file.seek(0, 2)
        self.file.write(array.data)


def _numbered_batches(texts: Any, layout: Layout, size: int) -> Iterator[tuple[int, Spans]]:
    """Each batch with the number of its first text. Arrow moves the bytes with no Python loop."""
    number = 0
    for column in _columns(texts):
        lengths = np.asarray(pc.binary_length(column))
        if lengths.max(initial=0) > MAX_DOCUMENT_BYTES:
            raise InputError(
                f"Text number {number + int(lengths.argmax())} is longer than "
                f"{MAX_DOCUMENT_BYTES >> 20} MB, which is the limit. Cut it into parts."
            )
        # Overlap and padding take memory too, so they count towards the size.
        copies = 1 if layout.truncate else layout.length / layout.step
        totals, start = np.cumsum(lengths * copies + layout.length), 0
        while start < len(column):
            limit = size + (totals[start - 1] if start else 0)
            stop = max(start + 1, int(np.searchsorted(totals, limit, "right")))
            yield number + start, _as_spans(column[start:stop], lengths[start:stop])
            start = stop
        number += len(column)


def _as_spans(column: Any, lengths: Array) -> Spans:
    nothing, newline = (pa.scalar(text, pa.large_string()) for text in ("", "\n"))
    ends = np.cumsum(lengths + 1, dtype=np.int32) - 1
    data = pc.binary_join_element_wise(column, nothing, newline).buffers()[2][: int(ends[-1]) + 1]
    return Spans(b"".join([data, PADDING]), ends - lengths.astype(np.int32), ends)


def _columns(texts: Any) -> Iterator[Any]:
    """The texts as Arrow arrays. A pandas column of strings already is one."""
    for part in [texts] if hasattr(texts, "dtype") or hasattr(texts, "type") else _lists(texts):
        try:
            whole = part if hasattr(part, "type") else pa.array(part, from_pandas=True)
            for column in getattr(whole, "chunks", [whole]):
                if column.null_count < len(column) and "string" not in str(column.type):
                    raise TypeError(f"it holds {column.type}")
                yield column.cast(pa.large_string()).fill_null("")
        except (pa.ArrowException, TypeError, UnicodeEncodeError) as error:
            raise InputError(
                f"The column must hold strings of whole characters: {error}"
            ) from error


def _lists(texts: Iterable[Any]) -> Iterator[list[Any]]:
    stream, taken, size = iter(texts), list[Any](), 0
    while more := list(islice(stream, _STRINGS_AT_ONCE)):
        taken += more
        size += sum(map(length_hint, more)) + 16 * len(more)  # the hint of None is 0
        if size >= _CHARACTERS_AT_ONCE:
            yield taken
            taken, size = [], 0
    yield taken

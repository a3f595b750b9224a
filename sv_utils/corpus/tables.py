"""CSV, TSV and Parquet: a document in each row of one named column."""

import csv
import shutil
import tempfile
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import chain, islice

from sv_utils.corpus.clean import encoding_fault
from sv_utils.corpus.source import MAX_DOCUMENT_BYTES, Records, Source, Tally
from sv_utils.corpus.text import gather, line_blocks
from sv_utils.errors import InputError

_LINES_SEARCHED_FOR_HEADER = 20  # spreadsheets often have a title or notes above it
_NO_DELIMITER = "\x1f"


def read_csv(source: Source, tally: Tally) -> Iterator[Records]:
    return gather(source, _cells(source, tally))


def _cells(source: Source, tally: Tally) -> Iterator[tuple[int, bytes]]:
    lines = (
        line.decode(errors="surrogateescape") + "\n"
        for block in line_blocks(source, tally)
        for line in block.texts
    )
    top = list(islice(lines, _LINES_SEARCHED_FOR_HEADER))
    if not top:
        return
    csv.field_size_limit(MAX_DOCUMENT_BYTES)
    above, delimiter, header, column = _find_header(source, top)
    width = len(header) - (not header[-1])  # a separator may end every line
    widest = 0
    rows = csv.reader(
        chain(top[above:], lines),
        delimiter=delimiter,
        quoting=csv.QUOTE_NONE if source.format == "raw-tsv" else csv.QUOTE_MINIMAL,
        skipinitialspace=all(name.startswith(" ") for name in header[1:]) and len(header) > 1,
        strict=True,
    )
    while True:
        number = above + rows.line_num + 1
        try:
            row = next(rows)
        except StopIteration:
            return
        except csv.Error as error:
            cure = (
                "If quotes are plain text here, use --format raw-tsv."
                if delimiter == "\t"
                else "Mend the row."
            )
            cause = f"a quote is not closed, or not doubled inside its cell ({error}). {cure}"
            if above + rows.line_num > number:  # skipping would also lose the rows it swallowed
                raise InputError(f"{source.where(number)}: {cause}") from None
            source.reject(number, cause, tally)
            continue
        if delimiter == "\t" and len(header) > 1 and _holds_rows(row, len(header)):
            raise InputError(
                f"{source.where(number)}: a quote runs on over the next rows. "
                "If quotes are plain text here, use --format raw-tsv."
            )
        if any(row) and not widest:  # some programs end every row with a separator
            widest = len(header) + (len(row) == len(header) + 1 and not row[-1])
        if width <= len(row) <= widest and not any(row[len(header) :]):
            yield number, row[column].encode(errors="surrogateescape")
        elif any(cell.strip() for cell in row):
            cause = (
                f"the row has {len(row)} cells and the header {len(header)}. Put text with "
                f"{delimiter!r} or line breaks in quotes. If this is no table, use --format text."
            )
            source.reject(number, cause, tally)


def _holds_rows(row: list[str], width: int) -> bool:
    """Whether a cell has swallowed whole lines of the table."""
    inner = [cell.split("\n")[1:] for cell in row if "\n" in cell]
    return any(all(0 < line.strip("\t").count("\t") < width for line in lines) for lines in inner)


def _find_header(source: Source, top: list[str]) -> tuple[int, str, list[str], int]:
    """The first line that names the column. It also tells which delimiter the file uses."""
    for number, line in enumerate(top, 1):
        if _find_column(source, [line]) is not None:
            return number, _NO_DELIMITER, [line], 0  # with one column, a comma is only text
        for delimiter in ("\t", ",", ";", "|") if source.format != "csv" else (",", ";", "\t", "|"):
            *above, header = (_split(each, delimiter) for each in top[:number])
            column = _find_column(source, header)
            # A line above that fills as many cells is the real header, and this one is data.
            is_first = all(sum(map(bool, row)) < sum(map(bool, header)) for row in above)
            if column is not None and len(header) > 1 and is_first:
                return number, delimiter, header, column
    for number, line in enumerate(top, 1):  # another encoding can hide the column's name
        try:
            line.encode(errors="surrogateescape").decode()
        except UnicodeDecodeError as error:
            cause = encoding_fault(error.object, error.start, source)
            raise InputError(f"{source.where(number)}: {cause}") from None
    raise InputError(
        f"{source.where(1)}: no column is named {source.options.column!r}. The first line is "
        f"{top[0].strip()[:200]!r}. Name the column with --column, or add a header line."
    )


def _split(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line.replace("\r", "")], delimiter=delimiter), [])


def _find_column(source: Source, names: Sequence[str]) -> int | None:
    def plain(name: str) -> str:
        return unicodedata.normalize("NFC", name).strip().strip('"').casefold()

    wanted = source.options.column
    found = [at for at, name in enumerate(names) if name == wanted]
    found = found or [at for at, name in enumerate(names) if plain(name) == plain(wanted)]
    if len(found) > 1:
        raise InputError(f"{source.path} has {len(found)} columns named {wanted!r}. Rename one.")
    return found[0] if found else None


def read_parquet(source: Source, tally: Tally) -> Iterator[Records]:
    import pyarrow

    try:
        yield from gather(source, enumerate(_parquet_cells(source), 1))
    except (pyarrow.ArrowException, OSError, EOFError) as error:
        raise InputError(
            f"{source.path} is not a whole Parquet file ({error}). Fetch it again."
        ) from error


def _parquet_cells(source: Source) -> Iterator[bytes]:
    import pyarrow as arrow
    from pyarrow.parquet import ParquetFile

    with source.open() as (stream, raw), ExitStack() as stack:
        if stream is not raw:  # Parquet is read from its end, so a packed one is unpacked first
            packed, stream = stream, stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(packed, stream)
        file = ParquetFile(stream, buffer_size=2**20, pre_buffer=False)
        schema = file.schema_arrow
        column = _find_column(source, schema.names)
        if column is None:
            raise InputError(
                f"{source.path} has no column {source.options.column!r}. Its columns are "
                f"{', '.join(schema.names)}. Name one with --column."
            )
        name, kind = schema.names[column], schema.types[column]
        kind = kind.value_type if arrow.types.is_dictionary(kind) else kind
        if str(kind).removeprefix("large_").removesuffix("_view") not in (
            "string",
            "binary",
            "null",
        ):
            raise InputError(
                f"{source.path}: column {name!r} holds {kind}, not text. Use --column."
            )
        for batch in file.iter_batches(512, columns=[name], use_threads=False):
            source.bytes_read = raw.tell()
            yield from batch.column(0).cast(arrow.large_binary()).fill_null(b"").to_pylist()

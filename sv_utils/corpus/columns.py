"""Whether some lines are the rows of a table, and what divides their cells."""

import csv
import re
from contextlib import suppress
from statistics import mode
from typing import NamedTuple

DELIMITERS = ("\t", ",", ";", "|")
_LINES_SEEN = 200
_QUOTED_CELL = re.compile(r'(?<![^\t\n])"(?:[^"]|"")*+"(?![^\t\n])')
_LIST_ITEM = re.compile(r"\s*(\w{1,3}[.)]|[^\w\s])\t")  # as word processors save a list


class Table(NamedTuple):
    delimiter: str
    is_quoted: bool  # or else a quotation mark is ordinary text
    rows: list[list[str]]  # those of the usual width

    def is_numbers(self, column: int, first_row: int = 0) -> bool:
        return all(row[column].strip().isdecimal() for row in self.rows[first_row:])

    @property
    def has_header(self) -> bool:
        """Whether a name stands over a column of numbers."""
        columns = range(len(self.rows[0]))
        is_named = (self.is_numbers(at, 1) and not self.is_numbers(at) for at in columns)
        return len(self.rows) > 2 and any(is_named)


def find_table(lines: list[str]) -> Table | None:
    """Nine rows in ten must have the same number of cells."""
    lines = [line.rstrip("\r\n") for line in lines[:_LINES_SEEN] if line.strip()]
    for delimiter in (each for each in DELIMITERS if each in "".join(lines)):
        if delimiter == "\t" and (rows := _usual([line.split("\t") for line in lines])):
            # Programs that quote cells leave no quotation mark in the open.
            return Table(delimiter, '"' not in _QUOTED_CELL.sub("", "\n".join(lines)), rows)
        with suppress(csv.Error):
            # The lines may end inside a quoted cell. The mark closes it, and that row is dropped.
            if rows := _usual(list(csv.reader([*lines, '"'], delimiter=delimiter))[:-1]):
                return Table(delimiter, True, rows)
    return None


def _usual(rows: list[list[str]]) -> list[list[str]]:
    width = mode(map(len, rows)) if rows else 0
    usual = [row for row in rows if len(row) == width > 1]
    return usual if len(usual) >= 0.9 * len(rows) else []


def table_in_text(lines: list[str]) -> Table | None:
    """A table beyond doubt. Prose has commas too, and indented lines have tabs."""
    table = find_table(lines)
    if not table or len(table.rows) < (2 if table.is_numbers(0) else 3):
        return None
    if sum(sum(bool(cell.strip()) for cell in row) > 1 for row in table.rows) < len(table.rows) / 2:
        return None
    if table.delimiter == "\t":
        is_list = all(_LIST_ITEM.match(f"{row[0]}\t") for row in table.rows)
        has_labels = any("__label__" in cell for cell in table.rows[0])  # fastText's lines
        return None if is_list or has_labels else table
    is_prose = sum(cell[:1] == " " for row in table.rows for cell in row) > len(table.rows) / 5
    columns = zip(*table.rows, strict=True)
    has_keys = any(all(re.fullmatch(r"[!-~]+", cell) for cell in column) for column in columns)
    return table if has_keys and not is_prose else None

"""A first look at the learner's file: its columns, and its first documents as they are read."""

import json
import re
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import sv_utils
from sv_utils.cleaning.filters import is_garbled
from sv_utils.corpus.columns import find_table
from sv_utils.errors import InputError

_LOOKED_AT, _SHOWN, _CHARACTERS = 200, 3, 160


def columns_in(path: Path, encoding: str) -> dict[str, str]:
    """What could be passed as `column`, by a label to show for it."""
    try:
        corpus = sv_utils.read(
            path, format="text", documents="line", encoding=encoding, skip_bad=True
        )
        if corpus.sources[0].format == "parquet":
            from pyarrow.parquet import read_schema

            return {name: name for name in read_schema(corpus.sources[0].path).names}
        lines = list(islice(corpus, 50))
    except ValueError, OSError:  # the preview says what is wrong
        return {}
    head = "\n".join(line[:100_000] for line in lines)
    if re.match(r'\s*(\[\s*)?\{\s*"', head):
        keys = re.findall(r'[{,]\s*("(?:[^"\\]|\\u[0-9a-fA-F]{4})+")\s*:\s*["\[]', head)[:500]
        return {key: key for key in map(partial(json.loads, strict=False), keys)}
    if not (table := find_table(lines)):
        is_table = {".csv", ".tsv"} & set(path.suffixes) and lines
        return {lines[0][:60]: lines[0].strip('"'), "number 1": "1"} if is_table else {}
    cells = [cell.strip() for cell in table.rows[0]]
    return {cell: cell for cell in cells if 0 < len(cell) <= 60 and not cell.isdecimal()} | {
        f"number {number}, which begins: {cell[:30]}": str(number)
        for number, cell in enumerate(cells, 1)
    }


def preview(path: Path, **reading: Any) -> tuple[list[str], list[str]]:
    """The starts of a few documents, and what the learner should know about them."""
    corpus = sv_utils.read(path, **reading)
    documents = list(islice(corpus, _LOOKED_AT))
    if not documents:
        raise InputError(f"There is no text in {path.name}. {corpus.tally}")
    shown = [_passage(document, 0) for document in documents[:_SHOWN]]
    if "".join(shown).replace("…", "").isascii():  # only other letters show a wrong encoding
        further = islice(corpus, 100 * _LOOKED_AT)
        others = (match for each in further if (match := re.search(r"[^\x00-\x7f]", each)))
        shown += [_passage(match.string, match.start()) for match in islice(others, 1)]
    remarks = str(corpus.tally).splitlines()[1:]
    if sum(is_garbled(document[:2000]) for document in documents) > len(documents) / 10:
        remarks.append("Many documents look garbled, and cleaning would drop them.")
    return shown, remarks


def _passage(document: str, place: int) -> str:
    start = max(0, place - _CHARACTERS // 2)
    end = start + _CHARACTERS
    return "…" * (start > 0) + document[start:end] + "…" * (end < len(document))

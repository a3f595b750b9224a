"""Is this output ours to replace?

Some commands write files that the user never named. One file of each such set is its record: JSON
that gives, under "sv_utils", a fingerprint of each of the others. A file is ours if the record
beside it has its fingerprint.
"""

import json
import zipfile
import zlib
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Any

from sv_utils.errors import InputError

_SAMPLE = 2**16  # bytes from each end of a file, so that gigabytes take no time
_WORDPIECE_KEYS = {"tokenizer_class", "do_lower_case", "strip_accents", "tokenize_chinese_chars"}


def fingerprints(folder: Path, names: Iterable[str], record: str = "") -> dict[str, str]:
    """For `["sv_utils"]["files"]`. A record `m` lists `m.tsv` as `.tsv`, so both can be renamed."""
    return {name.removeprefix(record): _fingerprint(folder / name) for name in sorted(names)}


def refuse_foreign(record: Path, names: Iterable[str], kind: str | None = None) -> None:
    """Of `names` in the record's folder, only our own may be there.

    A `kind`, which the record must give too, tells apart sets whose records have the same name.
    """
    for name in names:
        if (file := record.with_name(name)).exists() and not _is_ours(file, record, kind):
            raise InputError(
                f"{record.parent} holds a {name} that this command did not write, or that has "
                "changed since. Choose another output, or move that file away."
            )


def _is_ours(file: Path, record: Path, kind: str | None = None) -> bool:
    try:
        contents = _read(record)
        mark = contents.get("sv_utils", {})
        if isinstance(listed := mark.get("files"), dict):
            name = file.name.removeprefix(record.name)
            is_listed = file == record or listed.get(name) == _fingerprint(file)
            return is_listed and mark.get("kind") == kind
        return _was_ours_in_0_1(file, record, contents, kind)
    except OSError, ValueError, LookupError, TypeError, AttributeError, zipfile.BadZipFile:
        return False


def _read(record: Path) -> Any:
    if not zipfile.is_zipfile(record):
        return json.loads(record.read_bytes())
    with zipfile.ZipFile(record) as archive:
        return json.loads(archive.read("model.json"))


def _fingerprint(path: Path) -> str:
    size = path.stat().st_size
    with path.open("rb") as file:
        head = file.read(_SAMPLE)
        file.seek(max(0, size - _SAMPLE))
        return f"{size}:{zlib.crc32(head + file.read()):08x}"


def _was_ours_in_0_1(file: Path, record: Path, contents: dict[str, Any], kind: str | None) -> bool:
    """The records of release 0.1 have no fingerprints."""
    if kind == "wordpiece":
        return {key for key in contents if not key.endswith("_token")} == _WORDPIECE_KEYS
    match contents:
        case {"sv_utils": {"files": names}} | {"written_by": "sv-utils prepare", "kept": names}:
            return file == record or file.name in names
        case {"sv_utils": _}:  # a GPT, whose tokenizer has a record of its own
            own = ("config.json", "generation_config.json", "model.safetensors")
            is_own = record.name == "config.json" and file.name in own
            theirs = record.with_name("tokenizer_config.json")
            return is_own or (record != theirs and _is_ours(file, theirs))
        case {"format": "sv-utils starspace", "words": words, "labels": labels}:
            with file.open("rb") as lines:
                rows = islice(lines, file.suffix == ".vec", None)
                return [row.split()[0].decode() for row in rows] == words + labels
    return False

"""What the user named → files."""

import glob
import os
import re
from os import PathLike
from os.path import exists, expanduser
from pathlib import Path
from typing import Any, NamedTuple

from sv_utils.corpus.identify import DATA_SUFFIXES
from sv_utils.errors import InputError

_CLUTTER = re.compile(
    r"\..*|.*~|~\$.*|__MACOSX|__pycache__|Thumbs\.db|desktop\.ini|_SUCCESS"
    r"|(README|LICEN[CS]ES?|COPYING)(\.[\w-]+)*|(?-i:(README|LICEN[CS]E)[-_].*)",
    re.IGNORECASE,
)
# Left by fetching, checking or editing a corpus. Where there is nothing else, they are the corpus.
_BY_PRODUCT = re.compile(
    r"(.*[._-])?((md5|sha\d+|b2)(sums?)?|checksums?)(\.txt)?|wget-log.*|nohup\.out|slurm-.*\.out"
    r"|.*\.(log(\.\d+)?(\.gz)?|lock|bak|orig|swp|tmp|part|crdownload|incomplete|aria2|torrent"
    r"|sig|gpg|sfv|url|lnk|jpe?g|png|gif|svg|webp)|dataset_(infos?|dict)\.json"
    r"|(?-i:CHANGELOG|CHANGES|NOTICE|AUTHORS|CITATION|MANIFEST|VERSION)(\.\w+)?",
    re.IGNORECASE,
)
_SCRIPT = re.compile(r"Makefile|.*\.(py|sh|bat|ps1|ipynb|ya?ml|toml|ini|cfg|sql)", re.IGNORECASE)


class Found(NamedTuple):
    paths: list[Path]  # the files and folders named, and the matches of patterns
    files: list[Path]  # to read, in order
    left_out: list[Path]
    overlaps: int  # times that another name led to a file again


def as_names(inputs: Any) -> list[str] | None:
    """The inputs as file names, or None if they are the documents themselves."""
    if isinstance(inputs, str | PathLike):
        return [str(inputs)]
    if (
        hasattr(inputs, "columns")
        or isinstance(inputs, dict | bytes)
        or not hasattr(inputs, "__iter__")
    ):
        raise InputError(
            f"A {type(inputs).__name__} is not a corpus. Give file names, strings, "
            "or one column of a table, such as table['text']."
        )
    if isinstance(inputs, set):
        inputs = sorted(inputs, key=str)
    if not isinstance(inputs, list | tuple) or not inputs:
        return None
    if any(isinstance(item, PathLike) for item in inputs) or all(map(_is_file_name, inputs)):
        return [str(item) for item in inputs]
    if len(inputs) <= 100 and all(isinstance(item, str) and item.isprintable() for item in inputs):
        files = [item for item in inputs if _is_file_name(item) and "." in item and exists(item)]
        others = [item for item in inputs if not _is_file_name(item)]
        if files and all(
            " " not in item or item.lower().endswith(DATA_SUFFIXES) for item in others
        ):
            raise InputError(
                f"{files[0]!r} names a file but {others[0][:60]!r} does not. Check that name, or "
                "pass iter(your_list) if these are the texts."
            )
    return None


def _is_file_name(item: Any) -> bool:
    if (
        not isinstance(item, str)
        or len(item) > 4096
        or not item.isprintable()
        or not item.strip("./ ")
    ):
        return False
    has_suffix = item.lower().endswith(DATA_SUFFIXES)
    if exists(expanduser(item)) or (has_suffix and (" " not in item or "/" in item)):
        return True
    is_pattern = "*" in item and ("/" in item or "*." in item)
    return is_pattern and next(glob.iglob(expanduser(item)), None) is not None


def names_a_file(item: Any) -> bool:
    is_data_file = _is_file_name(item) and item.lower().endswith(DATA_SUFFIXES) and exists(item)
    return is_data_file or isinstance(item, PathLike)


def find_files(names: list[str]) -> Found:
    """A file is read once, however many names lead to it. Only the same name again repeats it."""
    paths, files, left_out, overlaps = list[Path](), list[Path](), list[Path](), 0
    first_names: dict[Path, Path] = {}
    for name in map(expanduser, names):
        matches = _matches(name)
        paths += matches
        is_file = matches == [Path(name)] and not matches[0].is_dir()
        found = [file for match in matches for file in _files_in(match, left_out)]
        strays = set() if is_file else _strays(found)
        left_out += [file for file in found if file in strays]
        named, seen = Path(name).resolve(), set()
        for file in (file for file in found if file not in strays):
            real = file.resolve()
            if first_names.setdefault(real, named) == named and real not in seen:
                files.append(file)
            else:
                overlaps += 1
            seen.add(real)
    left_out = [file for file in dict.fromkeys(left_out) if file.resolve() not in first_names]
    return Found(paths, files, left_out, overlaps)


def _matches(name: str) -> list[Path]:
    matches = [name] if exists(name) else sorted(glob.glob(name, recursive=True))
    if not matches:
        raise InputError(
            f"There is no file or folder {name[:200]!r}. Check the name and where you are."
        )
    # A pattern with ** matches both a folder and the files in it.
    return [Path(match) for match in matches if "**" not in name or not Path(match).is_dir()]


def _files_in(path: Path, left_out: list[Path]) -> list[Path]:
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise InputError(
            f"{path} is a pipe, a device or a broken link. Save the text to a file first."
        )
    files = []
    for entry in sorted(path.iterdir(), key=lambda entry: entry.name):
        if _CLUTTER.fullmatch(entry.name):
            inside = (Path(at, name) for at, _, names in os.walk(entry) for name in names)
            left_out += sorted(inside) if entry.is_dir() else [entry]
        elif not (entry.is_dir() and path.resolve().is_relative_to(entry.resolve())):
            files += _files_in(entry, left_out)
    return files


def _strays(files: list[Path]) -> set[Path]:
    """Those of a folder's or a pattern's files that only stand beside the corpus."""
    strays = {f for f in files if _CLUTTER.fullmatch(f.name) or _BY_PRODUCT.fullmatch(f.name)}
    scripts = {file for file in files if _SCRIPT.fullmatch(file.name)} - strays
    texts = set(files) - strays - scripts
    if not texts:
        return strays if scripts else set()

    def size(files: set[Path]) -> int:
        return sum(file.stat().st_size for file in files)

    # Source code can be a corpus too.
    is_data = scripts and all(file.name.lower().endswith(DATA_SUFFIXES) for file in texts)
    if is_data and (len(scripts) <= len(texts) or size(scripts) < size(texts)):
        return strays | scripts
    return strays

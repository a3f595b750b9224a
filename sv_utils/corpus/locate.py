"""What the user named → files, and the format of each."""

import codecs
import glob
import re
from contextlib import closing
from dataclasses import replace
from os import PathLike
from os.path import exists, expanduser
from pathlib import Path
from typing import Any

import webencodings

from sv_utils.corpus.source import Options, Source, Tally
from sv_utils.corpus.wrapped import is_wrapped
from sv_utils.errors import InputError

_PACKED = (".gz", ".bz2", ".xz", ".zst")
_FORMAT_OF_SUFFIX = {
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".csv": "csv",
    ".tsv": "tsv",
    ".parquet": "parquet",
    ".xml": "xml",
}
_FILE_SUFFIXES = (".txt", *_FORMAT_OF_SUFFIX, *_PACKED)
_NOT_CORPUS = re.compile(
    r"\..*|.*~|~\$.*|__MACOSX|Thumbs\.db|desktop\.ini|_SUCCESS|(README|LICEN[CS]E)(\.\w+)?",
    re.IGNORECASE,
)
_SAVE_AS_TEXT = "Save or export its text as a .txt file."
_WEB_PAGE = f"a web page. {_SAVE_AS_TEXT}"
_FOREIGN = {
    rb"%PDF-\d": f"a PDF. {_SAVE_AS_TEXT}",
    rb"PK\x03\x04": (
        "a Word, Excel or OpenDocument file, or a ZIP archive. Save its text as .txt, or unzip it."
    ),
    rb"\xd0\xcf\x11\xe0": f"an older Word or Excel file. {_SAVE_AS_TEXT}",
    rb"\{\\rtf": f"an RTF document. {_SAVE_AS_TEXT}",
    rb"(?s).{257}ustar(\x00|  \x00)": "a tar archive. Unpack it and name the folder.",
    rb"(?is)\s*(<\?xml[^>]*>\s*)?(<!--.*?-->\s*)?<(!doctype html|html|head|body)\b": _WEB_PAGE,
    rb"(?i)\s*<(div|p)\b[^>]*>\s*<": _WEB_PAGE,
    rb"\s*(<\?xml[^>]*>\s*)?<mediawiki\b": (
        "a Wikipedia XML dump, which is mostly markup. "
        "For Wikipedia as text, use: sv-utils download wikipedia LANGUAGE"
    ),
    rb'\s*<(doc id="|tmx\b)': "markup around text. Extract the text, or use --format text.",
    rb'\{\s*"written_by": "sv-utils prepare"': "the report of prepare. Name train.jsonl beside it.",
    rb"version https://git-lfs": "a Git LFS pointer and not the file itself. Run: git lfs pull",
}
_HEAD_BYTES = 2**16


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
            " " not in item or item.lower().endswith(_FILE_SUFFIXES) for item in others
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
    has_suffix = item.lower().endswith(_FILE_SUFFIXES)
    if exists(expanduser(item)) or (has_suffix and (" " not in item or "/" in item)):
        return True
    is_pattern = "*" in item and ("/" in item or "*." in item)
    return is_pattern and next(glob.iglob(expanduser(item)), None) is not None


def names_a_file(item: Any) -> bool:
    is_data_file = _is_file_name(item) and item.lower().endswith(_FILE_SUFFIXES) and exists(item)
    return is_data_file or isinstance(item, PathLike)


def find_paths(names: list[str]) -> list[Path]:
    """Files and folders in the order given, and the matches of a pattern sorted by name."""
    paths = []
    for name in map(expanduser, names):
        matches = [name] if exists(name) else sorted(glob.glob(name, recursive=True))
        if not matches:
            raise InputError(
                f"There is no file or folder {name[:200]!r}. Check the name and where you are."
            )
        # A pattern with ** matches both a folder and the files in it.
        paths += [Path(m) for m in matches if "**" not in name or not Path(m).is_dir()]
    return paths


def files_in(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise InputError(
            f"{path} is a pipe, a device or a broken link. Save the text to a file first."
        )
    entries = [entry for entry in path.iterdir() if not _NOT_CORPUS.fullmatch(entry.name)]
    inner = [e for e in entries if not (e.is_dir() and path.resolve().is_relative_to(e.resolve()))]
    return [file for entry in sorted(inner, key=lambda e: e.name) for file in files_in(entry)]


def open_source(path: Path, options: Options) -> Source:
    """Look at a file's name and first bytes: choose its format, or refuse it."""
    raw = _head(Source(path, Options()))
    if raw.startswith(b"PAR1") and b"\0" in raw:
        return Source(path, options, "parquet", unit="row")
    options = _honour_mark(raw, options)
    head = raw if options.is_utf8 else _head(Source(path, options))
    head = head.removeprefix(b"\xef\xbb\xbf")
    for signature, what in _FOREIGN.items():
        is_refused = options.format is None or b"\0" in head  # --format text lets markup through
        if is_refused and (re.match(signature, raw) or re.match(signature, head)):
            raise InputError(f"{path} is {what}")
    if head.count(b"\0") > max(2, len(head) // 300):
        raise InputError(
            f"{path}, line 1: this is not {options.encoding} text. If it is UTF-16 without a "
            "byte-order mark, or UTF-32, use --encoding. Otherwise it is not a text file."
        )
    if not options.is_utf8 and _is_utf8_beyond_ascii(raw):
        raise InputError(
            f"{path} is UTF-8, and reading it as {options.encoding} would garble its letters. "
            "Leave out --encoding, or save all the files in one encoding."
        )
    format = options.format or _format(path, head, options)
    if format in ("text", "xml") and options.column != Options.column:
        raise InputError(
            f"{path} is read as {format}, which has no column {options.column!r}. "
            "Leave out the column or key, or name the --format."
        )
    is_array = format == "jsonl" and re.match(rb"\s*\[\s*[{\]]", head)
    unit = "record" if is_array else {"xml": "sentence", "parquet": "row"}.get(format, "line")
    if format == "text" and not options.documents and is_wrapped(_whole_lines(head)):
        return Source(
            path, replace(options, documents="paragraph"), findings=Tally(wrapped_files=1)
        )
    return Source(path, options, format, unit=unit)


def _honour_mark(raw: bytes, options: Options) -> Options:
    """A byte-order mark says what the encoding is, so it counts for more than the option."""
    _, marked = webencodings.decode(raw[:3], "ascii")
    if not marked.name.startswith("utf") or codecs.lookup(options.encoding).name.startswith(
        "utf-32"
    ):
        return options  # UTF-32's mark begins like that of UTF-16
    return replace(options, encoding="utf-8" if marked is webencodings.UTF8 else "utf-16")


def _whole_lines(head: bytes) -> list[str]:
    lines = [line.decode(errors="replace") for line in head.splitlines()]
    return lines[:-1] if len(head) >= _HEAD_BYTES - 3 else lines


def _is_utf8_beyond_ascii(head: bytes) -> bool:
    """Accented letters in another encoding practically never happen to be valid UTF-8."""
    text = head.decode(errors="replace")[:-1]  # the last character may be cut
    return b"\0" not in head and not text.isascii() and "\ufffd" not in text


def _head(source: Source) -> bytes:
    with closing(source.chunks(_HEAD_BYTES)) as chunks:  # type: ignore[type-var]
        return next(chunks, b"")


def _format(path: Path, head: bytes, options: Options) -> str:
    name = path.with_suffix("") if path.suffix.lower() in _PACKED else path
    if name.suffix.lower() in _FORMAT_OF_SUFFIX:
        return _FORMAT_OF_SUFFIX[name.suffix.lower()]
    if re.match(rb"\s*<(\?xml|corpus[\s>])|\s*<(text|sentence)\b[^>]*>\s*<", head):
        return "xml"
    if re.match(rb'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:', head):
        return "jsonl"
    if name.suffix.lower() in (".html", ".htm", ".xhtml"):
        raise InputError(f"{path} is {_WEB_PAGE}")
    # Excel's "Text (tab delimited)" is a table in a .txt file. A header is names, not a sentence.
    first_line = head.split(b"\n")[0].decode(errors="replace").casefold()
    cells = [cell.strip('"\r') for cell in re.split(r"\t|[,;](?! )", first_line)]
    if len(cells) > 1 and options.column.casefold() in cells:
        return "tsv" if "\t" in first_line else "csv"
    return "text"

"""What a file is, by its name and first bytes: choose how to read it, or refuse it."""

import codecs
import re
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import webencodings

from sv_utils.corpus.columns import find_table, table_in_text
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
DATA_SUFFIXES = (".txt", *_FORMAT_OF_SUFFIX, *_PACKED)
_SAVE_AS_TEXT = "Save or export its text as a .txt file."
_WEB_PAGE = f"a web page. {_SAVE_AS_TEXT}"
_EXTRACT = "Extract its text, or use --format text."
_SUBTITLES = f"a subtitle file, with time stamps between the words. {_EXTRACT}"
_TREEBANK = f"a CoNLL treebank, with a row of tags for each word. {_EXTRACT}"
_CATALOGUE = f"a gettext catalogue (.po), with markup around two languages. {_EXTRACT}"
_CRAWL = f"a web crawl (WET or WARC), with headers between the pages. {_EXTRACT}"
_FOREIGN_SUFFIXES = {
    **dict.fromkeys([".html", ".htm", ".xhtml"], _WEB_PAGE),
    **dict.fromkeys([".srt", ".vtt", ".sbv", ".ass", ".ssa"], _SUBTITLES),
    **dict.fromkeys([".conllu", ".conll", ".conllx"], _TREEBANK),
    **dict.fromkeys([".po", ".pot"], _CATALOGUE),
    **dict.fromkeys([".wet", ".warc", ".wat"], _CRAWL),
}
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
    rb"\s*(WEBVTT\b|\[Script Info\])": _SUBTITLES,
    rb"\s*(\d+\s+)?\d+:[\d:]+[,.]\d+( *--> *|,)\d+:[\d:]+[,.]\d": _SUBTITLES,
    rb"\s*(#.*\s+)*+1(-\d)?(\t[^\t\n]+){9}\r?\n[12]\t": _TREEBANK,
    rb'\s*(#.*\s+)*+msg(id|ctxt) "': _CATALOGUE,
    rb"\s*WARC/\d": _CRAWL,
    rb'\{\s*"written_by": "sv-utils prepare"': "the report of prepare. Name train.jsonl beside it.",
    rb"version https://git-lfs": "a Git LFS pointer and not the file itself. Run: git lfs pull",
}
_HEAD_BYTES = 2**16


def open_source(path: Path, options: Options) -> Source:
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
    if format == "text" and not options.format and (table := _as_table(path, head, options)):
        return table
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


def _as_table(path: Path, head: bytes, options: Options) -> Source | None:
    """A text file that turns out to be rows of cells."""
    lines, is_asked_for = _whole_lines(head), options.column != Options.column
    if not (table := (find_table if is_asked_for else table_in_text)(lines)):
        return None
    is_numbered = table.delimiter == "\t" and len(table.rows[0]) == 2 and table.is_numbers(0)
    # Leipzig's files quote nothing, but a sentence in them may be a whole quotation.
    is_raw = not table.is_quoted or (is_numbered and (b'"' not in head or "sentences" in path.name))
    dialect = "csv" if table.delimiter != "\t" else "raw-tsv" if is_raw else "tsv"
    if is_asked_for:
        return Source(path, options, dialect)
    if is_numbered:
        options = replace(options, column="2")
    return Source(path, options, table=dialect, findings=Tally(numbered_files=int(is_numbered)))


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
    if name.suffix.lower() in _FOREIGN_SUFFIXES:
        raise InputError(f"{path} is {_FOREIGN_SUFFIXES[name.suffix.lower()]}")
    # Excel's "Text (tab delimited)" is a table in a .txt file. A header is names, not a sentence.
    first_line = head.split(b"\n")[0].decode(errors="replace").casefold()
    cells = [cell.strip('"\r') for cell in re.split(r"\t|[,;](?! )", first_line)]
    if len(cells) > 1 and options.column.casefold() in cells and not options.column.isdecimal():
        return "tsv" if "\t" in first_line else "csv"
    return "text"

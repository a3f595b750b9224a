"""Apply codes to a file: line `n` of the output is line `n` of the input, in pieces."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sv_utils.corpus.clean import clean
from sv_utils.corpus.compose import normalized
from sv_utils.corpus.read import read
from sv_utils.corpus.source import Records, Source, Tally
from sv_utils.corpus.text import line_blocks
from sv_utils.errors import InputError
from sv_utils.files import StrPath, staged_file
from sv_utils.further.codes.model import Codes, read_vocabulary
from sv_utils.further.codes.segment import Segmenter
from sv_utils.parallel import ordered_map, worker_count
from sv_utils.progress import progress_bar


def apply(
    codes: Codes | StrPath,
    input: StrPath,
    out: StrPath,
    *,
    vocabulary: StrPath | None = None,
    threshold: int | None = None,
    format: str | None = None,
    encoding: str = "utf-8",
    normalize: str = "compose",
    workers: int | None = None,
    progress: bool = True,
) -> int:
    """Write what `subword-nmt apply-bpe` writes, and return the number of lines.

    With `vocabulary`, a piece that is not in that file `threshold` times is split further.
    Letters are composed and byte-order marks dropped as in `learn`, unless `normalize="none"`.
    """
    if threshold is not None and vocabulary is None:
        raise InputError("A threshold needs a vocabulary. Make one with: sv-utils codes vocab")
    reading = "none" if normalize == "compose" else normalize  # which keeps the line ends
    source = _text_file(input, format=format, encoding=encoding, normalize=reading)
    assert source.path is not None
    others = [Path(p).expanduser() for p in (codes, vocabulary) if p and not isinstance(p, Codes)]
    codes = codes if isinstance(codes, Codes) else Codes.load(codes)
    known = None if vocabulary is None else read_vocabulary(vocabulary, threshold or 0)
    segmenter = Segmenter(codes.pairs, codes.end_is_a_symbol, known)

    def segment(block: Records) -> tuple[bytes, int]:
        data = block.texts.data
        try:
            # Nearly all text needs no cleaning, and the segmenter sees when some does.
            pieces = segmenter(data) if segmenter.is_text_clean or normalize == "none" else b""
            if not segmenter.is_text_clean and normalize != "none":
                pieces = segmenter(_cleaned(data, normalize))
            return pieces, len(block.texts)
        except UnicodeDecodeError:
            clean(block)  # names the line and the cause
            raise

    lines = 0
    with (
        staged_file(out, [source.path, *others]) as scratch,
        scratch.open("wb") as file,
        progress_bar("Applying", source.path.stat().st_size, "B", progress) as bar,
    ):
        for data, count in ordered_map(
            segment, line_blocks(source, Tally()), worker_count(workers)
        ):
            file.write(data)
            lines += count
            bar.update(source.bytes_read - bar.n)
        if lines and source.last_byte not in (b"\n" if reading == "none" else b"\r\n"):
            file.truncate(file.tell() - 1)  # the newline that `line_blocks` added
    return lines


@dataclass
class _WatchedSource(Source):
    """Remembers how the file ends."""

    last_byte: int = 0

    def chunks(self, size: int | None = None) -> Iterator[bytes]:
        for chunk in super().chunks(size):
            self.last_byte = chunk[-1]
            yield chunk


def _text_file(input: StrPath, **reading: Any) -> _WatchedSource:
    sources = read(input, **reading).sources
    if len(sources) != 1:
        raise InputError(f"Codes are applied to one file at a time, and that is {len(sources)}.")
    if sources[0].format != "text":
        raise InputError(
            f"{input} looks like {sources[0].format}, whose markup the codes would cut up too. "
            "Save its text as plain lines. If it is plain text, add --input-format text."
        )
    # No line may be skipped: parallel texts must stay aligned.
    return _WatchedSource(sources[0].path, sources[0].options, flags=("--encoding",))


def _cleaned(data: bytes, form: str) -> bytes:
    """A whole block at once. `clean` would drop the blank lines."""
    return normalized(re.sub("(?m)^\ufeff+", "", data.decode()), form).encode()

"""A list of codes, and the files that hold codes and vocabularies."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from sv_utils.corpus.read import numbered_lines
from sv_utils.errors import InputError, require_choice
from sv_utils.files import StrPath, staged_file, write_text
from sv_utils.further.codes.merging import END_OF_WORD
from sv_utils.further.codes.segment import Segmenter
from sv_utils.kernels import PADDING
from sv_utils.wording import counted

FORMATS = ("subword-nmt", "fastbpe")


@dataclass(eq=False, repr=False)
class Codes:
    """Get one from `codes.learn` or `Codes.load`. Treat it as read-only."""

    pairs: list[tuple[str, str]]  # in the order in which they apply: ("e", "n</w>")
    counts: list[int] | None = None  # a subword-nmt file has none
    end_is_a_symbol: bool = False  # in subword-nmt's version 0.1, `</w>` starts out on its own
    training: str = ""  # what was read, for codes that were just learned

    @classmethod
    def load(cls, path: StrPath) -> Codes:
        """From a file of fastBPE or of subword-nmt, version 0.1 or 0.2."""
        rows = list(_rows(path))
        header = " ".join(rows.pop(0)[1]) if rows and rows[0][1][0].startswith("#version:") else ""
        if header and not re.fullmatch(r"#version: ?0\.[12](\.0+)*", header):
            raise InputError(f"{path}, line 1: {header[:60]!r} is not version 0.1 or 0.2.")
        if not rows:
            raise InputError(f"{path} holds no codes. The run that made it may have failed.")
        has_counts = not header and len(rows[0][1]) == 3
        for number, row in rows:
            if len(row) != 2 + has_counts or not all(row) or has_counts and not _is_count(row[2]):
                raise InputError(
                    f"{path}, line {number}: {' '.join(row)[:60]!r} is not a code. Expected two "
                    f"symbols{' and a count' * has_counts}, with single spaces between."
                )
        pairs = [(row[0], row[1]) for _, row in rows]
        if not any(right.endswith(END_OF_WORD) for _, right in pairs):
            _refuse_lookalikes(path, pairs)
        counts = [int(row[2]) for _, row in rows] if has_counts else None
        return cls(pairs, counts, end_is_a_symbol=not has_counts and "0.2" not in header)

    def save(self, path: StrPath, format: str = "subword-nmt") -> None:
        with staged_file(path) as scratch:
            write_text(scratch, self.as_text(format))

    def as_text(self, format: str = "subword-nmt") -> str:
        require_choice("format", format, FORMATS)
        if format == "subword-nmt":
            header = "" if self.end_is_a_symbol else "#version: 0.2\n"
            return header + "".join(f"{left} {right}\n" for left, right in self.pairs)
        if self.end_is_a_symbol:
            raise InputError("fastBPE cannot express codes of version 0.1. Learn them again.")
        counted = zip(self.pairs, self.counts or [0] * len(self), strict=True)
        return "".join(f"{left} {right} {count}\n" for (left, right), count in counted)

    def apply(self, text: str) -> str:
        """`lowest tide` → `low@@ est tide`. The text may have many lines."""
        if not isinstance(text, str):
            raise InputError(f"apply takes one string, not {type(text).__name__}.")
        try:
            return self._segmenter(text.encode() + PADDING).decode()
        except UnicodeEncodeError as error:
            raise InputError(f"The text holds half of a surrogate pair: {error}") from error

    @cached_property
    def _segmenter(self) -> Segmenter:
        return Segmenter(self.pairs, self.end_is_a_symbol)

    def __getstate__(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    def __len__(self) -> int:
        return len(self.pairs)

    def __repr__(self) -> str:
        return f"{counted(len(self), 'BPE code')}\n{self.training}".strip()


def read_vocabulary(path: StrPath, threshold: int) -> set[str]:
    """The tokens of a `token count` file that occur at least `threshold` times."""
    tokens = set()
    for number, row in _rows(path):
        if len(row) != 2 or not _is_count(row[1]):
            raise InputError(
                f"{path}, line {number}: {' '.join(row)[:60]!r} is not a token, a space and a "
                "count. Make the file with: sv-utils codes vocab"
            )
        if int(row[1]) >= threshold:
            tokens.add(row[0])
    if not tokens:
        raise InputError(f"{path} has no token with a count of {threshold:,} or more.")
    return tokens


def _rows(path: StrPath) -> Iterator[tuple[int, list[str]]]:
    """The number and the columns of each line that is not blank."""
    if Path(path).expanduser().is_dir():
        raise InputError(f"{path} is a folder. Name the file in it.")
    for number, line in numbered_lines(path):
        if line := line.strip("\r "):
            yield number, line.split(" ")


def _is_count(text: str) -> bool:
    return text.isdecimal() and len(text) < 20


def _refuse_lookalikes(path: StrPath, pairs: list[tuple[str, str]]) -> None:
    """Two other files have two columns, and would be applied without a word of complaint."""
    if any(left == "Ġ" for left, _ in pairs):
        raise InputError(f"{path} is the merges.txt of a byte-level tokenizer, not BPE codes.")
    if all(right.isdecimal() for _, right in pairs) and any(len(left) > 1 for left, _ in pairs[:9]):
        raise InputError(f"{path} is a vocabulary. Name the file that `codes learn` wrote.")

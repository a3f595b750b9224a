"""What `prepare` kept and what it dropped."""

from dataclasses import asdict, dataclass
from itertools import takewhile
from operator import eq
from pathlib import Path
from typing import Any

from sv_utils.cleaning.filters import FAULT
from sv_utils.corpus.source import Tally, amount

_SHOWN_CHARACTERS = 80


@dataclass
class Example:
    where: str
    text: str
    like_where: str | None = None  # the earlier document that it repeats
    like_text: str | None = None

    @classmethod
    def of(cls, where: str, text: str, like_where: str | None, like: str | None) -> Example:
        """Shortened. It shows where near-duplicates first differ, or the first garbled letter."""
        if like and like != text:
            place = sum(takewhile(bool, map(eq, text, like, strict=False)))
        else:
            place = fault.start() if (fault := FAULT.search(text)) else 0
        start = place - _SHOWN_CHARACTERS // 3 if place > _SHOWN_CHARACTERS * 2 // 3 else 0

        def cut(whole: str) -> str:
            end = start + _SHOWN_CHARACTERS
            return "…" * (start > 0) + whole[start:end] + "…" * (end < len(whole))

        return cls(where, cut(text), like_where, like and cut(like))


@dataclass
class Part:
    documents: int
    bytes: int

    def __str__(self) -> str:
        return amount(self.documents, self.bytes, decimals=2)


@dataclass(repr=False)
class Prepared:
    train: Path
    held_out: Path | None  # None if nothing was held out
    tally: Tally
    settings: dict[str, Any]
    kept: dict[str, Part]  # by file name
    dropped: dict[str, Part]  # by reason, for each step that was switched on
    examples: dict[str, list[Example]]

    def as_dict(self) -> dict[str, Any]:
        contents = asdict(self)
        del contents["train"], contents["held_out"]  # the folder may be moved
        return contents

    def __repr__(self) -> str:
        lines = [str(self.tally)]
        for reason, part in self.dropped.items():
            lines.append(f"Dropped, {reason}: {part if part.documents else 'none'}.")
            for example in self.examples[reason][:2]:  # !r keeps control characters harmless
                lines.append(f"  {example.where}: {example.text!r}")
                if example.like_text not in (None, example.text):
                    lines.append(f"    is like {example.like_where}: {example.like_text!r}")
        return "\n".join(lines + [f"Wrote {name}: {part}." for name, part in self.kept.items()])

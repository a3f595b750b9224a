"""The text that a lab experiments on: a prepared corpus in memory, or a sample of a large one."""

import json
import lzma
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import sv_utils
from sv_utils.bundled import DATASET
from sv_utils.errors import InputError, require_choice

MOST_BYTES = 8_000_000  # of training text in memory: as a bundled language, so labs stay quick
FEWEST_DOCUMENTS = 20  # with fewer, a twentieth is not a whole document
_PASSAGE_CHARACTERS = 2_000


class Language(NamedTuple):
    name: str
    udhr_code: str
    sample: str


LANGUAGES = {
    "sv": Language("Swedish", "swe", "Någon åker till sjön på lördag för att träffa sina vänner."),
    "en": Language(
        "English", "eng", "Someone is going to the lake on Saturday to meet their friends."
    ),
    "fi": Language("Finnish", "fin", "Joku lähtee lauantaina järvelle tapaamaan ystäviään."),
    "de": Language(
        "German", "deu_1996", "Jemand fährt am Samstag zum See, um seine Freunde zu begrüßen."
    ),
    "el": Language(
        "Greek",
        "ell_monotonic",
        "Κάποιος πηγαίνει στη λίμνη το Σάββατο για να δει τους φίλους του.",
    ),
    "ja": Language("Japanese", "jpn", "土曜日に友達に会うため、誰かが湖へ行きます。"),
    "hi": Language("Hindi", "hin", "कोई शनिवार को अपने दोस्तों से मिलने झील पर जा रहा है।"),
}


@dataclass(frozen=True, repr=False)
class Text:
    name: str  # "Swedish", or the name of the learner's file
    code: str | None  # a key of LANGUAGES, or None for an own file
    train: list[str]
    held_out: list[str]  # never trained on, so that measurements are fair
    sample: str  # a short passage to show
    files: list[Path]
    is_whole: bool = True  # otherwise `train` and `held_out` are a sample
    language: str | None = None  # a key of udhr()
    summary: str = ""

    def __repr__(self) -> str:
        return f"Text: {self.name}. {self.summary}"


def files_of(code: str) -> list[Path]:
    require_choice("The language", code, list(LANGUAGES))
    return sorted((DATASET / code.upper()).glob("*.txt.xz"))


@cache
def text_in(code: str) -> Text:
    """A bundled language, cleaned and held out by `prepare` with its defaults."""
    files, (name, language, sample) = files_of(code), LANGUAGES[code]
    train, held_out = _prepared(files)
    return Text(name, code, train, held_out, sample, files, True, language, sizes(train, held_out))


def split_passages(documents: Iterable[str], total: int) -> tuple[list[str], list[str]]:
    """Passages to train on and to hold out, for a text that has too few documents to do that."""
    passages = sample_of(cut(documents, _PASSAGE_CHARACTERS), MOST_BYTES, total)
    train, held_out = _prepared(iter(passages)) if len(passages) >= FEWEST_DOCUMENTS else ([], [])
    if len(train + held_out) < FEWEST_DOCUMENTS:
        raise InputError(
            f"That is too little text: the labs need {FEWEST_DOCUMENTS} documents or long passages "
            "that are not copies or near-copies of each other, to hold some out."
        )
    return train, held_out


def _prepared(inputs: Iterable[Any]) -> tuple[list[str], list[str]]:
    with TemporaryDirectory() as folder:
        parts = sv_utils.prepare(inputs, folder, progress=False)
        held_out = list(sv_utils.read(parts.held_out)) if parts.held_out else []
        return list(sv_utils.read(parts.train)), held_out


def sample_of(documents: Iterable[str], size: float, total: int | None = None) -> list[str]:
    """About `size` bytes from all over the documents, or all of them if they have no more.

    A document so long that it would crowd out the others is taken in passages. With `total`, the
    bytes that there are, the documents are gone through only once.
    """
    total = total or sum(len(document.encode()) for document in documents)
    if total <= size:
        return list(documents)
    taken, owed = [], 0.0
    for passage in cut(documents, max(500, int(size) // 40)):
        length = len(passage.encode())
        if owed >= 0 and size:  # whatever its length, so that short ones are not favoured
            taken.append(passage)
            owed -= length
        owed += length * size / total
    return taken


def cut(documents: Iterable[str], longest: int) -> Iterator[str]:
    """Passages of at most `longest` characters, which end before a space where there is one."""
    for document in documents:
        start = 0
        while len(document) - start > longest:
            space = document.rfind(" ", start + longest // 2, start + longest)
            end = space if space > 0 else start + longest
            yield document[start:end]
            start = end
        yield document[start:]


def sizes(train: list[str], held_out: list[str]) -> str:
    first, second = (sum(len(each.encode()) for each in part) / 1e6 for part in (train, held_out))
    return f"{first:.2f} MB to train on and {second:.2f} MB held out."


@cache
def udhr() -> dict[str, dict[str, Any]]:
    """The Universal Declaration of Human Rights by code: name, bcp47, direction and 30 articles."""
    with lzma.open(DATASET / "udhr.jsonl.xz") as lines:
        records = list(map(json.loads, lines))
    for record in records:  # a name that is all in brackets would sort before A
        record["name"] = re.sub(r"^\((.*)\)$", r"\1", record["name"])
    return {record["code"]: record for record in records}


def udhr_code(language: str) -> str:
    """The translation for a language's code or English name: dan, da and Danish all give dan."""
    from sv_utils.corpus.languages import known_code

    if language in udhr():
        return language
    if (short := known_code(language)) in LANGUAGES:
        return LANGUAGES[short].udhr_code
    for code, each in sorted(udhr().items(), key=lambda item: len(item[1]["bcp47"])):
        if each["bcp47"].split("-")[0] == short or each["name"] == language:
            return code
    raise InputError(f"The course has no Declaration in {language!r}. Pick one in Start_Here.")

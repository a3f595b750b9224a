"""A model's files: our archive, StarSpace's TSV and word2vec's text. See docs/embeddings.md."""

import json
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from sv_utils.corpus.read import numbered_lines
from sv_utils.errors import InputError
from sv_utils.files import StrPath, staged
from sv_utils.further.starspace.settings import Settings
from sv_utils.further.starspace.vocabulary import LineParser, Vocabulary
from sv_utils.kernels import Array
from sv_utils.ownership import fingerprints, refuse_foreign
from sv_utils.tokenizer import Tokenizer

FORMAT, VERSION = "sv-utils starspace", 1
Contents = tuple[Vocabulary, Array, Array]  # and the tables of the left side and of the targets
_NUMBER = np.dtype("<f4")
_DAMAGE = (zipfile.BadZipFile, LookupError, TypeError, ValueError, RuntimeError, EOFError)


@contextmanager
def staged_model(path: StrPath, inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """Yield a scratch path to `write` to. When the block ends well, all three files arrive."""
    path = Path(path).expanduser()
    if path.name in ("", "..") or path.suffix.lower() in (".tsv", ".vec"):
        raise InputError(
            f"A model cannot be named {path}. Give a plain name, such as model: "
            "model.tsv and model.vec are written beside it."
        )
    beside = _beside(path)
    with staged(path.parent, [*beside, path.name], inputs) as scratch:
        refuse_foreign(path, beside)
        yield scratch / path.name


def write(path: Path, vocabulary: Vocabulary, left: Array, right: Array) -> None:
    settings, tokenizer = vocabulary.parser.settings, vocabulary.parser.tokenizer
    numbers = "\t%.6g" * settings.dim + "\n"
    with (
        open(f"{path}.tsv", "w", encoding="utf-8", newline="\n") as tsv,
        open(f"{path}.vec", "w", encoding="utf-8", newline="\n") as vec,
    ):
        vec.write(f"{len(vocabulary)} {settings.dim}\n")
        for name, vector in zip(vocabulary.names, left, strict=True):
            line = name + numbers % tuple(vector.tolist())
            tsv.write(line)
            vec.write(line.replace("\t", " "))

    header = {
        "format": FORMAT,
        "version": VERSION,
        "settings": asdict(settings),
        "words": vocabulary.words,
        "labels": vocabulary.labels,
        "tokenizer": tokenizer.to_spec() if tokenizer else None,
        "sv_utils": {"files": fingerprints(path.parent, _beside(path), path.name)},
    }
    with zipfile.ZipFile(path, "w") as archive:
        # A ZipInfo of our own has a fixed date, so that equal models are equal files.
        archive.writestr(zipfile.ZipInfo("model.json"), json.dumps(header, ensure_ascii=False))
        for name, table in zip(_table_names(settings), (left, right), strict=False):
            archive.writestr(zipfile.ZipInfo(name), table.astype(_NUMBER, copy=False).tobytes())


def is_archive(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) == b"PK\x03\x04"


def read_archive(path: Path) -> Contents:
    try:
        with zipfile.ZipFile(path) as archive:
            if any(member.compress_type for member in archive.infolist()):
                raise ValueError("its members are compressed")  # so none outgrows the file
            header = json.loads(archive.read("model.json"))
            if (header["format"], header["version"]) != (FORMAT, VERSION):
                raise InputError(
                    f"{path} has the format {header['format']!r}, version {header['version']}, and "
                    f"this reads {FORMAT!r}, version {VERSION}. Upgrade sv-utils, or use the .tsv."
                )
            settings, spec = Settings(**header["settings"]), header["tokenizer"]
            tokenizer = Tokenizer.from_spec(spec, str(path)) if spec else None
            parser = LineParser(settings, tokenizer)
            vocabulary = Vocabulary(header["words"], header["labels"], parser)
            flat = [np.frombuffer(archive.read(name), _NUMBER) for name in _table_names(settings)]
        tables = [numbers.reshape(len(vocabulary), settings.dim).copy() for numbers in flat]
        return vocabulary, tables[0], tables[-1]
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(
            f"{path} is damaged, or no model from sv-utils embed ({error}). Copy or train it again."
        ) from error


def read_tsv(path: Path, settings: Settings, tokenizer: Tokenizer | None) -> Contents:
    """On each line a name and its numbers, with tabs between. One table then serves both sides."""
    vectors: dict[str, Array] = {}
    dim = 0
    for number, line in numbered_lines(path):
        if not line.strip():
            continue
        name, *cells = line.rstrip().split("\t")
        dim = dim or len(cells)
        try:
            vectors[name] = _vector(name, cells, dim, is_new=name not in vectors)
        except ValueError as error:
            raise InputError(
                f"{path}, line {number}: {error}. Give a model from sv-utils embed train, or "
                "a TSV with no header and on each line a token and its numbers, tab-separated."
            ) from error
    if not vectors:
        raise InputError(f"{path} is empty. Give a model from sv-utils embed train, or a TSV.")
    labels = [name for name in vectors if name.startswith(settings.label)]
    words = [name for name in vectors if not name.startswith(settings.label)]
    parser = LineParser(replace(settings, dim=dim, share_emb=True), tokenizer)
    table = np.array([vectors[name] for name in words + labels])
    return Vocabulary(words, labels, parser), table, table


def _beside(path: Path) -> list[str]:
    return [f"{path.name}.vec", f"{path.name}.tsv"]


def _table_names(settings: Settings) -> list[str]:
    return ["left.f32"] if settings.share_emb else ["left.f32", "right.f32"]


def _vector(name: str, cells: list[str], dim: int, is_new: bool) -> Array:
    if not cells or len(cells) != dim:
        raise ValueError(f"it has {len(cells)} numbers after a tab, and needs {dim or 'some'}")
    if not is_new or [name.encode()] != name.encode().split():
        raise ValueError(f"the token {name[:80]!r} is repeated, empty, or holds a space")
    vector = np.array(cells, np.float64)
    if not (np.abs(vector) < 1e15).all():  # also false for nan
        raise ValueError("a number is too large, or is nan")
    return vector.astype(np.float32)

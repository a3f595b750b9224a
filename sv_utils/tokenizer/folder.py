"""Find and read a tokenizer's files: GPT-2's own, a folder's, or the Hub's."""

import codecs
import io
import logging
import re
from collections.abc import Callable
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec

from sv_utils.bundled import DATASET
from sv_utils.errors import InputError
from sv_utils.files import StrPath
from sv_utils.tokenizer.patterns import Spec, flatten, pre_tokenizer, regex_of
from sv_utils.tokenizer.settings import FolderSettings

log = logging.getLogger("sv_utils")

END_OF_TEXT = "<|endoftext|>"
CONFIG = "tokenizer_config.json"
LOOKS_SPECIAL = re.compile(r"<.+>|\[.+]")

_GPT2_NAMES = ("gpt2", "openai-community/gpt2")
_TWO_FILES = [("vocab.json", "merges.txt"), ("gpt2-vocab.json", "gpt2-merges.txt")]
_OTHER_KINDS = {
    "vocab.txt": "WordPiece",
    "tokenizer.model": "SentencePiece",
    "spiece.model": "SentencePiece",
    "sentencepiece.bpe.model": "SentencePiece",
}
SETTINGS_FILES = [CONFIG, "config.json", "special_tokens_map.json", "added_tokens.json"]
# Punctuation and then a letter or a newline, as in `.com`: GPT-2's pattern cuts between the two.
_NOT_GPT2 = re.compile(r"[!-&(-/:-@\[-`{-~][A-Za-zĊ]")
_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")


def read_spec(source: StrPath, name: str = "") -> tuple[Spec, Spec]:
    """The contents of `tokenizer.json` and `tokenizer_config.json`, or their equivalent.

    A folder gives the ids that transformers' AutoTokenizer gives. A tokenizer.json that is named
    itself is followed to the letter. `name` is the name on the Hub, if `source` came from there.
    """
    path = locate(source)
    folder = folder_of(path)
    settings = read_settings(folder, name or str(source))
    versions = [*map(str, settings.config.get("fast_tokenizer_files") or ["tokenizer.json"])]
    if (file := path if path.is_file() else folder / Path(max(versions)).name).is_file():
        spec = read_json(file, _with_raw_merges)
        if not isinstance(spec.get("model"), dict):
            raise InputError(f"{file} is not a tokenizer.json. Name the folder that holds it.")
        settled, config = _settled(spec, settings, folder)
        # Format 1 was read without the other files, and what is stored keeps its ids.
        if _is_format_1(config):
            return spec, settings.config
        if path.is_file():
            return spec, config
        if _cuts(settled) != _cuts(spec):
            log.warning(
                f"transformers does not cut text as the tokenizer.json of {name or source} says, "
                "and these ids are those of transformers. To follow that file, name the file."
            )
        return settled, config
    for vocab, merges in _TWO_FILES:
        if (folder / vocab).is_file() and (folder / merges).is_file():
            return read_two_files(folder / vocab, folder / merges, settings)
    for name, kind in _OTHER_KINDS.items():
        if (folder / name).is_file():
            raise InputError(
                f"{source} is a {kind} tokenizer ({name}) with no tokenizer.json. "
                "Use a byte-level BPE tokenizer, such as gpt2."
            )
    raise InputError(
        f"{source} holds no whole tokenizer. It needs tokenizer.json, or vocab.json and "
        "merges.txt, or gpt2-vocab.json and gpt2-merges.txt."
    )


def locate(source: StrPath) -> Path:
    """The folder or file that a name stands for. Fetches from the Hub if it must."""
    path = Path(source).expanduser()
    # A folder of the user's that holds a tokenizer comes first, whatever it is called.
    if isinstance(source, str) and source in _GPT2_NAMES and not any(path.glob("*.json")):
        return DATASET / "GPT2"
    if path.exists():
        return path
    if not isinstance(source, str) or not _HUB_NAME.fullmatch(source):
        raise InputError(f"There is no tokenizer at {source}. Check the path.")

    from huggingface_hub import snapshot_download
    from huggingface_hub.utils import disable_progress_bars

    wanted = ["tokenizer.json", "tokenizer.*.json", "chat_template.jinja", *SETTINGS_FILES]
    try:
        with disable_progress_bars():
            return Path(
                snapshot_download(source, allow_patterns=[*wanted, *_TWO_FILES[0], *_OTHER_KINDS])
            )
    except Exception as error:  # the Hub client passes on its HTTP library's errors too
        raise InputError(
            f"{source} is not a folder here, and the Hugging Face Hub did not give it "
            f"({type(error).__name__}). Check the name and the network, or use gpt2, which needs "
            "no download."
        ) from error


def folder_of(path: Path) -> Path:
    return path if path.is_dir() else path.parent


def read_config(folder: Path) -> Spec:
    return read_json(folder / CONFIG) if (folder / CONFIG).is_file() else {}


def read_settings(folder: Path, name: str = "") -> FolderSettings:
    files = [folder / name for name in SETTINGS_FILES]
    config, model, special, added = (read_json(f) if f.is_file() else {} for f in files)
    if (folder / "chat_template.jinja").is_file():
        config["chat_template"] = read_text(folder / "chat_template.jinja")
    # A GPT of ours was trained with its tokenizer.json, whatever its type.
    return FolderSettings(config, {} if "sv_utils" in model else model, special, added, name)


def _settled(
    spec: Spec, settings: FolderSettings, folder: Path, two: bool = False
) -> tuple[Spec, Spec]:
    try:
        return settings.apply(spec, two)
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise InputError(
            f"{folder} is a damaged tokenizer ({error}). Mend that, or fetch it again."
        ) from error


def _is_format_1(config: Spec) -> bool:
    mark = config.get("sv_utils")
    is_ours = isinstance(mark, dict) and mark.get("format") == 1
    return is_ours and config.get("tokenizer_class") == "PreTrainedTokenizerFast"


def _cuts(spec: Spec) -> list:
    steps = flatten(spec.get("pre_tokenizer"))
    return [regex_of(s) or s["type"] for s in steps if s["type"] != "ByteLevel" or regex_of(s)]


def read_id_map(path: Path) -> dict[int, int] | None:
    if not path.is_file():
        return None
    pairs = read_json(path).items()
    if not all(old.isdecimal() and isinstance(new, int) for old, new in pairs):
        raise InputError(f"{path} is damaged: it must map ids to ids. Remove it, and train again.")
    return {int(old): new for old, new in pairs}


def files_of(source: object) -> list[Path]:
    """The files of a named tokenizer, which no output may replace. One in memory has none."""
    if not isinstance(source, str | PathLike):
        return []
    path = locate(source)
    beside = folder_of(path).iterdir()
    return [f for f in beside if f.is_file() and (f == path or f.suffix in (".json", ".txt"))]


def read_two_files(
    vocab_file: Path, merges_file: Path, settings: FolderSettings
) -> tuple[Spec, Spec]:
    """`read_spec` for `vocab.json` and `merges.txt`. On their own, they mean GPT-2's pattern."""
    vocab = read_json(vocab_file)
    if not all(isinstance(id, int) for id in vocab.values()):
        raise InputError(f"{vocab_file} is not a vocab.json: it must give each token a number.")
    merges = []
    for number, line in enumerate(read_text(merges_file).split("\n"), 1):
        if not line.strip() or (number == 1 and line.startswith("#version")):
            continue
        parts = line.split()
        if len(parts) != 2 or not vocab.keys() >= {*parts, parts[0] + parts[1]}:
            raise InputError(
                f"{merges_file}, line {number}: {line[:60]!r} is not a merge of two tokens of "
                f"{vocab_file.name} into a third. Check that the two files belong together."
            )
        merges.append(tuple(parts))

    # The two files do not mark special tokens. They are the bracketed ones that no merge makes.
    made = {left + right for left, right in merges}
    unmade = [token for token in vocab if len(token) > 1 and token not in made]
    bracketed = [added_token(t, vocab[t]) for t in unmade if LOOKS_SPECIAL.fullmatch(t)]
    has_class = bool(settings.row())
    prefix_space = {"add_prefix_space": bool(settings.config.get("add_prefix_space"))}
    spec: Spec = {
        "added_tokens": [] if has_class else bracketed,
        "pre_tokenizer": pre_tokenizer("gpt2") | prefix_space,
        "decoder": pre_tokenizer("gpt2"),
        "model": {"type": "BPE", "vocab": vocab, "merges": merges},
    }
    spec, config = _settled(spec, settings, vocab_file.parent, two=True)
    whole = {token["content"] for token in bracketed + spec["added_tokens"]}
    if lost := _lost_merge(vocab, made, [token for token in unmade if token not in whole]):
        raise InputError(
            f"{merges_file} is empty or cut short: none of its {len(merges):,} merges makes "
            f"{lost!r}, which is in {vocab_file.name}. Fetch or copy it again."
        )
    if not has_class and len([*filter(_NOT_GPT2.search, made)]) > len(made) / 100:
        raise InputError(
            f"{merges_file} was not learned with GPT-2's split pattern, and does not say with "
            f"which. Put the model's tokenizer.json or {CONFIG} beside it, and name the folder."
        )
    return spec, config


def _lost_merge(vocab: dict[str, int], made: set[str], unmade: list[str]) -> str | None:
    """A token that one more merge would make. Those before the alphabet are special ones."""
    symbols = [token for token in vocab if len(token) == 1]
    parts, first = made.union(symbols), min(map(vocab.__getitem__, symbols), default=0)
    for token in unmade:
        cuts = range(1, len(token)) if vocab[token] > first and len(token) < 1024 else []
        if any(token[:at] in parts and token[at:] in parts for at in cuts):
            return token
    return None


def added_token(content: str, id: int, special: bool = True) -> Spec:
    flags = {"single_word": False, "lstrip": False, "rstrip": False, "normalized": False}
    return {"id": id, "content": content, **flags, "special": special}


def model_kind(spec: Spec) -> str:
    """BPE, WordPiece, Unigram or WordLevel. Older files leave the type out."""
    model = spec["model"]
    signs = {"merges": "BPE", "unk_id": "Unigram", "max_input_chars_per_word": "WordPiece"}
    return model.get("type") or next((signs[key] for key in signs if key in model), "WordLevel")


def _read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes().removeprefix(codecs.BOM_UTF8)
    except FileNotFoundError:
        raise InputError(f"There is no file {path}. Check the name.") from None


def read_text(path: Path) -> str:
    try:
        return io.StringIO(_read_bytes(path).decode(), newline=None).read()
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text, so it is not a tokenizer file.") from error


def _with_raw_merges(data: bytes) -> Any:
    """A tokenizer.json whose merges are still JSON, for `merge_ids`."""

    def opened(json: Any, **special: Callable[[Any], Any]) -> Spec:
        parts = msgspec.json.decode(json, type=dict[str, msgspec.Raw])
        return {key: special.get(key, msgspec.json.decode)(part) for key, part in parts.items()}

    try:
        return opened(data, model=partial(opened, merges=lambda raw: raw))
    except msgspec.ValidationError:  # it is some other JSON
        return {}


def read_json(path: Path, decode: Callable[[bytes], Any] = msgspec.json.decode) -> dict[str, Any]:
    try:
        value = decode(_read_bytes(path))
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}. Fetch or save it again.") from error
    if not isinstance(value, dict):
        raise InputError(f"{path} is not a tokenizer file: it does not hold a JSON object.")
    return value

"""Find and read a tokenizer's files: GPT-2's own, a folder's, or the Hub's."""

import re
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec

from sv_utils.bundled import DATASET
from sv_utils.errors import InputError
from sv_utils.files import StrPath
from sv_utils.tokenizer.patterns import Spec, pre_tokenizer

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
_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")


def read_spec(source: StrPath) -> tuple[Spec, Spec]:
    """The contents of `tokenizer.json` and `tokenizer_config.json`, or their equivalent."""
    path = locate(source)
    folder = folder_of(path)
    config = read_config(folder)
    if (folder / "chat_template.jinja").is_file():
        config["chat_template"] = read_text(folder / "chat_template.jinja")
    if path.is_file() or (path := folder / "tokenizer.json").is_file():
        spec = read_json(path)
        if not isinstance(spec.get("model"), dict):
            raise InputError(f"{path} is not a tokenizer.json. Name the folder that holds it.")
        return spec, config
    for vocab, merges in _TWO_FILES:
        if (folder / vocab).is_file() and (folder / merges).is_file():
            return read_two_files(folder / vocab, folder / merges, config), config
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

    wanted = ["tokenizer.json", CONFIG, "chat_template.jinja", "added_tokens.json"]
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


def read_id_map(path: Path) -> dict[int, int] | None:
    if not path.is_file():
        return None
    pairs = read_json(path).items()
    if not all(old.isdecimal() and isinstance(new, int) for old, new in pairs):
        raise InputError(f"{path} is damaged: it must map ids to ids. Train the tokenizer again.")
    return {int(old): new for old, new in pairs}


def files_of(source: object) -> list[Path]:
    """The files of a named tokenizer, which no output may replace. One in memory has none."""
    if not isinstance(source, str | PathLike):
        return []
    path = locate(source)
    beside = folder_of(path).iterdir()
    return [f for f in beside if f.is_file() and (f == path or f.suffix in (".json", ".txt"))]


def read_two_files(vocab_file: Path, merges_file: Path, config: Spec) -> Spec:
    """`vocab.json` and `merges.txt` as a `tokenizer.json`. They always mean GPT-2's pattern."""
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
    added = {vocab[t]: added_token(t, vocab[t]) for t in unmade if LOOKS_SPECIAL.fullmatch(t)}
    if (extra := vocab_file.with_name("added_tokens.json")).is_file():
        added |= {id: added_token(token, id) for token, id in read_json(extra).items()}
    for id, entry in config.get("added_tokens_decoder", {}).items():
        added[int(id)] = added_token(entry["content"], int(id)) | entry
    return {
        "added_tokens": list(added.values()),
        "pre_tokenizer": pre_tokenizer("gpt2")
        | {"add_prefix_space": bool(config.get("add_prefix_space"))},
        "decoder": pre_tokenizer("gpt2"),
        "model": {"type": "BPE", "vocab": vocab, "merges": merges},
    }


def added_token(content: str, id: int, special: bool = True) -> Spec:
    flags = {"single_word": False, "lstrip": False, "rstrip": False, "normalized": False}
    return {"id": id, "content": content, **flags, "special": special}


def model_kind(spec: Spec) -> str:
    """BPE, WordPiece, Unigram or WordLevel. Older files leave the type out."""
    model = spec["model"]
    signs = {"merges": "BPE", "unk_id": "Unigram", "max_input_chars_per_word": "WordPiece"}
    return model.get("type") or next((signs[key] for key in signs if key in model), "WordLevel")


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        raise InputError(f"There is no file {path}. Check the name.") from None
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text, so it is not a tokenizer file.") from error


def read_json(path: Path) -> dict[str, Any]:
    try:
        value = msgspec.json.decode(read_text(path))
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}. Fetch or save it again.") from error
    if not isinstance(value, dict):
        raise InputError(f"{path} is not a tokenizer file: it does not hold a JSON object.")
    return value

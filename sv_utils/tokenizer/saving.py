"""Write a tokenizer folder that other libraries read, whole or not at all."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from sv_utils.files import StrPath, refuse_foreign, staged, write_text
from sv_utils.tokenizer.folder import CONFIG

if TYPE_CHECKING:
    from sv_utils.tokenizer.model import Tokenizer

FORMAT_VERSION = 1
ID_MAP = "old_to_new_ids.json"

# In order of arrival. Neither tokenizer.json nor the two-file form opens before the rest is there.
_OURS = [CONFIG, ID_MAP, "merges.txt", "tokenizer.json", "vocab.json"]
_ALSO_READ_BY_LOADERS = ["added_tokens.json", "special_tokens_map.json", "chat_template.jinja"]
# These describe the base's files or ids, and tokenizer.json now does that.
_OUTDATED_KEYS = {"added_tokens_decoder", "auto_map", "vocab_size", "name_or_path", "sv_utils"}


@contextmanager
def staged_folder(folder: StrPath, inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """Like `files.staged`, and it replaces only a tokenizer that we saved ourselves."""
    with staged(folder, _OURS, inputs) as scratch:
        ours = []
        with suppress(OSError, ValueError, LookupError, TypeError):
            ours = json.loads((scratch.parent / CONFIG).read_bytes())["sv_utils"]["files"]
        refuse_foreign(scratch.parent, _OURS + _ALSO_READ_BY_LOADERS, ours)
        yield scratch


def write_files(tokenizer: Tokenizer, folder: Path) -> None:
    spec = tokenizer.to_spec()
    texts = {"tokenizer.json": json.dumps(spec, ensure_ascii=False)}
    if tokenizer.fits_two_files:
        # Older Megatron opens vocab.json in the locale's encoding, so it is plain ASCII. It also
        # drops the first and last piece of merges.txt unseen: hence the header and final newline.
        texts["vocab.json"] = json.dumps(spec["model"]["vocab"])
        lines = ["#version: 0.2", *map(" ".join, spec["model"]["merges"]), ""]
        texts["merges.txt"] = "\n".join(lines)
    if tokenizer.old_to_new_ids is not None:
        texts[ID_MAP] = json.dumps(tokenizer.old_to_new_ids)
    config = {key: value for key, value in tokenizer.config.items() if key not in _OUTDATED_KEYS}
    config |= {
        "tokenizer_class": "PreTrainedTokenizerFast",  # the one class that follows tokenizer.json
        "clean_up_tokenization_spaces": False,
        "eos_token": tokenizer.end_of_document,
        "sv_utils": {"format": FORMAT_VERSION, "files": sorted([CONFIG, *texts])},
    }
    texts[CONFIG] = json.dumps(config, indent=2) + "\n"
    for name, text in texts.items():
        write_text(folder / name, text)

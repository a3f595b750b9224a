"""From text in any language to a GPT tokenizer and a Megatron dataset.

Each name is imported when first used, because Numba and pandas take a while to load.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sv_utils.bpe.train import train as train
    from sv_utils.corpus.catalog import download as download
    from sv_utils.corpus.prepare import prepare as prepare
    from sv_utils.corpus.read import read as read
    from sv_utils.course.start import start as start
    from sv_utils.errors import InputError as InputError
    from sv_utils.measure.compare import compare as compare
    from sv_utils.megatron.indexed import IndexedDataset as IndexedDataset
    from sv_utils.megatron.inspection import inspect as inspect
    from sv_utils.megatron.preprocess import preprocess as preprocess
    from sv_utils.tokenizer import Tokenizer as Tokenizer

__version__ = "0.1.1"

_HOMES = {
    "IndexedDataset": "megatron.indexed",
    "InputError": "errors",
    "Tokenizer": "tokenizer",
    "compare": "measure.compare",
    "download": "corpus.catalog",
    "inspect": "megatron.inspection",
    "prepare": "corpus.prepare",
    "preprocess": "megatron.preprocess",
    "read": "corpus.read",
    "start": "course.start",
    "train": "bpe.train",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'sv_utils' has no attribute {name!r}")
    return getattr(import_module(f"sv_utils.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]

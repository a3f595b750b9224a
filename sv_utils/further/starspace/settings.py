"""StarSpace's options, with its defaults. The command line is made from this one list."""

from dataclasses import dataclass, field, fields
from numbers import Real
from typing import Any

from sv_utils.errors import InputError, require_choice, require_count

_CHOICES = {"loss": ("hinge", "softmax"), "similarity": ("cosine", "dot")}
_MANY = 10**9


def _option(default: Any, help: str, least: float = 0, most: float = 1_000) -> Any:
    return field(default=default, metadata={"help": help, "range": (least, most)})


def flag(name: str) -> str:
    """StarSpace's spelling: `train_mode` is `trainMode`."""
    first, *rest = name.split("_")
    return first + "".join(word.capitalize() for word in rest)


@dataclass(frozen=True)
class Settings:
    train_mode: int = _option(
        0, "what predicts what: 0 words a label, 1-4 labels labels, 5 words a word", most=5
    )
    train_word: bool = _option(False, "train mode 5 beside the other mode")
    word_weight: float = _option(0.5, "with trainWord, the share of the rate that words get")
    ws: int = _option(5, "the window: this many words before, and one fewer after", least=1)
    dim: int = _option(100, "numbers in a vector", 1, 4_096)
    epoch: int = _option(5, "passes over the examples", 1, _MANY)
    lr: float = _option(0.01, "the learning rate at the start")
    term_lr: float = _option(1e-9, "the learning rate at the end")
    loss: str = _option("hinge", "hinge or softmax")
    margin: float = _option(0.05, "how far the target must beat a negative, for the hinge loss")
    similarity: str = _option("cosine", "cosine or dot")
    p: float = _option(0.5, "with dot, a sum of n rows is divided by n to this power", most=4)
    neg_search_limit: int = _option(50, "negatives drawn for each batch", 1, 10_000)
    max_neg_samples: int = _option(10, "negatives that the hinge loss keeps", 1, 10_000)
    batch_size: int = _option(5, "examples that share their negatives", least=1)
    adagrad: bool = _option(True, "slow down the rows that have moved most")
    share_emb: bool = _option(True, "one table for both sides")
    norm: float = _option(1.0, "rows are cut to this length", 1e-6, 1e6)
    init_rand_sd: float = _option(0.001, "the spread of the first, random rows", least=1e-9)
    min_count: int = _option(1, "rarer words are left out", 1, _MANY)
    min_count_label: int = _option(1, "rarer labels are left out", 1, _MANY)
    label: str = _option("__label__", "the prefix that marks a label")
    normalize_text: bool = _option(False, "lower-case the words")
    max_train_time: float = _option(8_640_000.0, "stop after this many seconds", 1e-6, _MANY)
    validation_patience: int = _option(
        10, "epochs in a row that may pass with no better validation loss", most=_MANY
    )
    seed: int = _option(0, "with one thread, the same seed gives the same model", most=2**63)

    def __post_init__(self) -> None:
        for option in fields(self):
            name, value = option.name, getattr(self, option.name)
            kind: Any = type(option.default)
            least, most = option.metadata["range"]
            if name in _CHOICES:
                require_choice(name, value, _CHOICES[name])
            elif kind is str:
                if not isinstance(value, str) or [value] != value.split():
                    raise InputError(f"{name} must be some text with no spaces, not {value!r}.")
            elif kind is bool:
                if value not in (False, True):
                    raise InputError(f"{flag(name)} must be 0 or 1, not {value!r}.")
            elif kind is int:
                require_count(flag(name), value, most, least)
            elif not isinstance(value, Real) or not least <= float(value) <= most:
                raise InputError(f"{flag(name)} must be from {least:,} to {most:,}, not {value!r}.")
            object.__setattr__(self, name, kind(value))  # so that one compiled kernel serves all
        if self.term_lr > self.lr:
            raise InputError("The rate falls from lr to termLr, so lr cannot be the smaller one.")

    @property
    def modes(self) -> list[int]:
        return [self.train_mode] + [5] * (self.train_word and self.train_mode != 5)

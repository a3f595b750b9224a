"""What a training run is asked to do, and what it reports."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from sv_utils.errors import InputError, require_count


@dataclass(frozen=True)
class Plan:
    steps: int
    batch_size: int = 8  # samples in a step, over all workers together
    learning_rate: float = 3e-3  # at its peak
    seed: int = 0  # of the shuffle
    evaluations: int = 5  # times to score the held-out part and save, besides the start
    average_every: int = 0  # steps between averages of the weights; 0 averages each gradient

    def __post_init__(self) -> None:
        for name in ("steps", "batch_size", "evaluations"):
            require_count(name, getattr(self, name))
        require_count("average_every", self.average_every, least=0)
        require_count("seed", self.seed, 2**64 - 1, least=0)
        if not 0 < self.learning_rate < math.inf:
            raise InputError(f"learning_rate must be above 0, not {self.learning_rate!r}.")

    def rate_at(self, step: int) -> float:
        """Up in a line for the first tenth of the steps, then down in a line. Steps start at 1."""
        peak = math.ceil(self.steps / 10)
        return self.learning_rate * min(
            step / peak, (self.steps + 1 - step) / (self.steps + 1 - peak)
        )

    def evaluates_at(self, step: int) -> bool:
        """True at evenly spaced steps, of which the last step is one."""
        return step * self.evaluations // self.steps > (step - 1) * self.evaluations // self.steps


class Score(NamedTuple):
    """How surprised a model was by a text, in all, and how long the text was."""

    nats: float
    tokens: int
    bytes: int

    @property
    def loss_per_token(self) -> float:
        return self.nats / self.tokens

    @property
    def bits_per_byte(self) -> float:
        return self.nats / math.log(2) / self.bytes

    def __repr__(self) -> str:
        return (
            f"{self.bits_per_byte:.3f} bits per byte (loss per token {self.loss_per_token:.3f}; "
            f"{self.tokens:,} tokens, {self.bytes:,} bytes)"
        )


@dataclass(repr=False)
class History:
    losses: list[float] = field(default_factory=list)  # per token, on each step's whole batch
    scores: dict[int, Score] = field(default_factory=dict)  # on the held-out part, by step

    @property
    def final(self) -> Score:
        return self.scores[len(self.losses)]

    def __repr__(self) -> str:
        return "\n".join(f"step {step:>6,}: {score}" for step, score in self.scores.items())

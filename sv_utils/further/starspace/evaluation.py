"""How well a model ranks: where the right target comes among all labels, or in mode 5 all words."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from sv_utils.errors import InputError
from sv_utils.further.starspace.examples import Bags, Task
from sv_utils.further.starspace.settings import Settings
from sv_utils.further.starspace.step import project
from sv_utils.kernels import Array

_SCORES_AT_ONCE = 2**22
_EXAMPLES_AT_ONCE = 4_096


@dataclass(repr=False)
class Evaluation:
    ranks: Array  # of each example's target; 1 is best
    skipped: str  # a sentence, if some lines gave no example

    def hits(self, k: int) -> float:
        """The share of the examples whose target is among the best `k`."""
        return float(np.mean(self.ranks <= k))

    @property
    def mean_rank(self) -> float:
        return float(self.ranks.mean())

    def __repr__(self) -> str:
        figures = [f"hit@{k}: {self.hits(k):.4f}" for k in (1, 10, 20, 50)]
        figures += [f"mean rank: {self.mean_rank:.2f}", f"examples: {len(self.ranks):,}"]
        return "\n".join([*figures, self.skipped]).strip()


class Ranked(NamedTuple):
    """Some examples, with the score that each gives to each candidate."""

    lefts: Bags
    targets: Bags
    scores: Array  # a column for each of the model's `candidates`
    ranks: Array


class Embeddings(Protocol):
    """What ranking needs of a model."""

    settings: Settings
    vectors: Array
    target_vectors: Array

    @property
    def candidates(self) -> range: ...

    @property
    def candidate_vectors(self) -> Array: ...


def rank(model: Embeddings, task: Task, exclude_left: bool) -> Iterator[Ranked]:
    random, candidates = np.random.default_rng(model.settings.seed), model.candidates
    step = int(np.clip(_SCORES_AT_ONCE // len(candidates), 1, _EXAMPLES_AT_ONCE))
    for start in range(0, len(task), step):
        lefts, targets = task.examples(start, min(start + step, len(task)), random)
        vectors = project(model.vectors, lefts, model.settings)
        scores = vectors @ model.candidate_vectors.T
        if task.mode == 2:  # the target is several labels together, so it is no candidate
            own = (vectors * project(model.target_vectors, targets, model.settings)).sum(axis=1)
        else:
            own = scores[np.arange(len(scores)), targets.rows - candidates.start]
        if exclude_left:
            _strike_out(scores, lefts, candidates)
        rivals = scores.copy()
        _strike_out(rivals, targets, candidates)
        better, tied = (rivals > own[:, None]).sum(axis=1), (rivals == own[:, None]).sum(axis=1)
        yield Ranked(lefts, targets, scores, 1 + better + random.binomial(tied, 0.5))


def best(scores: Array, k: int, first_row: int = 0) -> dict[int, float]:
    """The `k` highest scores by row, best first, but none that is struck out."""
    if k < 1:
        raise InputError(f"K must be 1 or more, not {k}.")
    places = np.argpartition(-scores, k)[:k] if k < len(scores) else np.arange(len(scores))
    places = places[np.lexsort((places, -scores[places]))]
    return {first_row + at: float(scores[at]) for at in places.tolist() if scores[at] > -np.inf}


def _strike_out(scores: Array, bags: Bags, candidates: range) -> None:
    inside = (bags.rows >= candidates.start) & (bags.rows < candidates.stop)
    scores[bags.owners()[inside], bags.rows[inside] - candidates.start] = -np.inf

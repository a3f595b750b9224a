"""Charts of training runs."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import TYPE_CHECKING

import pandas as pd

from sv_utils.views.charts import chart

if TYPE_CHECKING:
    from sv_utils.further.gpt import History


def score_table(histories: Mapping[tuple[str, int], History], budget: float) -> pd.DataFrame:
    """A row for each held-out score of runs, by (tokenizer, seed), that used `budget` FLOPs."""
    return pd.DataFrame(
        {
            "tokenizer": name,
            "seed": seed,
            "GFLOPs": step / len(history.losses) * budget / 1e9,
            "loss per token": score.loss_per_token,
            "bits per byte": score.bits_per_byte,
        }
        for (name, seed), history in histories.items()
        for step, score in history.scores.items()
        if step > 0  # the untrained model is so bad that it would flatten the curves
    )


def seed_curves(scores: pd.DataFrame, measure: str) -> None:
    """For each tokenizer, the mean over the seeds as a line, and their range as a band."""
    groups = scores.groupby("tokenizer", sort=False)
    curves = {
        name: rows.groupby("GFLOPs")[measure].agg(["mean", "min", "max"]) for name, rows in groups
    }
    best = min(curves, key=lambda name: curves[name]["mean"].iloc[-1])
    title = f"By {measure}, “{best}” ends lowest"
    x = "compute (billions of FLOPs)"
    with chart(title, x, f"{measure} on held-out text") as axes:
        for (name, curve), marker in zip(curves.items(), cycle("os^Dv")):
            axes.plot(curve.index, curve["mean"], marker=marker, label=name)
            axes.fill_between(curve.index, curve["min"], curve["max"], alpha=0.25)
        axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))


def drift_chart(gaps: Mapping[str, Sequence[float]], average_every: int) -> None:
    """Each run's loss minus that of one process, step by step."""
    largest = max(abs(gap) for run in gaps.values() for gap in run)
    title = f"The loss of two workers drifts up to {largest:.3f} from that of one"
    with chart(title, "step (grey lines: the weights are averaged)", "difference in loss") as axes:
        for name, run in gaps.items():
            axes.plot(range(1, len(run) + 1), run, label=name)
        for step in range(average_every, max(map(len, gaps.values())) + 1, average_every):
            axes.axvline(step, color="0.85", zorder=0)
        axes.margins(y=0.3)
        axes.legend(loc="upper left", ncols=2)

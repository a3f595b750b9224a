"""The look that all charts share. Keep corpus text out of them: matplotlib lacks the fonts."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from textwrap import fill
from typing import Any

import matplotlib.pyplot as plt

COLOURS = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000"]  # Okabe-Ito
_STYLE: Any = {
    "axes.prop_cycle": plt.cycler(color=COLOURS),  # type: ignore[attr-defined]
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "figure.facecolor": "white",  # so that it reads in the dark theme too
    "legend.frameon": False,
    "text.parse_math": False,  # a $ in a name is only a $
}


@contextmanager
def chart(title: str, x: str, y: str, height: float = 3.6) -> Iterator[Any]:
    """Yield axes to draw on, and show them afterwards. Let the title state the finding."""
    with plt.rc_context(_STYLE):
        _, axes = plt.subplots(figsize=(7.5, height), layout="constrained")
        axes.set(title=fill(title, 64), xlabel=x, ylabel=y)
        yield axes
        plt.show()


def bar_chart(values: Mapping[str, float], title: str, unit: str, format: str = "{:,.2f}") -> None:
    with chart(title, unit, "", height=1.3 + 0.36 * len(values)) as axes:
        names = list(values.keys())
        bars = axes.barh(names, [values[name] for name in names])
        axes.bar_label(bars, fmt=format.format, padding=3)
        axes.xaxis.set_major_formatter("{x:,.10g}")
        axes.margins(x=0.1)
        axes.invert_yaxis()

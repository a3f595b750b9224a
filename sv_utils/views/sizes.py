"""A slider for the vocabulary size: the text splits anew, and a dot moves along the curve."""

import base64
import math

import ipywidgets
import numpy as np
import pandas as pd

from sv_utils.sweep import Sweep
from sv_utils.views.display import Live, Picture
from sv_utils.views.pieces import as_text, pieces_of
from sv_utils.views.tokens import MOST_CHARACTERS, boxes, token_count

_LEFT, _RIGHT, _TOP, _BOTTOM = 50, 530, 16, 160  # the plot's edges in a picture of 560 by 205


def slider_stops(sweep: Sweep) -> list[int]:
    """Round sizes, evenly spaced on the curve's axis, with both ends and the table's own."""
    first, last = int(sweep.curve.index[0]), int(sweep.curve.index[-1])
    rounded = {int(float(f"{size:.2g}")) for size in np.geomspace(first, last, 40)}
    return sorted({first, last, *sweep.table.index} | {n for n in rounded if first < n < last})


def show_size(sweep: Sweep, text: str, size: int) -> Picture:
    """How the tokenizer splits a text at one size, and where that size lies on the curve."""
    split = pieces_of(sweep.encode(text[:MOST_CHARACTERS], size), sweep.tokenizer)
    summary = (
        f"{size:,} entries: {token_count(len(split), text)} for this text, "
        f"and {sweep.curve[size]:.2f} bytes per token on held-out text"
    )
    # As an image, because an untrusted notebook loses its <svg> elements.
    image = base64.b64encode(curve_svg(sweep.curve[slider_stops(sweep)], size).encode()).decode()
    return Picture(
        f'<b>{summary}</b><br><img alt="Bytes per token against vocabulary size" '
        f'style="max-width:100%" src="data:image/svg+xml;base64,{image}">{boxes(split)}',
        f"{summary}\n{as_text(split)}",
    )


def curve_svg(curve: pd.Series, marked: int) -> str:
    """Drawn by hand, because matplotlib needs longer than a slider can wait."""
    first, last, top = curve.index[0], curve.index[-1], math.ceil(curve.max())

    def x(size: int) -> int:
        return round(_LEFT + (_RIGHT - _LEFT) * math.log(size / first) / math.log(last / first))

    def y(value: float) -> int:
        return round(_BOTTOM - (_BOTTOM - _TOP) * value / top)

    sizes = [size for power in range(12) if first < (size := 500 * 2**power) <= last]
    labels = [(x(size), _BOTTOM + 16, f"{size:,}") for size in [first, *sizes]]
    labels += [(_LEFT - 14, y(n) + 4, f"{n}") for n in range(0, top + 1, math.ceil(top / 5))]
    labels += [((_LEFT + _RIGHT) // 2, _BOTTOM + 36, "entries")]
    points = " ".join(f"{x(size)},{y(value)}" for size, value in curve.items())
    height = y(np.interp(marked, curve.index, curve))
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" width="560" height="205" font-size="12" '
        'font-family="sans-serif" text-anchor="middle">'
        '<rect width="560" height="205" fill="white"/>'
        f'<path d="M{_LEFT},{_TOP}V{_BOTTOM}H{_RIGHT}" fill="none" stroke="black"/>'
        f'<polyline points="{points}" fill="none" stroke="#0072B2" stroke-width="2"/>'
        f'<circle cx="{x(marked)}" cy="{height}" r="6" fill="#E69F00" stroke="black"/>'
        '<text transform="translate(16,88) rotate(-90)">bytes per token</text>'
        + "".join(f'<text x="{at}" y="{down}">{label}</text>' for at, down, label in labels)
        + "</svg>"
    )


def size_slider(sweep: Sweep, text: str) -> Live:
    stops = slider_stops(sweep)
    return Live(
        "Size slider",
        lambda size, text: show_size(sweep, text, size),
        text=ipywidgets.Textarea(text, description="Your text", rows=2),
        size=ipywidgets.SelectionSlider(
            options=[(f"{size:,}", size) for size in stops],
            value=min(stops, key=lambda size: abs(size - 2_000)),
            description="Entries",
        ),
    )

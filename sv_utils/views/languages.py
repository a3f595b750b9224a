"""What the translations of the Universal Declaration of Human Rights cost, side by side."""

from collections.abc import Iterable

import ipywidgets
import numpy as np
import pandas as pd

from sv_utils.course.texts import udhr, udhr_code
from sv_utils.tokenizer import Tokenizer
from sv_utils.views.charts import COLOURS, chart
from sv_utils.views.display import Live, Picture, note, stacked
from sv_utils.views.tokens import show_tokens


def ranking_chart(premiums: pd.Series, marked: Iterable[str], title: str) -> None:
    """`premiums` holds tokens against English by the translation's code, cheapest first."""
    with chart(title, "translations, cheapest first", "tokens for each English token", 4) as axes:
        axes.stairs(premiums, np.arange(len(premiums) + 1) + 0.5, fill=True, color=COLOURS[4])
        places = sorted({list(premiums.index).index(code) for code in marked})
        for order, place in enumerate(places):
            point = (place + 1, premiums.iloc[place])
            label = f"{udhr()[premiums.index[place]]['name']} {point[1]:.1f}"
            # The labels climb a staircase, so that no two of them meet.
            height = max(point[1] + 1, premiums.max() * (0.2 + 0.8 * order / len(places)))
            side = "left" if place < len(premiums) / 5 else "right"
            axes.plot([point[0]] * 2, [point[1], height], "-o", c="black", lw=0.6, markevery=[0])
            axes.text(point[0], height, label, ha=side, va="bottom")


def show_language(premiums: pd.Series, tokenizer: Tokenizer, code: str) -> Picture:
    """A translation's place in the ranking, and the split of its first article."""
    place = 1 + int((premiums < premiums[code]).sum())
    heading = note(
        f"{udhr()[code]['name']} (code {code}) is number {place} of {len(premiums)}: "
        f"{premiums[code]:.2f} tokens for each English token. Article 1:"
    )
    return stacked(heading, show_tokens(udhr()[code]["articles"][0], tokenizer))


def language_browser(premiums: pd.Series, tokenizer: Tokenizer, code: str) -> Live:
    names = sorted((udhr()[each]["name"], each) for each in premiums.index)
    return Live(
        "Language browser",
        lambda code: show_language(premiums, tokenizer, code),
        code=ipywidgets.Dropdown(options=names, value=udhr_code(code), description="Language"),
    )

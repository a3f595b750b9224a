"""How long each widget of the core takes from a changed control to its HTML, at 32,000 entries.

python benchmarks/widgets.py
"""

import os
import time
from collections.abc import Iterable
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import pandas as pd

import sv_utils
from sv_utils.course import Text, text_in, udhr
from sv_utils.sweep import sweep
from sv_utils.views import merge_stepper, merge_tree, tokens
from sv_utils.views.dataset import dataset_browser
from sv_utils.views.display import Live
from sv_utils.views.languages import language_browser
from sv_utils.views.merge_stepper import MOST_CHARACTERS as STEPPER_CHARACTERS
from sv_utils.views.merge_tree import MOST_CHARACTERS as TREE_CHARACTERS
from sv_utils.views.picker import picker
from sv_utils.views.playground import playground
from sv_utils.views.sizes import size_slider, slider_stops
from sv_utils.views.vocabulary import vocabulary_browser

CHANGES = 30


def report(live: Live, case: str, control: str, values: Iterable[object]) -> None:
    times = []
    for value in values:
        started = time.perf_counter()
        live.controls[control].value = value
        times.append(1000 * (time.perf_counter() - started))
    print(f"| {live.title} | {case} | {median(times):.1f} | {max(times):.1f} |")


def time_on(text: Text, gpt2: sv_utils.Tokenizer, folder: Path) -> None:
    """Each widget with the longest text that it takes."""
    tokenizer, whole = sv_utils.train(text.train, progress=False), " ".join(text.held_out)

    def typed(live: Live, control: str, size: int) -> None:
        passages = [whole[n * size :][:size] for n in range(CHANGES)]
        report(live, f"{size:,} new characters of {text.name}", control, filter(None, passages))

    typed(playground([tokenizer, gpt2]), "text", tokens.MOST_CHARACTERS)
    typed(merge_tree(tokenizer), "word", TREE_CHARACTERS)
    typed(merge_stepper(text.sample), "text", STEPPER_CHARACTERS)
    queries = [whole[:1], whole[:3], "", "e", "#300"]
    report(vocabulary_browser(tokenizer, order="longest"), text.name, "query", queries)
    sizes = sweep(tokenizer, text.held_out, progress=False)
    slider = size_slider(sizes, whole[: tokens.MOST_CHARACTERS])
    report(slider, text.name, "size", slider_stops(sizes))
    prefix = sv_utils.preprocess(text.train, folder / text.name, tokenizer, progress=False).prefix
    dataset = sv_utils.IndexedDataset(prefix)
    numbers = range(1, len(dataset), len(dataset) // CHANGES)
    report(dataset_browser(dataset, tokenizer), text.name, "number", numbers)


def main() -> None:
    print("| Widget | Change | Median ms | Slowest ms |\n|---|---|--:|--:|")
    gpt2 = sv_utils.Tokenizer.load("gpt2")
    with TemporaryDirectory() as folder:
        os.environ["SV_UTILS_WORK"] = folder  # the picker saves each choice
        report(picker(), "another language", "language", ["fi", "el", "ja", "sv"])
        for code in ("sv", "ja"):
            time_on(text_in(code), gpt2, Path(folder))
    ranking = pd.Series(range(len(udhr())), list(udhr()))  # the order does not affect the time
    report(language_browser(ranking, gpt2, "eng"), "another language", "code", udhr())


if __name__ == "__main__":
    main()

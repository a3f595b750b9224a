import base64
import re

import pandas as pd
import pytest

import sv_utils
from sv_utils import InputError
from sv_utils.course import udhr
from sv_utils.sweep import Sweep, sweep
from sv_utils.views.languages import language_browser
from sv_utils.views.sizes import show_size, size_slider, slider_stops

TEXT = [*udhr()["swe"]["articles"], "aaaaaaa      ....... 湖 🦌"]


@pytest.fixture(scope="module")
def sizes(small):
    return sweep(small, TEXT, [300, 1000, 2000])


@pytest.mark.parametrize("size", [300, 1000])
def test_a_row_equals_training_at_that_size(sizes, swedish, size):
    trained = sv_utils.train(swedish, size)
    expected = sv_utils.compare(trained, TEXT).iloc[0].drop(["entries", "unknown", "ignores"])
    expected["last merge count"] = trained.training.merge_counts[-1]
    assert sizes.table.loc[size].to_dict() == expected.to_dict()


@pytest.mark.parametrize("size", [257, 258, 411, 1999, 2000])
def test_the_curve_and_the_split_equal_the_truncated_tokenizer(sizes, small, size):
    truncated = small.truncated(size)
    assert sizes.encode("\n".join(TEXT), size) == truncated.encode("\n".join(TEXT))
    tokens = len(truncated.encode_many(TEXT)[0])
    assert sizes.curve[size] == len("".join(TEXT).encode()) / tokens


def test_a_continued_tokenizer_is_swept_from_its_base_on(small):
    continued = sv_utils.train(udhr()["fin"]["articles"], 2500, small)
    result = sweep(continued, TEXT)
    supported = 2000 + sum(continued.training.merge_counts >= 10)
    assert result.table.index.tolist() == [supported, 2500]
    assert result.curve[2000] == sv_utils.compare(small, TEXT)["bytes/token"].item()


def test_it_stops_where_the_corpus_runs_out():
    result = sweep(sv_utils.train(["hej hej"], 64_000), ["hej"])
    assert result.table["last merge count"].to_dict() == {260: 1}
    assert result.recommend().size == 260 and "Find more text" in result.recommend().reason
    assert slider_stops(result) == [257, 260]
    assert "260 entries: 1 token " in show_size(result, "hej", 260).text


def test_the_rule_weighs_work_against_the_corpus():
    columns = {"tokens": [100, 80, 70], "last merge count": [50, 10, 2]}
    made_up = Sweep(None, pd.DataFrame(columns, [1000, 2000, 4000]), None, {})
    # With hidden size 100 and two layers: 100 × 340,000, 80 × 440,000 and 70 × 640,000.
    assert made_up.costs(100, 2)["work"].tolist() == pytest.approx([1, 352 / 340, 448 / 340])
    assert made_up.recommend(100, 2).size == 1000
    assert made_up.recommend(4096, 32).size == 2000
    assert "The corpus is the limit" in made_up.recommend(4096, 32).reason
    assert "Try larger" in made_up.recommend(4096, 32, least_count=2).reason


def test_bad_requests_are_refused(gpt2, small, sizes):
    for call, message in [
        (lambda: sweep(gpt2, TEXT), "merge counts"),
        (lambda: sweep(sv_utils.train(["a"], 300), TEXT), "no merges"),
        (lambda: sweep(small, TEXT, []), "at least one size"),
        (lambda: sweep(small, TEXT, [100]), "at least 258"),
        (lambda: sizes.encode("a", 100), "at least 257"),
        (lambda: sizes.costs(hidden_size=0), "1 or more"),
    ]:
        with pytest.raises(InputError, match=message):
            call()


def test_the_slider_moves_the_dot_and_builds_no_encoder(sizes, monkeypatch):
    slider = size_slider(sizes, "<script> och")
    monkeypatch.setattr("sv_utils.tokenizer.library.tokenizers", None)
    dots = []
    for size in slider_stops(sizes):
        slider.controls["size"].value = size
        assert "<script>" not in slider.view.value
        svg = base64.b64decode(re.search('base64,(.+?)"', slider.view.value)[1]).decode()
        dots.append([int(n) for n in re.search(r'cx="(\d+)" cy="(\d+)"', svg).groups()])
    assert dots == sorted(dots, key=lambda dot: (dot[0], -dot[1])) and dots[0][1] > dots[-1][1]
    assert slider.picture.text.endswith("|·och")


def test_the_language_browser_gives_the_place_and_the_split(gpt2):
    browser = language_browser(pd.Series({"eng": 1.0, "swe": 2.2, "arb": 5.0}), gpt2, "eng")
    browser.controls["code"].value = "arb"
    assert "is number 3 of 3: 5.00" in browser.picture.text and 'dir="rtl"' in browser.view.value

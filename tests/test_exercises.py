"""Each check passes its solution, and fails its starter and the mistakes in wrong_answers/."""

import json
import runpy
from pathlib import Path

import pytest
from exercise_inputs import random_arguments
from refresh import NOTEBOOKS
from right_answers import RIGHT

from sv_utils import InputError
from sv_utils.course.checking import Case, all_exercises, check
from sv_utils.course.whose_code import yours_or_ours

EXERCISES = all_exercises()
WRONG = {
    name: answers
    for file in (Path(__file__).parent / "wrong_answers").glob("lab*.py")
    for name, answers in runpy.run_path(str(file))["WRONG"].items()
}


def code_cells(path):
    cells = json.loads(path.read_bytes())["cells"]
    return [
        ("".join(c["source"]), c["metadata"].get("tags", []))
        for c in cells
        if c["cell_type"] == "code"
    ]


def defined(source, name, namespace):
    exec(source, namespace)
    return namespace[name]


@pytest.mark.parametrize("name", EXERCISES)
def test_the_check_tells_right_from_wrong(name):
    exercise = EXERCISES[name]
    assert len(exercise.cases) >= 3 and exercise.hints
    assert check(defined(exercise.source(), name, dict(exercise.solution.__globals__))).passed
    starter = check(defined(exercise.source(with_body=False), name, {}))
    assert not starter.passed and "Not solved yet" in repr(starter)
    assert WRONG[name]
    for answer in WRONG[name]:
        feedback = repr(check(answer, name))
        assert "fail" in feedback and "expected" in feedback and "why" in feedback


@pytest.mark.parametrize("path", NOTEBOOKS[1:], ids=lambda path: path.stem)
def test_a_lab_holds_the_starters_of_its_exercises(path):
    module = f"sv_utils.course.exercises.lab{path.name[:2]}"
    starters = [
        f"{exercise.source(with_body=False)}\n\n\ncheck({name})"
        for name, exercise in EXERCISES.items()
        if exercise.solution.__module__ == module
    ]
    assert len(starters) >= 3
    assert [source for source, tags in code_cells(path) if "exercise" in tags] == starters


def test_feedback_shows_an_error_as_text_and_does_not_raise():
    def bytes_per_token(texts, encode):
        raise KeyError("<script>")

    html = check(bytes_per_token)._repr_html_()
    assert "KeyError" in html and "<script>" not in html and "<details>" in html


def test_an_endless_loop_is_stopped_and_look_alikes_are_told_apart():
    def endless(token):
        while True:
            token += ""

    assert "did not finish" in repr(check(endless, "readable"))
    decomposed = check(lambda token: " pa\u030a", "readable")
    assert r"gave      ' pa\u030a'" in repr(decomposed) and r"expected  ' p\xe5'" in repr(
        decomposed
    )


def test_an_unknown_exercise_is_named():
    with pytest.raises(InputError, match="'len'"):
        check(len)


@pytest.mark.parametrize("name", EXERCISES)
def test_other_right_answers_pass(name, monkeypatch):
    exercise = EXERCISES[name]
    drawn = [random_arguments(seed)[name] for seed in range(10)]
    more = [Case(arguments, exercise.solution(*arguments), "random") for arguments in drawn]
    monkeypatch.setattr(exercise, "cases", [*exercise.cases, *more])
    for answer in RIGHT[name]:
        assert check(answer, name).failures == []


def notebook(*changes):
    """The namespace of someone who wrote our solutions of lab 03, with these changes."""
    names = ["count_pairs", "best_pair", "merge_pair", "train_bpe", "encode_word"]
    source = "\n".join(EXERCISES[name].source() for name in names)
    for old, new in changes:
        assert old in source
        source = source.replace(old, new)
    namespace = {"__name__": "__main__", "__spec__": None, "__loader__": None}
    exec(source, namespace)
    return namespace


@pytest.mark.parametrize(
    ("earlier", "old", "new"),
    [
        ("count_pairs", "0) + count", "0) + 1"),
        ("count_pairs", "return counts", "words.clear(); return counts"),  # passes its own check
        ("best_pair", "return min(tied", "return max(tied"),
        ("best_pair", "for pair in new if", "for pair in map(list, new) if 1 or"),
        ("merge_pair", "return merged", "return None"),
        ("merge_pair", "return merged", "while True: pass"),
        ("merge_pair", "def merge_pair", "def never_run"),
    ],
)
def test_the_earlier_exercise_gets_the_blame(earlier, old, new, capsys, monkeypatch):
    monkeypatch.setattr("sv_utils.course.checking._MOST_STEPS", 5_000)
    cells = notebook((old, new))
    before = dict(cells)
    feedback = check(cells["train_bpe"])
    assert not feedback.passed and not feedback.failures and cells == before
    assert [earlier in fault for fault in feedback.earlier_faults] == [True]
    assert yours_or_ours(cells["train_bpe"]) is EXERCISES["train_bpe"].solution
    assert earlier in capsys.readouterr().out


def test_two_faults_are_both_told():
    cells = notebook(("return merged", "return None"), ("in merges:", "in merges[::-1]:"))
    feedback = repr(check(cells["encode_word"]))
    assert "Go back to merge_pair" in feedback and "gave      [2, 2]" in feedback


def test_a_later_exercise_may_rely_on_the_learners_own_type():
    cells = notebook(
        ("counts: dict = {}", "from collections import Counter; counts = Counter()"),
        ("count_pairs(words), vocab)", "+count_pairs(words), vocab)"),
    )
    assert check(cells["train_bpe"]).passed


def test_a_list_for_a_pair_is_explained():
    cells = notebook(("merges.append(pair)", "merges.append(list(pair))"))
    assert "a list is never equal to a tuple" in repr(check(cells["train_bpe"]))


@pytest.mark.filterwarnings("error")
def test_the_line_of_an_error_is_shown_without_a_warning():
    feedback = repr(check(WRONG["ungarble"][0], "ungarble"))
    assert 'at        lambda text: text.encode("cp1252")' in feedback

import re
from collections import Counter

import pytest

import sv_utils
from sv_utils.course.exercises.lab03 import count_pairs
from sv_utils.views.merge_stepper import after_merges, merge_count, merge_stepper, show_step
from sv_utils.views.merge_tree import show_tree, tree_rows

TEXTS = ["low low lower newest", "aaaaa aaa", "på 日本 🦌 på", "a  b\n\nb <|endoftext|>", "שלום של"]


@pytest.mark.parametrize("text", TEXTS)
def test_the_stepper_follows_real_training(text):
    trained = sv_utils.train([text], 1000)
    assert merge_count(text) == len(trained.merges)
    for done, times in enumerate(trained.training.merge_counts):
        words, pairs = after_merges(text, done)
        assert (pairs[0].left.id, pairs[0].right.id) == trained.parts(257 + done)
        assert pairs[0].times == times
        as_ids = [([piece.id for piece in split], count) for split, count in words]
        assert {(p.left.id, p.right.id): p.times for p in pairs} == count_pairs(as_ids)
    words, pairs = after_merges(text, len(trained.merges))
    assert pairs == []
    assert {split[0].data.decode(): n for split, n in words} == Counter(trained.words(text))


def test_the_stepper_names_the_next_merge_and_a_tie():
    assert "join a and b (count 2). 2 pairs have that count" in repr(show_step("ab ab cd.cd", 0))
    assert "no pair is left" in repr(show_step("ab", 5))
    assert "first 1,000 characters: 1,000" in repr(show_step("a" * 10**6, 0))


@pytest.mark.parametrize("text", ["", "a", " "])
def test_the_slider_follows_a_text_with_nothing_to_merge(text):
    live = merge_stepper("low lower")
    live.controls["merges"].value = 3
    live.controls["text"].value = text
    assert live.controls["merges"].max == 0 and "Next" not in repr(live.picture)


def test_the_tree_of_a_word(gpt2):
    rows = tree_rows(" the", gpt2)
    assert [[(node.piece.label, node.merge) for node in row] for row in rows] == [
        [("·the", 7)],
        [("·t", 1), ("he", 3)],
        [("·", None), ("t", None), ("h", None), ("e", None)],
    ]


@pytest.mark.parametrize("text", [*TEXTS, "=" * 60])
def test_every_row_of_a_tree_spells_the_text(gpt2, text):
    rows = tree_rows(text, gpt2)
    assert [node.piece.id for node in rows[0]] == gpt2.encode(text)
    assert {b"".join(node.piece.data for node in row) for row in rows} == {text.encode()}
    assert len(rows[-1]) == len(text.encode())
    for row in show_tree(text, gpt2).html.split("<tr")[1:]:
        assert sum(map(int, re.findall(r'colspan="(\d+)"', row))) == len(text.encode())


def test_an_empty_and_a_long_word(gpt2):
    assert repr(show_tree("", gpt2)) == "Type a word."
    assert "in the first 60 characters" in repr(show_tree("ab " * 10**5, gpt2))


def test_text_stays_text():
    text = '<b>"<!-- <!-- å'
    steps = [show_step(text, done) for done in range(merge_count(text) + 1)]
    for picture in [*steps, show_tree(text, sv_utils.train([text], 300))]:
        assert "<!" not in picture.html and "\ufffd" not in picture.html
        assert "&lt;" in picture.html

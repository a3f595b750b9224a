"""The learner's choices, the links between pages, and the core labs on other text."""

import json
import os
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from refresh import NOTEBOOKS, ROOT, execute

from sv_utils import InputError, course
from sv_utils.course import texts

CORE = [path for path in NOTEBOOKS if path.name[:2] <= "07" or path == NOTEBOOKS[0]]
PAGES = [*NOTEBOOKS, *sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("d[oa]*/*.md"))]


@pytest.fixture
def work(tmp_path, monkeypatch):
    monkeypatch.setenv("SV_UTILS_WORK", str(tmp_path / "work"))
    return tmp_path / "work"


def markdown_of(path):
    if path.suffix == ".md":
        return path.read_text(encoding="utf-8")
    cells = json.loads(path.read_bytes())["cells"]
    return "\n\n".join("".join(c["source"]) for c in cells if c["cell_type"] == "markdown")


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_every_link_leads_somewhere(path):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "code", markdown_of(path), flags=re.S)
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = path.parent / name if name else path
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", markdown_of(target), re.M)
            assert anchor.lower() in [
                re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings
            ]


def test_the_labs_form_a_chain_from_start_here():
    labs = NOTEBOOKS[1:]
    assert [int(lab.name[:2]) for lab in labs] == list(range(1, len(labs) + 1))
    for previous, lab, following in zip(NOTEBOOKS, labs, [*labs[1:], None], strict=False):
        text = markdown_of(lab)
        footer = text.rsplit("---", 1)[1]
        links = dict(re.findall(r"\*\*(\w+):\*\* \[[^]]*]\(([^)]*)\)", footer))
        assert (lab.parent / links["Previous"]).resolve() == previous.resolve()
        assert links.get("Next") == (following and following.name)
        assert "(../Start_Here.ipynb)" in footer and f"(labs/{lab.name})" in markdown_of(
            NOTEBOOKS[0]
        )
        assert "**Goals.**" in text and "**Duration:**" in text and "## Recap" in text


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebooks_are_saved_with_outputs_that_read_anywhere(path):
    cells = [c for c in json.loads(path.read_bytes())["cells"] if c["cell_type"] == "code"]
    assert [cell["execution_count"] for cell in cells] == list(range(1, len(cells) + 1))
    outputs = json.dumps([cell["outputs"] for cell in cells])
    assert "widget-view" not in outputs and not re.search(r"/(tmp|home|root|Users)/", outputs)


@pytest.mark.parametrize("code", course.LANGUAGES)
def test_no_held_out_document_is_trained_on(code):
    text = course.text_in(code)
    assert not set(text.train) & set(text.held_out)
    assert 0.04 < len(text.held_out) / len(text.train) < 0.06


def test_the_choice_is_remembered_and_a_bad_one_is_not(work, tmp_path):
    assert course.my_text().name == "Swedish"
    course.choose("fi")
    (tmp_path / "short.txt").write_text("hej\nhej")
    for bad in (
        {"language": "xx"},
        {"file": tmp_path / "missing.txt"},
        {"file": tmp_path / "short.txt"},
    ):
        with pytest.raises(InputError):
            course.choose(**bad)
    assert course.my_text().name == "Finnish"


@pytest.mark.parametrize("content", ["", "[]", '{"language": null}'])
def test_a_damaged_choice_says_what_to_do(work, content):
    (course.work_folder() / "choice.json").write_text(content)
    with pytest.raises(InputError, match="Delete it and choose again"):
        course.my_text()


def test_an_own_file_is_found_from_labs_and_cut_to_size(work, swedish, tmp_path, monkeypatch):
    (tmp_path / "labs").mkdir()
    (tmp_path / "Start_Here.ipynb").touch()
    (tmp_path / "min bok.txt").write_text(" ".join(swedish), encoding="utf-16")
    monkeypatch.setattr(texts, "MOST_BYTES", 200_000)
    monkeypatch.chdir(tmp_path)
    course.choose(file="min bok.txt", encoding="utf-16")
    monkeypatch.chdir(tmp_path / "labs")
    text = course.my_text()
    assert not text.is_whole and text.held_out and 38 < len(text.train + text.held_out) < 44
    monkeypatch.delenv("SV_UTILS_WORK")
    assert course.work_folder() == tmp_path / "my_work"


def test_the_tests_have_a_work_folder_of_their_own():
    assert not course.work_folder().is_relative_to(ROOT)


@pytest.mark.skipif("SV_UTILS_ORACLES" in os.environ, reason="runs in the first environment")
@pytest.mark.parametrize("choice", ["ja", "own file"])
def test_the_core_runs_on_other_text(choice, work, tmp_path):
    if choice == "own file":
        lines = ["<b>$1 & $2</b> " + article for article in course.udhr()["arb"]["articles"]]
        (tmp_path / "own.txt").write_text("\r\n".join(lines), encoding="utf-8-sig")
        expected = course.choose(file=tmp_path / "own.txt").name
    else:
        expected = course.choose(choice).name
    with ThreadPoolExecutor(2) as pool:
        notebooks = list(pool.map(lambda path: execute(path, work), CORE))
    outputs = [
        json.dumps([cell.get("outputs") for cell in notebook.cells]) for notebook in notebooks
    ]
    assert len(outputs) == 8 and f"Text: {expected}" in outputs[0]
    assert not any("Text: Swedish" in output for output in outputs)

"""The learner's choices, their project, and the links between pages."""

import inspect
import json
import re
from importlib import import_module

import pytest
from refresh import NOTEBOOKS, ROOT

import sv_utils
from sv_utils import InputError, course, views
from sv_utils.course import texts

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


def test_an_own_file_is_found_from_labs(work, swedish, tmp_path, monkeypatch):
    (tmp_path / "labs").mkdir()
    (tmp_path / "Start_Here.ipynb").touch()
    (tmp_path / "min bok.txt").write_text("\n".join(swedish), encoding="utf-16")
    monkeypatch.chdir(tmp_path)
    course.choose("da", file="min bok.txt", encoding="utf-16")
    monkeypatch.chdir(tmp_path / "labs")
    text = course.my_text()
    assert text.is_whole and text.language == "dan" and set(text.held_out) < set(swedish)
    monkeypatch.delenv("SV_UTILS_WORK")
    assert course.work_folder() == tmp_path / "my_work"


def test_a_large_text_is_sampled_from_all_over_and_stays_whole(
    work, swedish, tmp_path, monkeypatch
):
    documents = [f"{number} {each}" for number, each in enumerate(swedish)]
    (tmp_path / "large.txt").write_text("\n".join(documents), encoding="utf-8")
    monkeypatch.setattr(texts, "MOST_BYTES", 100_000)
    text, project = course.choose(file=tmp_path / "large.txt"), course.my_project()
    assert not text.is_whole and "a sample" in repr(text)
    assert len("".join(text.train).encode()) == pytest.approx(100_000, rel=0.03)
    assert {10 * documents.index(each) // len(documents) for each in text.train} == set(range(10))

    expected = sv_utils.prepare(tmp_path / "large.txt", tmp_path / "expected")
    assert project.corpus["train"].read_bytes() == expected.train.read_bytes()
    held_out = "".join(sv_utils.read(expected.held_out))
    assert all(passage in held_out for passage in text.held_out)
    assert project.build().tokenizer.training.tally.bytes == expected.kept["train.jsonl"].bytes


def test_a_sample_of_a_few_long_documents_has_parts_of_each():
    documents = [f"{letter}{letter} " * 50_000 for letter in "abc"]
    sample = course.sample_of(documents, 20_000)
    assert {passage.strip()[0] for passage in sample} == set("abc")
    assert len("".join(sample)) == pytest.approx(20_000, rel=0.03)
    assert course.sample_of(documents, 10**6) == documents and course.sample_of(documents, 0) == []


def test_every_lab_holds_out_the_same_documents(work):
    assert course.my_text().held_out == course.text_in("sv").held_out


def test_a_new_text_under_an_old_name_gets_its_own_folder(work, swedish, tmp_path):
    file = tmp_path / "my_text.txt"
    file.write_text("\n".join(swedish[:100]), encoding="utf-8")
    course.choose(file=file)
    course.my_project().decide(course.Recipe(500))
    file.write_text("\n".join(swedish[100:200]), encoding="utf-8")
    assert course.my_project().decided() is None
    assert set(course.my_text().train) < set(swedish[100:200])
    file.write_text("\n".join(swedish[:100]), encoding="utf-8")
    assert course.my_project().decided() == course.Recipe(500)


def test_cleaning_that_leaves_too_little_is_undone(work, swedish, tmp_path):
    (tmp_path / "own.txt").write_text("\n".join(swedish[:100]), encoding="utf-8")
    before = course.choose(file=tmp_path / "own.txt")
    with pytest.raises(InputError, match="too little text"):
        course.my_project().clean(min_characters=max(map(len, swedish[:100])))
    assert course.my_text().train == before.train


def test_skipping_cannot_hide_a_wrong_encoding(work, swedish, tmp_path):
    (tmp_path / "old.txt").write_text("\n".join(swedish), encoding="cp1252", errors="ignore")
    with pytest.raises(InputError, match="encoding"):
        course.choose(file=tmp_path / "old.txt", skip_bad=True)
    assert not list(work.iterdir())


@pytest.mark.parametrize("language", ["da", "dan", "Danish"])
def test_a_language_is_named_in_any_usual_way(language):
    assert texts.udhr_code(language) == "dan"


def test_flags_become_arguments_and_the_learners_text_stays():
    message = "after 'a --b': use --encoding utf-16, --column 2, --column or --skip-bad."
    expected = """after 'a --b': use encoding="utf-16", column=2, column= or skip_bad=True."""
    assert course.explained(InputError(message)) == expected


@pytest.mark.parametrize("package", [course, views])
def test_every_export_is_there_and_none_is_a_module(package):
    import_module("sv_utils.views.picker")
    for name in set(package.__all__) - {"surprise_meter"}:  # that one needs torch
        assert not inspect.ismodule(getattr(package, name))


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebooks_import_only_public_names(path):
    public = r"course|views|further(\.\w+)?|sweep|shards|bpe\.embeddings|corpus\.sentences"
    modules = re.findall(r"from sv_utils\.([\w.]+) import", path.read_text(encoding="utf-8"))
    assert modules and all(re.fullmatch(public, module) for module in modules)


def test_the_tests_have_a_work_folder_of_their_own():
    assert not course.work_folder().is_relative_to(ROOT)

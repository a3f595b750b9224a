"""What users stored with an earlier release still opens, and gives the results that it gave then.

Each archive in released/ holds the files that one release wrote from its text.txt, and in
results.json what that release made of one sentence. Add one when a format changes; never edit one.
"""

import json
import shutil
from pathlib import Path

import pytest

import sv_utils
from sv_utils import Tokenizer, course
from sv_utils.further import codes, wordpiece
from sv_utils.further.starspace import StarSpace

RELEASES = sorted(Path(__file__).with_name("released").glob("*.zip"))


@pytest.fixture(params=RELEASES, ids=lambda path: path.stem)
def then(request, tmp_path, monkeypatch):
    shutil.unpack_archive(request.param, tmp_path)
    monkeypatch.chdir(tmp_path)
    return json.loads(Path("results.json").read_bytes())


@pytest.fixture
def lines(then):
    return Path("text.txt").read_text(encoding="utf-8").splitlines()


def test_tokenizer_folders_open_and_can_be_replaced(then):
    base, fitted = Tokenizer.load("tokenizer"), Tokenizer.load("fitted")
    assert base.encode(then["sentence"]) == then["tokenizer"]
    assert fitted.encode(then["sentence"]) == then["fitted"]
    assert base.special_tokens == {"<|endoftext|>": 0, "<pad>": 1}
    assert len(fitted.old_to_new_ids) >= 270
    assert all(base.vocab[old] == fitted.vocab[new] for old, new in fitted.old_to_new_ids.items())
    assert Tokenizer.load("fitted/tokenizer.json").old_to_new_ids == fitted.old_to_new_ids
    base.save("fitted")
    assert Tokenizer.load("fitted").old_to_new_ids is None


def test_a_dataset_decodes_to_its_text(lines):
    dataset, tokenizer = sv_utils.IndexedDataset("data_text_document"), Tokenizer.load("tokenizer")
    assert tokenizer.decode(dataset.tokens) == "".join(line + "<|endoftext|>" for line in lines)
    assert tokenizer.decode(dataset.document(7)) == lines[7] + "<|endoftext|>"


def test_a_prepared_corpus_is_read_and_can_be_replaced(lines):
    kept = set(sv_utils.read("prepared/*.jsonl"))
    assert len(kept) > 40 and kept <= set(lines)
    assert sv_utils.prepare("text.txt", "prepared", held_out=0).held_out is None


def test_the_choice_of_text_is_remembered(lines, monkeypatch):
    monkeypatch.setenv("SV_UTILS_WORK", "my_work")
    text = course.my_text()
    assert sorted(text.train + text.held_out) == sorted(lines)


def test_codes_and_wordpiece_split_as_before(then):
    assert codes.Codes.load("codes.txt").apply(then["sentence"]) == then["codes"]
    model = wordpiece.WordPiece.load("wordpiece")
    ids, _, _ = wordpiece.tokenize([then["sentence"]], model, max_length=12)
    assert ids.tolist() == then["wordpiece"]


def test_embeddings_keep_both_tables_and_their_tokenizer(then):
    model = StarSpace.load("embeddings")
    assert model.vector(then["sentence"]).tolist() == pytest.approx(then["vector"], abs=1e-5)
    assert list(model.predict(then["sentence"], k=1)[0]) == pytest.approx(
        then["prediction"], abs=1e-5
    )


def test_a_gpt_opens_and_its_checkpoint_resumes(then, oracle, command):
    oracle("torch"), oracle("transformers")
    from sv_utils.further import gpt

    written = Path("gpt.pt").read_bytes()
    run = "gpt data_text_document --tokenizer-model tokenizer --out resumed --checkpoint gpt.pt"
    command(*run.split(), *["--width", 32, "--layers", 1, "--length", 16, "--steps", 10])
    assert Path("gpt.pt").read_bytes() == written  # it was finished, so nothing was trained anew
    for folder in ("gpt", "resumed"):
        bits = gpt.surprise(*gpt.load_model(folder), then["tokenizer"])
        assert bits == pytest.approx(then["surprise"], abs=1e-3)
    gpt.save_model(*gpt.load_model("resumed"), "gpt")


def test_embeddings_and_wordpiece_can_be_replaced_but_not_a_table_beside_them(then):
    wordpiece.WordPiece.load("wordpiece").save("wordpiece")
    shutil.copy("embeddings", "other")
    Path("other.tsv").write_text("my\ttable\n")
    with pytest.raises(sv_utils.InputError, match="did not write"):
        StarSpace.load("embeddings").save("other")
    StarSpace.load("embeddings").save("embeddings")

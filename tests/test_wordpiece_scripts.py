"""A WordPiece that we train loses no joiner and no long word, and any loss is reported."""

import json
import os
import subprocess
import sys

import pytest

import sv_utils
from sv_utils.further import wordpiece
from sv_utils.further.wordpiece import WordPiece

PERSIAN, SINHALA, THAI = "می\u200cخواهم", "ශ්\u200dරී", "ภาษาไทยไม่มีช่องว่าง"
TEXTS = [f"{PERSIAN} {SINHALA}", THAI * 9, f"a {THAI * 60}, b", "a\u200bb\x07\u00ad\tc\x85a", ""]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    wordpiece.train(TEXTS, 400, out=(folder := tmp_path_factory.mktemp("wordpiece")))
    return folder


@pytest.mark.parametrize("file", ["", "vocab.txt", "tokenizer.json"])
def test_nothing_is_lost(folder, file, caplog):
    model = WordPiece.load(folder / file)
    assert model.tokens(TEXTS[0]) == [PERSIAN, SINHALA]
    assert model.decode(model.encode(TEXTS[1])) == TEXTS[1]
    assert model.decode(model.encode(TEXTS[2])).replace(" ", "") == TEXTS[2].replace(" ", "")
    assert model.decode(model.encode(TEXTS[3])) == "ab ca"
    assert max(len(token.removeprefix("##")) for token in model.vocab) <= 100
    assert "[UNK]" not in caplog.text


def test_transformers_gives_the_same_ids(folder, oracle):
    theirs = oracle("transformers").AutoTokenizer.from_pretrained(folder)
    ours = [*map(WordPiece.load(folder).encode, TEXTS)]
    assert theirs(TEXTS, add_special_tokens=False).input_ids == ours


def test_the_simulated_gpu_gives_the_same_ids(folder):
    code = (
        "import json, sys; from sv_utils.further import wordpiece as w\n"
        "texts, model = json.load(sys.stdin), w.WordPiece.load(sys.argv[1])\n"
        "print(w.tokenize(texts, model, device='cuda').ids.tolist())"
    )
    environment = os.environ | {"NUMBA_ENABLE_CUDASIM": "1"}
    printed = subprocess.check_output(
        [sys.executable, "-c", code, folder], input=json.dumps(TEXTS).encode(), env=environment
    )
    assert json.loads(printed) == wordpiece.tokenize(TEXTS, WordPiece.load(folder)).ids.tolist()


def test_the_share_of_unknown_words_is_reported(tmp_path, caplog):
    (bert := WordPiece(["[PAD]", "[UNK]", "a", "##a"])).save(tmp_path / "bert")
    text = f"a a {'a' * 101} a a a ö a"
    for run in (
        lambda: bert.encode(text),
        lambda: wordpiece.tokenize([text], bert, max_length=4, step=1),
        lambda: wordpiece.tokenize_files([text], bert, tmp_path / "rows"),
        lambda: sv_utils.compare(tmp_path / "bert", [text]),
    ):
        caplog.clear()
        run()
        assert caplog.text.count("(25%") == 1


def test_berts_config_wins_over_its_tokenizer_json(tmp_path, oracle):
    WordPiece(["[PAD]", "[UNK]", "a", "A"]).save(tmp_path)
    config = {"tokenizer_class": "BertTokenizer", "do_lower_case": True}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(config))
    theirs = oracle("transformers").AutoTokenizer.from_pretrained(tmp_path)
    assert (
        WordPiece.load(tmp_path).encode("A") == theirs.encode("A", add_special_tokens=False) == [2]
    )

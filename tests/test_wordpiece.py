"""WordPiece training, loading and windows on the CPU, against the `tokenizers` library."""

import json
import pickle
import random
from itertools import count, islice, product

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import tokenizers

from sv_utils import InputError
from sv_utils.corpus import source
from sv_utils.course import LANGUAGES, text_in
from sv_utils.further import wordpiece
from sv_utils.further.wordpiece import WordPiece, column
from sv_utils.further.wordpiece.rules import Rules

ON_AND_OFF = list(product([False, True], repeat=2))
SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
NUMBERS = WordPiece(SPECIAL + [str(id) for id in range(5, 40)])  # "7" has id 7
AWKWARD = [
    *"aaAbÅåİßΣ,.#  \t\n\0\x0b\x85\xa0\u0301\u200b\u2028\ufeff\ufffd日本한🦌",
    "[MASK]",
    "x" * 60,
]


@pytest.fixture(scope="module")
def trained(swedish):
    return wordpiece.train(swedish, 2000, lowercase=True)


def numbers(length):
    return " ".join(map(str, range(5, 5 + length)))


def library_ids(path, texts, **options):
    loaded = tokenizers.Tokenizer.from_file(str(path))
    loaded = loaded.compile() if hasattr(loaded, "compile") else loaded
    return [each.ids for each in loaded.encode_batch(texts, **options)]


def owned(windows):
    """Each text's ids, put together again from the columns that its rows own."""
    texts = {}
    for row, (text, first, last) in zip(windows.ids.tolist(), windows.metadata, strict=True):
        texts.setdefault(int(text), []).extend(row[first : last + 1])
    assert list(texts) == list(range(len(texts)))
    return list(texts.values())


def test_a_small_vocabulary_in_full(caplog):
    model = wordpiece.train(["aba aba ab, b"], 99)
    assert model.vocab == [*SPECIAL, ",", "a", "b", "##a", "##b", "ab", "aba"]
    assert "Reached 12 of 99" in caplog.text
    assert model.tokens("abab ba c,") == ["aba", "##b", "b", "##a", "[UNK]", ","]
    assert model.decode(model.encode("abab,  ba")) == "abab , ba"


def test_training_is_deterministic(swedish, trained, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_BYTES", 20_000)
    assert wordpiece.train(swedish[::-1], 2000, lowercase=True, workers=3).vocab == trained.vocab
    assert len(trained.ids) == 2000


@pytest.mark.parametrize(("lowercase", "strip_accents"), ON_AND_OFF)
def test_training_sees_the_words_that_encoding_will(lowercase, strip_accents):
    rng = random.Random(0)
    texts = ["".join(rng.choices(AWKWARD[:-1], k=40)) for _ in range(60)]
    rules = {"lowercase": lowercase, "strip_accents": strip_accents}
    model = wordpiece.train(iter(texts), 10_000, normalize="none", **rules)
    tokens = {token for text in texts for token in model.tokens(text)}
    assert len(tokens) > 50 and not [t for t in tokens if t.startswith(("##", "[UNK"))]


def test_lower_casing_keeps_swedish_letters_through_every_file(trained, tmp_path):
    trained.save(tmp_path)
    får, far = trained.encode("får"), trained.encode("far")
    assert får != far and trained.decode(får) == "får"
    assert library_ids(tmp_path / "tokenizer.json", ["FÅR far"]) == [[2, *får, *far, 3]]
    for name in ("tokenizer.json", "tokenizer_config.json", None):
        assert WordPiece.load(tmp_path).encode("FÅR far") == får + far
        if name:
            (tmp_path / name).unlink()
    assert WordPiece.load(tmp_path, strip_accents=True).encode("FÅR") == far
    assert WordPiece.load(tmp_path, lowercase=False).tokens("FÅR") == ["[UNK]"]


def test_lower_casing_a_cased_model_keeps_its_accents(tmp_path):
    (tmp_path / "vocab.txt").write_bytes("[UNK]\nA\nfår\nfar\n".encode())
    (tmp_path / "tokenizer_config.json").write_text('{"do_lower_case": false}')
    assert WordPiece.load(tmp_path, lowercase=True).tokens("FÅR far") == ["får", "far"]


def test_gaps_in_the_ids_lose_no_token(tmp_path):
    spec = WordPiece(["[UNK]", "a"]).to_spec()
    spec["model"]["vocab"]["b"] = 500
    (tmp_path / "tokenizer.json").write_text(json.dumps(spec))
    assert WordPiece.load(tmp_path).encode("a b") == [1, 500]


def test_saving_replaces_only_our_own_vocabulary(small, trained, tmp_path):
    small.save(tmp_path / "bpe")
    (tmp_path / "bert").mkdir()
    (tmp_path / "bert" / "vocab.txt").write_text("[UNK]\n")
    before = {file: file.read_bytes() for file in tmp_path.glob("*/*")}
    with pytest.raises(InputError, match="holds a tokenizer_config.json"):
        wordpiece.train(["hej du"], out=tmp_path / "bpe")
    with pytest.raises(InputError, match="holds a vocab.txt"):
        trained.save(tmp_path / "bert")
    assert {file: file.read_bytes() for file in tmp_path.glob("*/*")} == before
    for model in (WordPiece(["[UNK]"]), trained, NUMBERS):
        model.save(tmp_path / "ours")
    assert WordPiece.load(tmp_path / "ours").vocab == NUMBERS.vocab


def test_the_libraries_load_our_files(trained, swedish, tmp_path, old_tokenizers, oracle):
    trained.save(tmp_path)
    expected = [[2, *trained.encode(text), 3] for text in swedish[:100]]
    bare = old_tokenizers.BertWordPieceTokenizer(str(tmp_path / "vocab.txt"), strip_accents=False)
    assert [each.ids for each in bare.encode_batch(swedish[:100])] == expected
    automatic = oracle("transformers").AutoTokenizer.from_pretrained(tmp_path)
    assert automatic(swedish[:100])["input_ids"] == expected


@pytest.mark.parametrize("name", ["bert-base-uncased", "bert-base-multilingual-cased"])
def test_ids_equal_the_librarys_for_published_models(name, hub, tmp_path):
    folder = hub(f"google-bert/{name}")
    texts = [text for code in LANGUAGES for text in text_in(code).held_out[:300]]
    expected = library_ids(folder / "tokenizer.json", texts, add_special_tokens=False)
    model = WordPiece.load(folder)
    assert owned(wordpiece.tokenize(texts, model)) == expected
    (tmp_path / "vocab.txt").write_bytes((folder / "vocab.txt").read_bytes())
    alone = WordPiece.load(tmp_path / "vocab.txt")
    assert (alone.vocab, alone.rules) == (model.vocab, model.rules)


def test_ids_equal_the_librarys_on_awkward_text(trained, swedish, tmp_path):
    trained.save(tmp_path)
    rng = random.Random(1)
    texts = ["".join(rng.choices(AWKWARD, k=rng.randrange(30))) for _ in range(300)]
    texts = [text.replace("[MASK]", "") for text in texts] + swedish[:200]
    expected = library_ids(tmp_path / "tokenizer.json", texts, add_special_tokens=False)
    assert owned(wordpiece.tokenize(texts, trained, batch_bytes=5000, workers=2)) == expected


def test_a_special_string_is_ordinary_text_unless_allowed(trained):
    assert 4 not in owned(wordpiece.tokenize(["en [MASK]"], trained))[0]
    assert trained.encode("[MASK]", allow_special=True) == [4]


def test_the_rows_of_seven_tokens():
    ids, mask, metadata = wordpiece.tokenize([numbers(7)], NUMBERS, max_length=4, step=2)
    assert ids.tolist() == [[5, 6, 7, 8], [7, 8, 9, 10], [9, 10, 11, 0]]
    assert mask.tolist() == [[1, 1, 1, 1], [1, 1, 1, 1], [1, 1, 1, 0]]
    assert metadata.tolist() == [[0, 0, 2], [0, 1, 2], [0, 1, 2]]
    assert ids.dtype == mask.dtype == metadata.dtype == np.int32


def test_full_rows_and_an_empty_text():
    windows = wordpiece.tokenize([numbers(6), numbers(12), ""], NUMBERS, max_length=6, step=6)
    assert windows.metadata.tolist() == [[0, 0, 5], [1, 0, 5], [1, 0, 5], [2, 1, 0]]
    assert windows.attention_mask.sum(axis=1).tolist() == [6, 6, 6, 0]


@pytest.mark.parametrize(("framed", "truncate"), ON_AND_OFF)
def test_every_token_is_owned_by_exactly_one_row(framed, truncate):
    for room, step in [(r, s) for r in range(1, 7) for s in range(1, r + 1)]:
        options = {"step": step, "special_tokens": framed, "truncate": truncate}
        texts, length = [numbers(n) for n in range(20)], room + 2 * framed
        windows = wordpiece.tokenize(texts, NUMBERS, max_length=length, workers=1, **options)
        wanted = [list(range(5, 5 + (min(n, room) if truncate else n))) for n in range(20)]
        assert owned(windows) == wanted
        rows = [
            [2] * framed + ids[start : start + room] + [3] * framed
            for ids in wanted
            for start in range(0, max(len(ids) - room, 0) + step, step)
        ]
        assert windows.ids.tolist() == [row + [0] * (length - len(row)) for row in rows]
        assert (windows.attention_mask == (windows.ids > 0)).all() and windows.metadata.min() >= 0


@pytest.mark.parametrize(
    "make",
    [
        list,
        iter,
        pd.Series,
        lambda texts: pd.Series(texts, dtype=object, index=[7, 3, 5]),
        lambda texts: pd.Series(texts, dtype="category"),
        lambda texts: np.array(texts, object),
        lambda texts: pa.array(["9", *texts])[1:],
        lambda texts: pa.chunked_array([texts[:1], [], texts[1:]], pa.string()),
    ],
)
def test_any_column_keeps_its_numbering(make):
    assert owned(wordpiece.tokenize(make(["5 6", None, "7"]), NUMBERS)) == [[5, 6], [], [7]]


def test_batches_stream_from_an_endless_input(monkeypatch):
    monkeypatch.setattr(column, "_CHARACTERS_AT_ONCE", 1000)
    stream = wordpiece.batches(("5 6" for _ in count()), NUMBERS, batch_bytes=6800, workers=1)
    texts = [batch.metadata[:, 0].tolist() for batch in islice(stream, 4)]
    assert [len(each) for each in texts] == [100, 100, 56, 100]
    assert sum(texts, []) == list(range(356))


@pytest.mark.parametrize(
    ("texts", "options", "message"),
    [
        ("5 6", {}, "not a column"),
        (pd.DataFrame({"text": ["5"]}), {}, "not a column"),
        ([], {}, "no texts"),
        (["5", 6], {}, "must hold strings"),
        (pd.Series([5, 6]), {}, "must hold strings"),
        (["\ud83e"], {}, "whole characters"),
        (["5"], {"max_length": 0}, "maximum length"),
        (["5"], {"max_length": 4, "step": 5}, "step.*1 to 4"),
        (["5"], {"max_length": 2, "special_tokens": True}, "no room"),
        (["5"], {"device": "gpu"}, "cpu, cuda"),
    ],
)
def test_bad_arguments(texts, options, message):
    with pytest.raises(InputError, match=message):
        wordpiece.tokenize(texts, NUMBERS, **options)


def test_vocabulary_files(tmp_path, small):
    with pytest.raises(InputError, match="no file or folder here"):
        WordPiece.load("missing/vocab.txt")
    (tmp_path / "vocab.txt").write_bytes("\ufeff[UNK]\r\na\r\n\r\na\r\n##b".encode())
    model = pickle.loads(pickle.dumps(WordPiece.load(tmp_path)))
    assert model.encode("ÅB c") == [3, 4, 0] and model.rules == Rules(True, True)
    (tmp_path / "vocab.txt").write_text("och 12\n")
    with pytest.raises(InputError, match=r"no token \[UNK\]"):
        WordPiece.load(tmp_path)
    for spec in (small.to_spec(), {}, NUMBERS.to_spec() | {"normalizer": {"type": "NFKC"}}):
        (tmp_path / "tokenizer.json").write_text(json.dumps(spec))
        with pytest.raises(InputError, match="not a plain BERT"):
            WordPiece.load(tmp_path)


def test_the_commands(command, tmp_path, monkeypatch):
    monkeypatch.setitem(column.BATCH_BYTES, "cpu", 10)
    text, model, rows = tmp_path / "in.txt", tmp_path / "model", tmp_path / "rows"
    text.write_bytes("Får får får?\n\nPa\u030a sjön\n".encode())
    with pytest.raises(SystemExit, match="too small"):
        command("wordpiece", "train", text, "--vocab-size", 9, "--out", model)
    assert not model.exists()
    command("wordpiece", "train", text, "--lowercase", "--out", model)
    printed = command(
        "wordpiece", "tokenize", text, "--vocab", model, "--out", rows, "--max-length=3"
    )
    assert "3 rows of 3 ids" in printed
    saved = wordpiece.Windows(*(np.load(rows / f"{n}.npy") for n in wordpiece.Windows._fields))
    assert [*map(WordPiece.load(model).decode, owned(saved))] == ["får får får ?", "på sjön"]
    assert saved.attention_mask.sum() == 7 and np.load(rows / "records.npy").tolist() == [1, 3]


def test_torch_takes_the_arrays_without_a_copy(oracle):
    for array in wordpiece.tokenize([numbers(9)], NUMBERS, max_length=4):
        assert oracle("torch").from_dlpack(array).data_ptr() == array.ctypes.data

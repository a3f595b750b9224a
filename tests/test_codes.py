"""BPE codes against subword-nmt, and against a slow learner that is easy to believe."""

import codecs
import gzip
import io
import pickle
import random
import subprocess
import sys
from collections import Counter
from itertools import pairwise

import pytest

from sv_utils import InputError
from sv_utils.corpus import source
from sv_utils.further import codes
from sv_utils.further.codes import Codes

AWKWARD = [*"abåab  \n\r\téυ", "  ", "\r\n", "@@", "</w>"]
AWKWARD += ["\u2028", "\u2029", "\x85", "\x0b", "\x0c", "\x1c", "\x1f", "\xa0", "\ufeff", "🦌"]


@pytest.fixture(scope="module")
def learned(swedish):
    return codes.learn(swedish, 1500)


@pytest.fixture(scope="module")
def theirs(oracle):
    """What `subword-nmt apply-bpe` writes. The command reads its files through `codecs`."""
    library = oracle("subword_nmt.apply_bpe")

    def apply(codes_text, text, vocabulary=None):
        bpe = library.BPE(io.StringIO(codes_text), vocab=vocabulary)
        return "".join(map(bpe.process_line, codecs.getreader("utf-8")(io.BytesIO(text.encode()))))

    return apply


@pytest.fixture
def applied(tmp_path):
    def apply(model, data, **options):
        (tmp_path / "in.txt").write_bytes(data if isinstance(data, bytes) else data.encode())
        codes.apply(model, tmp_path / "in.txt", tmp_path / "out.txt", **options)
        return (tmp_path / "out.txt").read_bytes().decode()

    return apply


def written(path, text):
    path.write_bytes(text.encode())
    return path


def slow_learn(text, merges):
    words = Counter((*word[:-1], word[-1] + "</w>") for word in text.split())
    ages = sorted({symbol for word in words for symbol in word})
    result = []
    while len(result) < merges:
        pairs = Counter()
        for word, times in words.items():
            for pair in pairwise(word):
                pairs[pair] += times
        if not pairs:
            break
        best = min(pairs, key=lambda p: (-pairs[p], ages.index(p[0]), ages.index(p[1])))
        result.append((best, pairs[best]))
        ages.append("".join(best))
        words = {merged(word, best): times for word, times in words.items()}
    return result


def merged(word, pair):
    result = []
    for symbol in word:
        if result and (result[-1], symbol) == pair:
            result[-1] += symbol
        else:
            result.append(symbol)
    return tuple(result)


def test_learning_takes_the_most_frequent_pair_and_breaks_ties_as_stated():
    for seed in range(40):
        text = "ab " + "".join(random.Random(seed).choices("aabå日🦌  ", k=150))
        ours = codes.learn(iter([text]), 30)
        assert list(zip(ours.pairs, ours.counts, strict=True)) == slow_learn(text, 30)


def test_order_and_workers_do_not_matter(swedish, learned, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_BYTES", 20_000)
    assert codes.learn(swedish[::-1], 1500, workers=3).pairs == learned.pairs


def test_asking_for_too_many_gives_a_notice_and_a_file_that_loads(tmp_path, command, caplog):
    text = written(tmp_path / "in.txt", "ef cd ab")
    command("codes", "learn", text, "--merges", 5, "--out", tmp_path / "a", "--format", "fastbpe")
    assert (tmp_path / "a").read_bytes() == b"a b</w> 1\nc d</w> 1\ne f</w> 1\n"
    assert "3 of 5 codes" in caplog.text
    command("codes", "learn", text, "--merges", 2, "--out", tmp_path / "b")
    assert (tmp_path / "b").read_bytes() == b"#version: 0.2\na b</w>\nc d</w>\n"
    for name, expected in [("a", "ef cd ab"), ("b", "e@@ f cd ab")]:  # and no final newline
        command("codes", "apply", "--codes", tmp_path / name, text, "--out", tmp_path / "out")
        assert (tmp_path / "out").read_text() == expected


@pytest.mark.skipif(sys.platform != "linux", reason="ulimit -v")
def test_learning_fits_where_fastbpe_runs_out_of_address_space(tmp_path):
    text, out = written(tmp_path / "in.txt", "ab cd ef"), tmp_path / "codes"
    learn = [sys.executable, "-m", "sv_utils", "codes", "learn", text, "--merges=2", "--out", out]
    subprocess.run(["bash", "-c", 'ulimit -v 8000000 && exec "$@"', "bash", *learn], check=True)
    assert len(Codes.load(out)) == 2


def test_minimum_frequency():
    assert codes.learn(["ab ab cd"], 5, min_frequency=2).pairs == [("a", "b</w>")]


def test_a_literal_end_marker_never_spells_a_symbol_twice():
    spelled = ["".join(pair) for pair in codes.learn(["ab ab</w>c ab</w>d x y"], 99).pairs]
    assert len(set(spelled)) == len(spelled) and "ab</w>" in spelled


@pytest.mark.parametrize("text", ["\ufeffpå sjön\r\n", "pa\u030a sjo\u0308n\n"])
def test_learning_cleans_the_text_and_so_does_applying(text, tmp_path, applied):
    model = codes.learn(written(tmp_path / "in.txt", text), 4)
    assert model.pairs == codes.learn(["på sjön"], 4).pairs
    assert applied(model, text + "\n", normalize="nfc") == "på sjön\n\n"
    assert applied(model, text).replace("\r", "") == "på sjön\n"
    assert applied(model, text, normalize="none").replace("@@ ", "") == text


def test_applying_equals_subword_nmt_on_real_text(swedish, learned, theirs, applied, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_BYTES", 20_000)
    text = "\n".join(swedish)
    assert applied(learned, text, workers=2) == theirs(learned.as_text(), text)


def test_applying_equals_subword_nmt_on_awkward_text_and_codes(theirs, applied, tmp_path):
    for seed in range(150):
        rng = random.Random(seed)
        text = "".join(rng.choices(AWKWARD, k=rng.randrange(200)))
        symbols, lines = ["a", "b", "å", "\t", "@", "a</w>", "b</w>", "</w>"], []
        for _ in range(25):
            pair = rng.choice([s for s in symbols if "</w>" not in s]), rng.choice(symbols)
            symbols.append("".join(pair))
            lines.append(" ".join(pair) + "\n")
        rng.shuffle(lines)  # no learner writes such codes: out of order, and repeated
        codes_text = "#version: 0.2\n" * (seed % 3 > 0) + "".join(lines)
        model, options, known = written(tmp_path / "codes", codes_text), {}, None
        if seed % 2:
            known = {s.replace("</w>", "") + "@@" * ("</w>" not in s) for s in symbols[::3]}
            listing = "".join(f"{token} 2\n" for token in known) + "ab 1\n"
            options = {"vocabulary": written(tmp_path / "vocab", listing), "threshold": 2}
        ours = applied(model, text, normalize="none", **options)
        assert ours == theirs(codes_text, text, known), seed


def test_the_commands_equal_subword_nmts(oracle, learned, swedish, command, tmp_path):
    oracle("subword_nmt")
    text = written(tmp_path / "text", "\n".join(swedish[:200]) + "\n  a  b \r\n\nc\u2028 d")
    ours, reference, vocab = tmp_path / "ours", tmp_path / "theirs", tmp_path / "vocab"
    learned.save(model := tmp_path / "codes")

    def subword_nmt(*arguments):
        program = "from subword_nmt.subword_nmt import main; main()"
        subprocess.run([sys.executable, "-c", program, *arguments, "-o", reference], check=True)
        return reference.read_bytes()

    learned.save(tmp_path / "fast", "fastbpe")
    command("codes", "apply", "--codes", tmp_path / "fast", text, "--out", ours)
    assert ours.read_bytes() == subword_nmt("apply-bpe", "-c", model, "-i", text)
    written(ours, learned.apply("\n".join(swedish[:100])))
    command("codes", "vocab", ours, "--out", vocab)
    counted = subword_nmt("get-vocab", "-i", ours)
    assert sorted(vocab.read_bytes().split(b"\n")) == sorted(counted.split(b"\n"))
    limit = ["--vocabulary", vocab, "--vocabulary-threshold", "3"]
    command("codes", "apply", "--codes", model, text, "--out", ours, *limit)
    assert ours.read_bytes() == subword_nmt("apply-bpe", "-c", model, "-i", text, *limit)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", ""),
        ("ab cd ef", "ab c@@ d e@@ f"),
        ("  ab   ab  \r\n\n \nabab\n", "  ab ab  \r\n\n \na@@ b@@ ab\n"),
        ("ab\tab\u2028  ab", "a@@ b@@ \t@@ a@@ b@@ \u2028  ab"),
    ],
)
def test_spaces_and_lines(text, expected, applied):
    model = Codes([("a", "b</w>")])
    assert applied(model, text) == model.apply(text) == expected


def test_packed_files_other_encodings_and_pickles(applied):
    model = codes.learn(["blå"], 2)
    assert applied(model, gzip.compress("blå\n".encode())) == model.apply("blå\n") == "blå\n"
    assert applied(pickle.loads(pickle.dumps(model)), b"bl\xe5", encoding="cp1252") == "blå"


def test_a_huge_word():
    assert Codes([("a", "a"), ("aa", "aa")]).apply("a" * 400_001) == "aaaa@@ " * 100_000 + "a"


def test_a_vocabulary_limits_the_pieces(tmp_path, applied):
    model, vocab = Codes([("a", "b"), ("ab", "c</w>")]), tmp_path / "vocab"
    counts = codes.vocab(["c ab@@ abc", "ab@@ c"], out=vocab)
    assert list(counts.items()) == [("ab@@", 2), ("c", 2), ("abc", 1)]
    results = [applied(model, "abc", vocabulary=vocab, threshold=n) for n in (None, 2)]
    assert results == ["abc", "ab@@ c"]
    with pytest.raises(InputError, match="no token with a count of 3"):
        applied(model, "abc", vocabulary=vocab, threshold=3)


@pytest.mark.parametrize(
    "text",
    ["\ufeff#version: 0.2\r\n# #\r\na b</w>", "# # 9\na b</w> 2\n\n", "# #\nb </w>\na b</w>\n"],
)
def test_each_kind_of_codes_file_is_read(text, tmp_path):
    assert Codes.load(written(tmp_path / "codes", text)).apply("##ab") == "##@@ ab"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no codes"),
        ("#version: 0.2\n", "no codes"),
        ("#version: 0.3\na b\n", "line 1"),
        ("a b 3\nc d\n", "line 2.*count"),
        ("#version: 0.2\n\na  b\n", "line 3"),
        ("#version: 0.2\nĠ t\n", "byte-level"),
        ("och 12\nsj@@ 3\n", "is a vocabulary"),
    ],
)
def test_other_files_are_refused(text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        Codes.load(written(tmp_path / "codes", text))


def test_a_failure_names_its_cause_and_leaves_nothing(learned, applied, tmp_path):
    for normalize in ("none", "nfc"):
        with pytest.raises(InputError, match=r"in.txt, line 2.*'bl'.*--encoding(?!.*--skip-bad)"):
            applied(learned, b"hej\nbl\xe5\n", normalize=normalize)
    with pytest.raises(InputError, match="looks like jsonl"):
        applied(learned, '{"text": "hej"}\n')
    with pytest.raises(InputError, match="needs a vocabulary"):
        applied(learned, "hej", threshold=2)
    with pytest.raises(InputError, match="also an input"):
        codes.apply(learned, tmp_path / "in.txt", tmp_path / "in.txt")
    for text, merges, message in [("", 5, "no text"), ("a b", 5, "nothing to"), ("ab", 0, "whole")]:
        with pytest.raises(InputError, match=message):
            codes.learn(written(tmp_path / "in.txt", text), merges, out=tmp_path / "out.txt")
    assert [path.name for path in tmp_path.iterdir()] == ["in.txt"]


def test_a_file_without_reading_options_is_not_told_to_use_them(tmp_path):
    (tmp_path / "codes").write_bytes(b"#version: 0.2\nb l\xe5\n")
    for call in (codes.Codes.load, codes.vocab):
        with pytest.raises(InputError, match="line 2: .*Save the file as UTF-8[.]$"):
            call(tmp_path / "codes")

import csv
import json
import random
from collections import Counter
from dataclasses import replace
from itertools import accumulate

import pytest
import tiktoken

import sv_utils
from sv_utils import InputError, compare
from sv_utils.course import udhr
from sv_utils.measure import usage
from sv_utils.tokenizer.folder import read_spec
from sv_utils.tokenizer.library import Encoder
from sv_utils.tokenizer.patterns import BYTES_ONLY, PATTERNS

PIECES = [*"abå  \t\n.,'1λ湖🦌ि\u00a0\u3000", "'s", " och", "<|endoftext|>", "[UNK]"]


@pytest.fixture(scope="module")
def texts():
    generator = random.Random(6)
    odd = ["x" + "".join(generator.choices(PIECES, k=generator.randrange(30))) for _ in range(300)]
    return odd + [a for code in ("swe", "jpn", "hin", "arb") for a in udhr()[code]["articles"]]


@pytest.fixture
def text_file(tmp_path):
    (tmp_path / "text.txt").write_text("hej hej\npå sjön\n", encoding="utf-8")
    return tmp_path / "text.txt"


def saved(folder, model, **parts):
    folder.mkdir()
    empty = dict.fromkeys(["normalizer", "pre_tokenizer", "post_processor", "decoder"])
    spec = {"version": "1.0", "added_tokens": [], **empty, "model": model, **parts}
    (folder / "tokenizer.json").write_text(json.dumps(spec), encoding="utf-8")
    return folder


def numbered(*tokens):
    return {token: id for id, token in enumerate(tokens)}


@pytest.mark.parametrize("most_runs", [2**20, 50])
def test_every_measure_agrees_with_a_plain_count_over_tiktoken(gpt2, texts, most_runs, monkeypatch):
    monkeypatch.setattr("sv_utils.kernels.runs._MOST_RUNS", most_runs)
    monkeypatch.setattr(usage, "_BYTES_AT_ONCE", 1000)
    texts = texts * (1 if most_runs > 50 else 14)  # more than one block
    ranks = {gpt2.token_bytes(id): id for id in range(50256)}
    peer = tiktoken.Encoding(
        "x", pat_str=PATTERNS["gpt2"], mergeable_ranks=ranks, special_tokens={}
    )
    counts, broken = Counter(), 0
    for text, times in Counter(texts).items():
        ids = peer.encode(text)
        counts.update(ids * times)
        cuts = set(accumulate(map(len, peer.decode_tokens_bytes(ids))))
        ends = [0, *accumulate(len(character.encode()) for character in text)]
        inside = (range(a + 1, b) for a, b in zip(ends, ends[1:], strict=False))
        broken += times * sum(bool(cuts.intersection(places)) for places in inside)
    row = compare("gpt2", iter(texts), workers=2).loc["gpt2"].to_dict()
    assert row.pop("ignores") == ""
    assert row == pytest.approx(
        {
            "entries": 50257,
            "tokens": counts.total(),
            "bytes/token": len("".join(texts).encode()) / counts.total(),
            "tokens/word": counts.total() / len(" ".join(texts).split()),
            "used %": 100 * len(counts) / 50257,
            "rare %": 100 * sum(count < 5 for count in counts.values()) / len(counts),
            "broken %": 100 * broken / len("".join(texts)),
            "unknown": 0,
        },
        rel=1e-12,
    )


def test_a_tokenizer_that_merges_across_spaces_gets_whole_documents(small):
    across = sv_utils.train(
        ["a b a b a b"], 300, replace(small.truncated(257), pre_tokenizer=BYTES_ONLY)
    )
    table = compare({"across": across, "small": small}, ["a b a b a b"])
    assert table["tokens"].tolist() == [1, 6]


def test_parity_divides_by_the_translation(gpt2):
    assert compare(gpt2, ["a a a"], reference=["a a"])["parity"].item() == 1.5
    with pytest.raises(InputError, match="1 documents and the reference 2"):
        compare(gpt2, ["a"], reference=["a", "b"])


def test_unknown_words_and_lost_case_are_reported(tmp_path, caplog):
    model = {
        "type": "WordPiece",
        "vocab": numbered("[UNK]", "a", "##b"),
        "unk_token": "[UNK]",
        "continuing_subword_prefix": "##",
        "max_input_chars_per_word": 100,
    }
    steps = {"pre_tokenizer": {"type": "WhitespaceSplit"}, "normalizer": {"type": "Lowercase"}}
    row = compare(saved(tmp_path / "t", model, **steps), ["Ab 湖湖湖 ab", "q"]).iloc[0]
    assert (row["tokens"], row["unknown"], row["ignores"]) == (6, 2, "case, spacing")
    assert "no token for 2 places in the text (33.3% of its tokens) and ignores case" in caplog.text


def test_dropped_characters_count_as_unknown(tmp_path, small):
    model = {"type": "BPE", "vocab": numbered("a", "b", "ab"), "merges": [["a", "b"]]}
    lacks_z = replace(small, vocab=[t for t in small.vocab[:257] if t != "z"], merges=[])
    table = compare([saved(tmp_path / "t", model), lacks_z], ["abzz"])
    assert table[["entries", "tokens", "unknown"]].values.tolist() == [[3, 3, 2], [256, 4, 2]]


def test_byte_fallback_breaks_characters(tmp_path):
    vocab = numbered("<unk>", "▁", "a", *(f"<0x{byte:02X}>" for byte in range(256)))
    model = {"type": "BPE", "vocab": vocab, "merges": [], "byte_fallback": True}
    row = compare(saved(tmp_path / "t", model | {"unk_token": "<unk>"}), ["aaa湖"]).iloc[0]
    assert (row["tokens"], row["broken %"], row["unknown"]) == (6, 25, 0)


@pytest.mark.parametrize(
    "name", ["google-bert/bert-base-uncased", "google-t5/t5-small", "HuggingFaceTB/SmolLM2-135M"]
)
def test_hub_tokenizers_give_the_counts_of_whole_documents(hub, name, texts):
    each = Encoder(read_spec(hub(name))[0]).encode_batch(texts)
    counts = Counter(id for ids in each for id in ids.tolist())
    row = compare(name, texts).iloc[0]
    assert row["tokens"] == counts.total()
    assert row["used %"] == pytest.approx(100 * len(counts) / row["entries"])
    assert row["unknown"] == counts[{"google-bert": 100, "google-t5": 2}.get(name.split("/")[0])]


def test_equal_names_keep_their_rows(small):
    assert compare([small, small], ["hej"]).index.tolist() == ["yours", "yours (2)"]


def test_names_stay_text_in_the_csv(small, tmp_path):
    names = ["=1+1", "@a", "-b", "+c", "\t=d", 'å,"x"']
    table = compare(dict.fromkeys(names, small), ["hej"], csv=tmp_path / "t.csv")
    with open(tmp_path / "t.csv", encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["tokenizer"] for row in rows] == ["'" + name for name in names[:-1]] + names[-1:]
    assert float(rows[0]["bytes/token"]) == table["bytes/token"].iloc[0]
    assert table.index.tolist() == names


def test_the_command_reads_as_the_others_do(command, small, tmp_path):
    small.save(tmp_path / "tok")
    (tmp_path / "t.jsonl").write_bytes('{"body": "på sjön"}\nnot json\n'.encode("cp1252"))
    reading = ["--column", "body", "--encoding", "cp1252", "--skip-bad"]
    files = ["--text", tmp_path / "t.jsonl", "--reference", tmp_path / "t.jsonl"]
    printed = command("compare", tmp_path / "tok", *files, *reading, "--csv", tmp_path / "t.csv")
    assert "Bad records skipped: 1" in printed and "parity" in printed
    row = next(line for line in printed.splitlines() if line.startswith(str(tmp_path / "tok")))
    assert row.split()[1:3] == ["2,000", str(len(small.encode("på sjön")))]
    assert (tmp_path / "t.csv").read_bytes().startswith(b"tokenizer,entries,tokens,")


@pytest.mark.parametrize("target", ["text.txt", "tok/merges.txt", "tok/tokenizer.json"])
def test_the_csv_never_replaces_an_input(command, small, text_file, tmp_path, target):
    small.save(tmp_path / "tok")
    before = (tmp_path / target).read_bytes()
    with pytest.raises(SystemExit, match="also an input"):
        command("compare", tmp_path / "tok", "--text", text_file, "--csv", tmp_path / target)
    assert (tmp_path / target).read_bytes() == before


def test_bad_input_is_named_and_leaves_no_csv(small, text_file, tmp_path):
    for tokenizers, text, message in [
        ([], text_file, "at least one tokenizer"),
        (small, [""], "no text"),
        (tmp_path / "missing", text_file, "no tokenizer at"),
        (saved(tmp_path / "a", {"type": "WordPiece"}), text_file, "damaged tokenizer"),
        (saved(tmp_path / "b", {"type": "BPE"}), text_file, "damaged"),
    ]:
        with pytest.raises(InputError, match=message):
            compare(tokenizers, text, csv=tmp_path / "t.csv")
    assert not (tmp_path / "t.csv").exists()

"""Time `compare` and the sweep.

python benchmarks/measure.py CORPUS...

Each corpus has one document on each line, in NFC. Times are inside one process, after a warm-up,
and include loading the tokenizer. The peers only count GPT-2's ids, which is less than `compare`
does. gigatoken is timed if it is installed.
"""

import argparse
import time
from collections.abc import Callable
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import tokenizers

import sv_utils
from sv_utils.course import text_in
from sv_utils.sweep import sweep
from sv_utils.tokenizer.folder import read_spec
from sv_utils.tokenizer.library import Encoder

GPT2_SIZE = 50_257


def with_compare(corpus: Path, folder: Path) -> int:
    return sv_utils.compare(folder, corpus, progress=False)["tokens"].item()


def with_tokenizers(corpus: Path, folder: Path) -> int:
    encoder, counts = Encoder(read_spec(folder)[0]), np.zeros(GPT2_SIZE, int)
    with open(corpus, encoding="utf-8") as file:
        while lines := [line.rstrip("\n") for line in islice(file, 10_000)]:
            counts += np.bincount(np.concatenate(encoder.encode_batch(lines)), minlength=GPT2_SIZE)
    return counts.sum()


def with_gigatoken(corpus: Path, folder: Path) -> int:
    import awkward
    import gigatoken

    source = gigatoken.TextFileSource([str(corpus)], separator=b"\n")
    ids = gigatoken.Tokenizer(str(folder / "tokenizer.json")).encode_files(source)
    return np.bincount(awkward.flatten(ids).to_numpy()).sum()


def timed(function: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[float, Any]:
    started = time.perf_counter()
    result = function(*arguments, **options)
    return time.perf_counter() - started, result


def time_corpora(corpora: list[Path], largest: sv_utils.Tokenizer, scratch: Path) -> None:
    ways = {"`compare`": with_compare, f"tokenizers {tokenizers.__version__}": with_tokenizers}
    if find_spec("gigatoken"):
        ways["gigatoken"] = with_gigatoken
    sv_utils.Tokenizer.load("gpt2").save(scratch / "gpt2")
    (scratch / "warm.txt").write_text("hej\n", encoding="utf-8")
    for way in ways.values():
        way(scratch / "warm.txt", scratch / "gpt2")

    print("| Corpus (MB) | Job | Seconds | Tokens |\n|---:|---|---:|---:|")
    for corpus in corpora:
        size = f"{corpus.stat().st_size / 1e6:.1f}"
        for name, way in ways.items():
            seconds, tokens = timed(way, corpus, scratch / "gpt2")
            print(f"| {size} | GPT-2, {name} | {seconds:.2f} | {tokens:,} |", flush=True)
        seconds, sizes = timed(sweep, largest, corpus, progress=False)
        tokens = sizes.table["tokens"].iloc[-1]
        print(f"| {size} | `sweep`, every size up to 64,000 | {seconds:.2f} | {tokens:,} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", type=Path, metavar="CORPUS")
    corpora = parser.parse_args().corpora
    largest = sv_utils.train(text_in("sv").train, 64_000, progress=False)
    with TemporaryDirectory() as scratch:
        time_corpora(corpora, largest, Path(scratch))


if __name__ == "__main__":
    main()

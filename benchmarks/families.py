"""Time BPE codes and WordPiece beside their peers, and the GPU beside the CPU where there is one.

    python benchmarks/families.py CORPUS.txt [--merges N] [--only learn|apply|wordpiece]...

CORPUS.txt has one document on each line. A peer that is not installed is left out: see
docs/families.md for installing them. Rows marked "command" are a process of their own, imports
included. The others are calls in a warm process: ours the best of three, from a fresh model.
"""

import argparse
import io
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import redirect_stderr
from dataclasses import replace
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from sv_utils.further import codes, wordpiece
from sv_utils.tokenizer.library import Encoder

Rows = Iterator[tuple[str, float]]  # what ran, and its seconds; the peer comes first


def seconds(work: Callable[[], Any], runs: int = 3) -> float:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def command(*arguments: Any) -> float:
    line = [sys.executable, "-m", "sv_utils", *map(str, arguments)]
    return seconds(lambda: subprocess.run(line, check=True, capture_output=True), runs=2)


def lines_of(path: Path) -> list[str]:
    return path.read_bytes().decode().removesuffix("\n").split("\n")


def learn(corpus: Path, merges: int, scratch: Path) -> Rows:
    if find_spec("subword_nmt"):
        from subword_nmt.learn_bpe import learn_bpe

        with open(corpus, encoding="utf-8") as text, redirect_stderr(io.StringIO()):
            yield "subword-nmt", seconds(lambda: learn_bpe(text, io.StringIO(), merges), runs=1)
    out = scratch / "codes"
    yield "ours", seconds(lambda: codes.learn(corpus, merges, out=out, progress=False))
    yield "ours, command", command("codes", "learn", corpus, "--merges", merges, "--out", out)


def apply(corpus: Path, merges: int, scratch: Path) -> Rows:
    model, ours, theirs = scratch / "codes", scratch / "ours", scratch / "theirs"
    codes.learn(corpus, merges, out=model, format="fastbpe", progress=False)
    if find_spec("fastBPE"):
        from fastBPE import fastBPE

        def with_fastbpe() -> None:
            segmented = fastBPE(str(model)).apply(lines_of(corpus))
            theirs.write_bytes("".join(f"{line}\n" for line in segmented).encode())

        yield "fastBPE package", seconds(with_fastbpe, runs=1)
    yield "ours", seconds(lambda: codes.apply(model, corpus, ours, progress=False))
    yield "ours, command", command("codes", "apply", "--codes", model, corpus, "--out", ours)
    if theirs.exists() and theirs.read_bytes().split() != ours.read_bytes().split():
        sys.exit("fastBPE's pieces differ from ours")


def tokenize(corpus: Path, size: int, _: Path) -> Rows:
    """A list of strings → ids. Ours also makes rows of 128 with their mask and metadata."""
    texts, model = lines_of(corpus), wordpiece.train(corpus, size, progress=False)

    def with_library() -> None:
        encoder = Encoder(model.to_spec())
        for at in range(0, len(texts), 10_000):
            encoder.encode_batch(texts[at : at + 10_000])

    def ours(model: wordpiece.WordPiece, device: str) -> None:
        for windows in wordpiece.batches(texts, model, max_length=128, device=device):
            if device == "cuda":
                [array.get() for array in windows]

    yield f"tokenizers {version('tokenizers')}", seconds(with_library, runs=2)
    yield "ours, CPU", seconds(lambda: ours(replace(model), "cpu"))
    if wordpiece.has_gpu():  # the first run compiles and sends the tables; each copies both ways
        import cupy

        yield "ours, GPU, pooled memory", seconds(lambda: ours(model, "cuda"))
        with cupy.cuda.using_allocator(None):
            yield "ours, GPU, no pool", seconds(lambda: ours(model, "cuda"))


def main() -> None:
    jobs = {"learn": learn, "apply": apply, "wordpiece": tokenize}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--merges", type=int, default=32_000, help="and WordPiece entries")
    parser.add_argument("--only", action="append", choices=list(jobs))
    options = parser.parse_args()
    print(f"{options.corpus.stat().st_size / 1e6:,.1f} MB, {options.merges:,} merges\n")
    print("| Job | Tool | Seconds | Speed against the job's first row |\n|---|---|--:|--:|")
    for name in options.only or jobs:
        with tempfile.TemporaryDirectory() as scratch:
            rows = list(jobs[name](options.corpus, options.merges, Path(scratch)))
        for tool, taken in rows:
            print(f"| {name} | {tool} | {taken:.2f} | {rows[0][1] / taken:.1f}x |", flush=True)


if __name__ == "__main__":
    main()

"""Run us and the peers in turn on any corpus, check that the outputs agree, and print the ratios.

    python -m venv .venv-peers && .venv-peers/bin/pip install -r benchmarks/requirements.txt
    python benchmarks/peers.py CORPUS... [--vocab-size N] [--only gigabpe datatrove ...]

"Whole" runs from starting Python until the first result is there. "Warm" is the median of the
later runs in that process, as in a notebook. It needs Linux; `taskset -c 0` gives one core.
"""

import json
import os
import statistics
import subprocess
import sys
import time
from argparse import ArgumentParser
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from xopen import xopen

import sv_utils

CONTENDERS = Path(__file__).resolve().with_name("contenders.py")
MATCHES = {  # the other side: the job, and our contender for it
    "gigabpe": ("train", "ours_train"),
    "tokenizers": ("train", "ours_train"),
    "bpe_continue": ("extend GPT-2 to 56k", "ours_extend"),
    "datatrove": ("JSONL to .bin/.idx", "ours_preprocess"),
    "bare_parsing": ("train from JSONL", "ours_train_jsonl"),
    "bare_unpacking": ("train from gz", "ours_train_gz"),
}
SLOW = {"tokenizers", "bpe_continue", "datatrove"}  # one warm run of these is enough


class Run(NamedTuple):
    whole: float
    warm: float
    peak: float
    output: Any


def write_inputs(inputs: list[str], folder: Path, size: int, peers: list[str]) -> None:
    """The same clean documents in each form, one on each line, since that is all the peers take."""
    with open(folder / "corpus.txt", "w", encoding="utf-8") as text:
        for document in sv_utils.read(inputs):
            text.writelines(line + "\n" for line in document.split("\n") if line.strip())
    if {"datatrove", "bare_parsing"} & set(peers):
        with open(folder / "corpus.jsonl", "w", encoding="utf-8") as jsonl:
            for line in sv_utils.read(folder / "corpus.txt", format="text"):
                jsonl.write(json.dumps({"text": line}, ensure_ascii=False) + "\n")
    if "bare_unpacking" in peers:
        with xopen(folder / "corpus.txt.gz", "wb", threads=0) as packed:
            packed.write((folder / "corpus.txt").read_bytes())
    tokenizer = sv_utils.train(folder / "corpus.txt", size, out=folder / "tokenizer")
    sv_utils.preprocess(["compile the kernels"], folder / "ours", tokenizer)
    sv_utils.Tokenizer.load("gpt2").save(folder / "base")


def agreement(ours: Any, theirs: Any) -> str:
    if theirs == ours:
        return "same"
    if not isinstance(theirs, list):
        return "DIFFERENT"
    if theirs[: len(ours)] == ours:
        return f"same, and {len(theirs) - len(ours)} more merges"  # gigabpe leaves out unseen bytes
    shared = len({tuple(pair) for pair in ours} & {tuple(pair) for pair in theirs})
    return f"{shared:,} of {len(ours):,} merges shared"


def run_contender(
    python: str, name: str, folder: str, repeats: int, size: int = 0, pick: Any = statistics.median
) -> Run:
    command = [os.path.abspath(python), CONTENDERS, name, str(size), str(repeats)]
    started = time.time()
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{name} failed:\n{done.stderr}")
    found = json.loads(done.stdout.splitlines()[-1])
    return Run(found["first_done"] - started, pick(found["warm"]), found["peak"], found["output"])


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("inputs", nargs="+")
    parser.add_argument("--vocab-size", type=int, default=32_000)
    parser.add_argument("--only", nargs="+", choices=MATCHES, default=list(MATCHES))
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--peers-python", default=".venv-peers/bin/python")
    options = parser.parse_args()

    @cache
    def run(name: str) -> Run:
        python = sys.executable if name.startswith(("ours", "bare")) else options.peers_python
        repeats = 1 if name in SLOW else options.repeats
        return run_contender(python, name, folder, repeats, options.vocab_size)

    with TemporaryDirectory() as folder:
        write_inputs(options.inputs, Path(folder), options.vocab_size, options.only)
        cores = os.process_cpu_count()
        megabytes = Path(folder, "corpus.txt").stat().st_size / 1e6
        print(f"{megabytes:,.1f} MB, {options.vocab_size:,} entries, {cores} cores\n")
        print("| Job | Peer | Warm s, ours / peer | Gain | Whole s | Gain | Peak MB | Output |")
        print("|---|---|--:|--:|--:|--:|--:|---|")
        for peer in options.only:
            job, contender = MATCHES[peer]
            ours, theirs = run(contender), run(peer)
            if peer.startswith("bare"):
                plain = run("ours_train")
                theirs = plain._replace(
                    whole=plain.whole + theirs.warm, warm=plain.warm + theirs.warm
                )
                peer = f"our plain text + {peer}"
            print(
                f"| {job} | {peer.replace('_', ' ')} "
                f"| {ours.warm:.2f} / {theirs.warm:.2f} | {theirs.warm / ours.warm:.1f}x "
                f"| {ours.whole:.2f} / {theirs.whole:.2f} | {theirs.whole / ours.whole:.1f}x "
                f"| {ours.peak:.0f} / {theirs.peak:.0f} "
                f"| {agreement(ours.output, theirs.output)} |",
                flush=True,
            )


if __name__ == "__main__":
    main()

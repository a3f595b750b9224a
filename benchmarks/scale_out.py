"""What a cluster costs, and what more text brings. Each measure prints a Markdown table.

python benchmarks/scale_out.py overhead CORPUS   local threads against as many Dask workers
python benchmarks/scale_out.py growth CORPUS     distinct words and compression, by sample size
python benchmarks/scale_out.py memory CORPUS     peak memory by distinct words (Linux)
"""

import argparse
import filecmp
import os
import random
import subprocess
import sys
import tempfile
import time
import zlib
from pathlib import Path

import numpy as np

import sv_utils
from sv_utils.bpe.count import ByTokenizer, count_words
from sv_utils.further.cluster import local_cluster
from sv_utils.parallel import worker_count

COMMAND = [sys.executable, "-m", "sv_utils"]


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*names: str) -> None:
    row(*names)
    row(*["---"] * len(names))


def seconds(*arguments: object) -> float:
    started = time.perf_counter()
    subprocess.run([*COMMAND, *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


def overhead(corpus: Path, scratch: Path) -> None:
    """Whole commands. The cluster is up beforehand, and its workers load sv_utils in the first."""
    cores, tokenizer = worker_count(None), scratch / "local" / "train"
    commands = {
        "train": lambda out: ["train", corpus, "--out", out],
        "preprocess": lambda out: [
            *("preprocess", "--input", corpus, "--output-prefix", out / "data"),
            *("--tokenizer-model", tokenizer, "--append-eod"),
        ],
    }
    with corpus.open("rb") as file:  # so that both sides read it from the page cache
        while file.read(2**24):
            pass
    header("Command", f"{cores} threads", f"{cores} Dask workers", "Ratio", "MB/s a worker")
    with local_cluster(cores) as cluster:
        for number, name in enumerate(["train", "train", "preprocess"]):
            here, there = scratch / "local" / name, scratch / "dask" / name
            local = seconds(*commands[name](here), "--workers", cores)
            spread = seconds(*commands[name](there), "--dask", cluster.scheduler_address)
            if not all(filecmp.cmp(f, there / f.name, shallow=False) for f in here.iterdir()):
                sys.exit("The files differ.")
            label = name if number else f"{name}, on workers that have just started"
            speed = corpus.stat().st_size / 1e6 / spread / cores
            row(label, f"{local:.1f} s", f"{spread:.1f} s", f"{spread / local:.2f}", f"{speed:.0f}")


def growth(corpus: Path, scratch: Path) -> None:
    """Every k-th document. A fiftieth is held out, by checksum so that copies stay together."""
    documents, held_out = list[str](), list[str]()
    for document in sv_utils.read(corpus):
        (documents if zlib.crc32(document.encode()) % 50 else held_out).append(document)
    held_out_bytes = sum(len(document.encode()) for document in held_out)
    header("Sample, MB", "Distinct words", "Their MB", "Bytes per token, 32k", "At 128k")
    points = []
    for step in (256, 64, 16, 8, 4, 2, 1):
        sample = sv_utils.read(documents[::step])
        large = sv_utils.train(sample, 128_000, progress=False)
        words = count_words(ByTokenizer(large), sample).words
        points.append((sample.tally.bytes, len(words), int(words.lengths.sum())))
        scores = [
            f"{held_out_bytes / len(large.truncated(size).encode_many(held_out)[0]):.3f}"
            for size in (32_000, 128_000)
        ]
        size, distinct, stored = points[-1]
        row(f"{size / 1e6:.1f}", f"{distinct:,}", f"{stored / 1e6:.2f}", *scores)
    sizes, *columns = np.log(points[-4:]).T
    for name, column in zip(("Distinct words", "Their bytes"), columns, strict=True):
        print(f"\n{name} grow as size^{np.polyfit(sizes, column, 1)[0]:.2f} in the last four rows.")


def memory(corpus: Path, scratch: Path) -> None:
    """No corpus at hand has enough distinct words, so these join two of its words into one."""
    counted = count_words(ByTokenizer(sv_utils.Tokenizer.load("gpt2")), sv_utils.read(corpus))
    words = sorted({word.strip() for word in counted.words.strings() if word.strip().isalpha()})
    choose = random.Random(0).choices
    header("Words", "Their MB", "Peak memory, MB", "CPU, s")
    for millions in (1, 2, 4):
        file = scratch / "words.txt"
        with file.open("w", encoding="utf-8") as text:
            for _ in range(1000 * millions):
                pairs = zip(choose(words, k=1000), choose(words, k=1000), strict=True)
                print("".join(f" {left}{right}" for left, right in pairs), file=text)
        command = [*COMMAND, "train", str(file), "--out", str(scratch / "out"), "--workers", "1"]
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit("Training failed.")
        peak = usage.ru_maxrss * 1024 / 1e6
        size, cpu = file.stat().st_size / 1e6, usage.ru_utime + usage.ru_stime
        row(f"{millions} million", f"{size:.0f}", f"{peak:,.0f}", f"{cpu:.0f}")


if __name__ == "__main__":
    measures = {measure.__name__: measure for measure in (overhead, growth, memory)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("measure", choices=measures)
    parser.add_argument("corpus", type=Path, help="one file")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        measures[options.measure](options.corpus, Path(folder))

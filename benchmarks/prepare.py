"""Time `prepare`, and check its near-duplicate search, beside the rensa library.

    pip install rensa
    python benchmarks/prepare.py CORPUS.txt

CORPUS.txt has one document on each line. Each run is a process of its own, imports included.
rensa only flags near-duplicates, with the same signature size and bands: once from the same
shingles, and once from single words, which is quicker but ignores word order and needs spaces.
`prepare` also filters, removes exact copies, splits and writes its files. Needs Linux or macOS.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
import unicodedata
from importlib.util import find_spec
from itertools import islice
from pathlib import Path

LEFT_OUT = dict.fromkeys(
    code
    for code in range(0x10000)
    if unicodedata.category(chr(code)).startswith(("P", "Z", "Cc", "Cf"))
)
PAIRS = 5000


def shingles(text: str) -> list[bytes]:
    data = text.lower().translate(LEFT_OUT).encode()
    return [data[at : at + 12] for at in range(max(1, len(data) - 11))]


def flag_with_rensa(corpus: Path, unit: str) -> None:
    from rensa import RMinHash, RMinHashLSH

    cut = shingles if unit == "shingles" else lambda line: line.encode().split()
    with open(corpus, encoding="utf-8") as lines:
        matrix = RMinHash.digest_matrix_from_token_byte_sets(map(cut, lines), 64, 0)
    RMinHashLSH(0.8, 64, 16).query_duplicate_flags_matrix_one_shot(matrix)


def measure(*arguments: str | Path) -> str:
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {arguments}")
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return f"{time.perf_counter() - start:.1f} | {megabytes:.0f}"


def print_accuracy(corpus: Path) -> None:
    """Edit documents at random, and compare the verdicts with their exact similarity."""
    import numpy as np

    from sv_utils.cleaning.duplicates import find_similar, fingerprints
    from sv_utils.kernels import Spans

    rng = random.Random(0)
    with open(corpus, encoding="utf-8") as lines:
        originals = list(islice((line for line in lines if 200 < len(line) < 2000), PAIRS))
    copies, exact = [], []
    for original in originals:
        letters = list(original)
        for _ in range(rng.randrange(1, len(letters) // 40)):
            letters[rng.randrange(len(letters))] = "x"
        copies.append("".join(letters))
        one, other = set(shingles(original)), set(shingles(copies[-1]))
        exact.append(len(one & other) / len(one | other))
    _, signatures = fingerprints(Spans.of_strings(originals + copies))
    numbers = np.arange(len(signatures), dtype=np.int32)
    similar, families = find_similar(signatures, numbers, 0.8)
    dropped = (similar != numbers)[len(originals) :]
    together = families[: len(originals)] == families[len(originals) :]
    print("\n| Exact similarity | Pairs | Copy dropped | Tied to one side |\n|---|---|---|---|")
    for low, high in ((0.6, 0.7), (0.7, 0.8), (0.8, 0.9), (0.9, 1.0)):
        if (chosen := (np.array(exact) > low) & (np.array(exact) <= high)).any():
            shares = f"{dropped[chosen].mean():.1%} | {together[chosen].mean():.1%}"
            print(f"| {low} to {high} | {chosen.sum():,} | {shares} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--only-rensa", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.only_rensa:
        return flag_with_rensa(options.corpus, options.only_rensa)
    print("| Job | Seconds | Peak MB |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as out:
        prepare = ("-m", "sv_utils", "prepare", options.corpus, "--out", out)
        measure(*prepare)  # compiles the kernels, if that has not been done
        print(f"| `sv-utils prepare` | {measure(*prepare)} |")
    if find_spec("rensa"):
        for unit in ("shingles", "words"):
            result = measure(__file__, options.corpus, "--only-rensa", unit)
            print(f"| rensa, flags only, from {unit} cut in Python | {result} |")
    print_accuracy(options.corpus)


if __name__ == "__main__":
    main()

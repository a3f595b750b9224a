"""`sv-utils train --pretrained BASE --add 10000` for each base, as a whole process with saving.

python benchmarks/extending.py CORPUS BASE...
"""

import subprocess
import sys
import time
from tempfile import TemporaryDirectory


def seconds(corpus: str, base: str) -> float:
    with TemporaryDirectory() as out:
        options = [corpus, "--pretrained", base, "--add", "10000", "--out", out]
        started = time.perf_counter()
        subprocess.check_output([sys.executable, "-m", "sv_utils", "train", *options])
        return time.perf_counter() - started


if __name__ == "__main__":
    corpus, *bases = sys.argv[1:]
    rounds = [[seconds(corpus, base) for base in bases] for _ in range(3)]
    print("| Base | Seconds, least of 3 |\n|---|--:|")
    for base, *times in zip(bases, *rounds, strict=True):
        print(f"| {base} | {min(times):.2f} |")

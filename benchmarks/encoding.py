"""`preprocess`, and loading a tokenizer, beside gigatoken and a plain loop over `tokenizers`.

    python benchmarks/encoding.py --tokenizers DIR... --texts FILE.jsonl...

Each tokenizer is a folder with a tokenizer.json. Seconds are the least of the warm runs, and
include loading the tokenizer. The peers' environment is that of `peers.py`. The plain loop needs
tokenizers 1.x, so name such a Python if this one has 0.23.
"""

import sys
from argparse import ArgumentParser
from itertools import product
from math import nan
from pathlib import Path
from tempfile import TemporaryDirectory

from peers import Run, run_contender


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--tokenizers", nargs="+", type=Path, required=True)
    parser.add_argument("--texts", nargs="+", type=Path, required=True)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--peers-python", default=".venv-peers/bin/python")
    parser.add_argument("--plain-python", default=sys.executable)
    options = parser.parse_args()
    pythons = {"ours": sys.executable, "gigatoken": options.peers_python}

    def run(name: str) -> Run:
        python = pythons.get(name.partition("_")[0], options.plain_python)
        try:
            return run_contender(python, name, folder, options.repeats, pick=min)
        except SystemExit as error:
            if "no single-byte vocab entry" not in str(error):  # gigatoken, on SmolLM2
                raise
            return Run(nan, nan, nan, None)

    print("| Tokenizer | Text | Ours | gigatoken | Plain loop | Our peak MB | Ids |")
    print("|---|---|--:|--:|--:|--:|---|")
    for tokenizer, text in product(options.tokenizers, [*options.texts, None]):
        with TemporaryDirectory() as folder:
            Path(folder, "tokenizer").symlink_to(tokenizer.resolve())
            if text:
                Path(folder, "corpus.jsonl").symlink_to(text.resolve())
                runs = [run(name) for name in ("ours_encode", "gigatoken", "plain_loop")]
            else:
                runs = [run(name) for name in ("ours_load", "gigatoken_load", "plain_load")]
        peers = {"gigatoken": runs[1], "the plain loop": runs[2]}
        others = [name for name, each in peers.items() if each.output not in (None, runs[0].output)]
        ids = f"DIFFERENT from {' and '.join(others)}" if others else "same"
        seconds = " | ".join(f"{each.warm:.2f}" for each in runs)
        what = text.stem if text else "loading alone"
        print(f"| {tokenizer.name} | {what} | {seconds} | {runs[0].peak:.0f} | {ids} |", flush=True)


if __name__ == "__main__":
    main()

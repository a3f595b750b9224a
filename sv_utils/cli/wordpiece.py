"""sv-utils wordpiece train|tokenize"""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from typing import Any

import sv_utils
from sv_utils.cli import _shared as shared
from sv_utils.wording import counted


def add_to(commands: Any) -> None:
    summary = "train a BERT vocabulary, and cut text into rows for a model"
    parser = commands.add_parser("wordpiece", help=summary, description=summary)
    steps = parser.add_subparsers(required=True, metavar="STEP")
    for name, summary, add_options, run in [
        ("train", "train a BERT vocab.txt", _train_options, train),
        ("tokenize", "write ids, attention mask and metadata as .npy", _tokenize_options, tokenize),
    ]:
        step = steps.add_parser(name, help=summary, description=summary)
        step.add_argument("inputs", metavar="INPUT", **shared.CORPUS)
        step.add_argument("--out", required=True, metavar="DIR", help="the folder to write in")
        add_options(step)
        shared.add_workers_option(step)
        shared.add_reading_options(step)
        step.set_defaults(run=run)


def _train_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--vocab-size", type=int, default=30_000, metavar="N", help="in all (default: 30000)")
    add("--lowercase", action="store_true", help="read Å as å")
    add("--strip-accents", action="store_true", help="read å as a, as uncased BERT does")


def _tokenize_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--vocab", required=True, help="a vocab.txt, a folder, or a name on the Hugging Face Hub")
    add("--max-length", type=int, default=64, metavar="N", help="ids in a row (default: 64)")
    add("--step", type=int, metavar="N", help="tokens from row to row (default: 3/4 of a row)")
    add("--truncate", action="store_true", help="keep only the first row of each text")
    add("--special-tokens", action="store_true", help="put [CLS] and [SEP] in each row")
    for flag in ("--lowercase", "--strip-accents"):
        add(flag, action=BooleanOptionalAction, help="(default: as the vocabulary was trained)")
    add("--device", choices=["cpu", "cuda"], default="cpu", help="(default: cpu)")


def train(options: Namespace) -> None:
    from sv_utils.further import wordpiece

    model = wordpiece.train(
        sv_utils.read(options.inputs, **shared.reading_options(options)),
        options.vocab_size,
        out=options.out,
        lowercase=options.lowercase,
        strip_accents=options.strip_accents,
        workers=options.workers,
    )
    print(model)
    print(f"Saved in {options.out}")


def tokenize(options: Namespace) -> None:
    from sv_utils.further import wordpiece

    corpus = sv_utils.read(options.inputs, **shared.reading_options(options))
    model = wordpiece.WordPiece.load(options.vocab, options.lowercase, options.strip_accents)
    rows = wordpiece.tokenize_files(
        corpus,
        model,
        options.out,
        max_length=options.max_length,
        step=options.step,
        truncate=options.truncate,
        special_tokens=options.special_tokens,
        device=options.device,
        workers=options.workers,
    )
    print(f"{model}\n{corpus.tally}")
    print(f"Wrote {counted(rows, 'row')} of {options.max_length:,} ids in {options.out}")

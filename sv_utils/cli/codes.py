"""sv-utils codes learn|apply|vocab"""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import sv_utils
from sv_utils.cli import _shared as shared
from sv_utils.wording import counted


def add_to(commands: Any) -> None:
    summary = "learn and apply BPE codes, as fastBPE and subword-nmt do"
    parser = commands.add_parser("codes", help=summary, description=summary)
    steps = parser.add_subparsers(required=True, metavar="STEP")
    for name, summary, add_options, run in [
        ("learn", "learn codes from text", _learn_options, learn),
        ("apply", "cut each word of a text file into pieces, marked @@", _apply_options, apply),
        ("vocab", "count the tokens of a text that codes were applied to", _vocab_options, vocab),
    ]:
        step = steps.add_parser(name, help=summary, description=summary, conflict_handler="resolve")
        step.add_argument("--out", required=True, metavar="FILE", help="the file to write")
        add_options(step)
        shared.add_workers_option(step)
        step.set_defaults(run=run)


def _learn_options(parser: ArgumentParser) -> None:
    shared.add_reading_options(parser)
    shared.add_cluster_options(parser)
    add = parser.add_argument
    add("inputs", metavar="INPUT", **shared.CORPUS)
    add("--merges", type=int, required=True, metavar="N", help="how many codes to learn")
    add(
        "--format",  # takes the place of the reading option
        dest="codes_format",
        choices=["subword-nmt", "fastbpe"],
        default="subword-nmt",
        help="of the codes file (default: subword-nmt)",
    )
    add("--input-format", dest="format", help="such as text or jsonl (default: from the file)")
    add(
        "--min-frequency",
        type=int,
        default=1,
        metavar="N",
        help="stop when the best pair is rarer than this (default: 1)",
    )


def _apply_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("input", metavar="INPUT", help="a text file, plain or packed")
    add("--codes", required=True, metavar="FILE", help="in either format")
    add("--vocabulary", metavar="FILE", help="split further any piece that is not in this file")
    add("--vocabulary-threshold", type=int, metavar="N", help="or is rarer there than this")
    add("--input-format", dest="format", choices=["text"], help="for text that looks like markup")
    add("--encoding", default="utf-8", help="such as cp1252 or utf-16 (default: utf-8)")
    add(
        "--normalize",
        default="compose",
        metavar="FORM",
        help="compose (default) or nfc, as learn was given; none keeps every byte, as subword-nmt",
    )


def _vocab_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "inputs", nargs="+", type=Path, metavar="INPUT", help="what `codes apply` wrote"
    )


def learn(options: Namespace) -> None:
    from sv_utils.further import codes

    with shared.executor(options) as executor:
        learned = codes.learn(
            sv_utils.read(options.inputs, **shared.reading_options(options)),
            options.merges,
            out=options.out,
            format=options.codes_format,
            min_frequency=options.min_frequency,
            workers=options.workers,
            executor=executor,
        )
    print(learned)
    print(f"Saved in {options.out}")


def apply(options: Namespace) -> None:
    from sv_utils.further import codes

    lines = codes.apply(
        options.codes,
        options.input,
        options.out,
        vocabulary=options.vocabulary,
        threshold=options.vocabulary_threshold,
        format=options.format,
        encoding=options.encoding,
        normalize=options.normalize,
        workers=options.workers,
    )
    print(f"Wrote {counted(lines, 'line')} to {options.out}")


def vocab(options: Namespace) -> None:
    from sv_utils.further import codes

    counts = codes.vocab(options.inputs, out=options.out, workers=options.workers)
    print(f"Wrote {counted(len(counts), 'token')} to {options.out}")

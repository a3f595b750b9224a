"""sv-utils train"""

from argparse import Namespace
from typing import Any

import sv_utils
from sv_utils.cli import _shared as shared


def add_to(commands: Any) -> None:
    summary = "train a GPT tokenizer, from scratch or from a pretrained one"
    parser = commands.add_parser("train", help=summary, description=summary)
    add = parser.add_argument
    add("inputs", metavar="INPUT", **shared.CORPUS)
    add("--out", required=True, metavar="DIR", help="the folder to save the tokenizer in")
    add("--vocab-size", type=int, metavar="N", help="entries in all (default: 32000, or see --add)")
    add("--add", type=int, metavar="N", help="entries to add to --pretrained (default: 8000)")
    add("--pretrained", metavar="NAME|DIR", help=shared.TOKENIZER_HELP)
    add(
        "--keep",
        type=int,
        metavar="N",
        help="old tokens to keep when not growing (default: half the size)",
    )
    add("--special-token", action="append", default=[], metavar="T", help="may be repeated")
    add(
        "--pattern",
        metavar="P",
        help="gpt2, marks, or base for that of --pretrained (default: as the text needs)",
    )
    shared.add_special_option(parser)
    shared.add_workers_option(parser)
    shared.add_reading_options(parser)
    shared.add_cluster_options(parser)
    parser.set_defaults(run=run)


def run(options: Namespace) -> sv_utils.Tokenizer:
    from sv_utils.views.pieces import split_as_text

    corpus = sv_utils.read(options.inputs, **shared.reading_options(options))
    with shared.executor(options) as executor:
        tokenizer = sv_utils.train(
            corpus,
            options.vocab_size,
            options.pretrained,
            add=options.add,
            out=options.out,
            special_tokens=options.special_token,
            pattern=options.pattern,
            keep=options.keep,
            allow_special=options.allow_special,
            workers=options.workers,
            executor=executor,
        )
    print(tokenizer)
    print(f"Saved in {options.out}")
    print(f"Sample: {split_as_text(tokenizer.training.first_words, tokenizer)}")
    return tokenizer

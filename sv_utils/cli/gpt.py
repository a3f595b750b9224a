"""sv-utils gpt"""

import re
from argparse import SUPPRESS, Namespace
from dataclasses import fields
from typing import Any

from sv_utils.cli import _shared as shared
from sv_utils.errors import InputError

_NUMBERS = {
    "--steps": "updates of the weights (default: 1000)",
    "--batch-size": "samples in a step, over all workers (default: 8)",
    "--length": "tokens in a sample (default: 64)",
    "--width": "of a new model: a multiple of 32 (default: 64)",
    "--layers": "of a new model (default: 2)",
    "--seed": "for the first weights and the shuffle (default: 0)",
    "--held-out": "documents at the end to score on (default: a twentieth, up to 1000)",
    "--evaluations": "times to score and to save the checkpoint (default: 5)",
    "--workers": "processes on this machine; leave out under torchrun (default: 1)",
    "--average-every": "let workers run apart for N steps (default: they share every gradient)",
}
_FINE_TUNING_RATE = 1e-4  # the rate for a new model would wipe out what a pretrained one knows


def add_to(commands: Any) -> None:
    summary = "train a tiny GPT on a dataset, or adapt a pretrained one, and report bits per byte"
    parser = commands.add_parser(
        "gpt", help=summary, description=summary, argument_default=SUPPRESS
    )
    add = parser.add_argument
    add("prefix", metavar="PREFIX", help="a dataset from preprocess --append-eod")
    add(
        "--tokenizer-model",
        dest="tokenizer",
        required=True,
        metavar="DIR",
        help=f"the dataset's tokenizer: {shared.TOKENIZER_HELP}",
    )
    add("--out", required=True, metavar="DIR", help="the folder to save the model in")
    add("--pretrained", metavar="NAME|DIR", help="a model to adapt to the tokenizer and fine-tune")
    add("--checkpoint", metavar="FILE", help="save here, and go on from here if it exists")
    add("--learning-rate", type=float, metavar="R", help="default: 0.003, or 0.0001 if pretrained")
    add("--device", help="cpu, cuda or mps (default: a GPU if there is one for each worker)")
    for flag, text in _NUMBERS.items():
        add(flag, type=int, metavar="N", help=text)
    parser.set_defaults(run=run, steps=1000)


def run(options: Namespace) -> None:
    from sv_utils.further.gpt import Plan, train_gpt

    given = {name: value for name, value in vars(options).items() if name != "run"}
    if "pretrained" in given:
        given.setdefault("learning_rate", _FINE_TUNING_RATE)
    plan = Plan(**{f.name: given.pop(f.name) for f in fields(Plan) if f.name in given})
    try:
        history = train_gpt(plan=plan, **given)
    except RuntimeError as error:  # torch has no one error for this on every device
        if not re.search("(out of|allocate|enough) memory", str(error)):
            raise
        raise InputError("Out of memory. Lower --batch-size, --length or --width.") from error
    if history:
        print(f"On the held-out documents:\n{history}\nSaved in {options.out}")

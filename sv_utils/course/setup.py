"""Check a learner's installation, and run commands from a notebook."""

import os
import shlex
import subprocess
import sys
from importlib import import_module

import sv_utils
from sv_utils.course.choices import work_folder
from sv_utils.course.notebook import CommandError
from sv_utils.errors import InputError, how_to_install
from sv_utils.files import StrPath, staged_file

_LIBRARIES = ("tokenizers", "numba", "pandas", "matplotlib.pyplot", "ipywidgets")


def check_setup() -> None:
    """Try each thing that the labs need. This also compiles the kernels, which happens once."""
    for name in _LIBRARIES:
        try:
            import_module(name)
        except ImportError as error:
            cure = how_to_install("--force-reinstall " + name.partition(".")[0])
            raise InputError(f"{name} does not load ({error}). {cure}") from error
    print("✓ The libraries load.")
    with staged_file(work_folder() / "write_test"):
        print("✓ Your work folder can be written to.")
    gpt2 = sv_utils.Tokenizer.load("gpt2")
    if gpt2.encode("Hello world") != [15496, 995]:
        raise InputError("GPT-2's files in dataset/GPT2 are damaged. Fetch the course again.")
    print("✓ GPT-2's tokenizer is here, so the core labs need no network.")
    if sv_utils.train(["hej hej"], vocab_size=258).merges != [("e", "j")]:
        raise InputError(f"The trainer gives a wrong result. {how_to_install('--upgrade numba')}")
    print("✓ The trainer works.")


def run_command(command: str, folder: StrPath | None = None) -> None:
    """Run `sv-utils` in `folder` or the work folder. Unlike with `!`, a failure stops the cell."""
    program, *arguments = shlex.split(command.replace("\\\n", " "))
    if program != "sv-utils":
        raise InputError("The command must begin with sv-utils.")
    result = subprocess.run(
        [sys.executable, "-m", "sv_utils", *arguments],
        cwd=folder or work_folder(),
        env=os.environ | {"PYTHONIOENCODING": "utf-8"},
        capture_output=True,
        encoding="utf-8",
    )
    if result.returncode:
        raise CommandError(result.stderr.strip())
    print(result.stderr + result.stdout, end="")

"""Who gets an environment, and who gets one line that says what to do."""

import runpy
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
INSTALL = runpy.run_path(str(ROOT / "install.py"))


@pytest.mark.parametrize(
    ("version", "system", "machine", "advice"),
    [
        ((3, 14), "win32", "AMD64", ""),
        ((3, 14), "darwin", "arm64", ""),
        ((3, 15), "linux", "x86_64", ""),
        ((3, 15), "win32", "AMD64", "Install Python 3.14"),
        ((3, 15), "darwin", "arm64", "Install Python 3.14"),
        ((3, 9), "linux", "aarch64", "Install Python 3.14"),
        ((3, 14), "darwin", "x86_64", "Intel Mac"),
    ],
)
def test_a_python_without_wheels_is_told_so_in_one_line(version, system, machine, advice):
    message = INSTALL["obstacle"](version, system, machine)
    assert advice in message and bool(message) == bool(advice) and "\n" not in message


def test_the_files_agree_on_the_python():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    assert project["project"]["requires-python"] == f">={INSTALL['WANTED']}"
    assert project["tool"]["mypy"]["python_version"] == INSTALL["WANTED"]

"""Set up .venv with the Python that .python-version names. Any Python 3 can start this."""

import argparse
import os
import platform
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
WANTED = (ROOT / ".python-version").read_text(encoding="ascii").strip()
VERSION = tuple(map(int, WANTED.split(".")))


def obstacle(version: tuple[int, ...], system: str, machine: str) -> str:
    """Why this Python cannot get all the libraries as wheels, if it cannot."""
    if (system, machine) == ("darwin", "x86_64"):
        return "Numba has no build for an Intel Mac's Python: see docs/instructors.md#intel-macs."
    if version == VERSION or (version > VERSION and system == "linux"):
        return ""
    return f"Install Python {WANTED} (from python.org, or: uv python install {WANTED}) and retry."


def wanted_python() -> list[str]:
    """The command that starts the wanted Python, if there is one."""
    for command in ([f"python{WANTED}"], ["py", f"-{WANTED}"]):
        try:
            subprocess.run([*command, "--version"], check=True, capture_output=True)
        except (OSError, subprocess.CalledProcessError):
            continue
        return command
    return []


def install(folder: Path) -> int:
    settings = folder / "pyvenv.cfg"
    ours = "= {}.{}".format(*sys.version_info)
    # Packages that were installed for another Python are of no use to this one.
    outdated = settings.is_file() and ours not in settings.read_text(encoding="utf-8")
    venv.create(folder, clear=outdated, symlinks=os.name != "nt", with_pip=True)
    python = folder / ("Scripts" if os.name == "nt" else "bin") / "python"
    return subprocess.call([python, "-m", "pip", "install", "-r", "requirements.txt"], cwd=ROOT)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=ROOT / ".venv")
    parser.add_argument("--this-python", action="store_true", help="look for no other")
    options = parser.parse_args()
    version = sys.version_info[:2]
    if version != VERSION and not options.this_python and (python := wanted_python()):
        return subprocess.call([*python, __file__, options.folder, "--this-python"])
    if message := obstacle(version, sys.platform, platform.machine()):
        sys.exit(message)
    return install(options.folder.absolute())


if __name__ == "__main__":
    sys.exit(main())

"""The learner's own folder, and the choice of text that every lab follows."""

import json
import os
from pathlib import Path
from typing import Any

from sv_utils.course.start import FIRST_NOTEBOOK
from sv_utils.course.texts import Text, text_from, text_in
from sv_utils.errors import InputError
from sv_utils.files import StrPath, staged_file, write_text

_CHOICE_FILE = "choice.json"


def course_folder() -> Path:
    here = Path.cwd()
    return next((path for path in (here, *here.parents) if (path / FIRST_NOTEBOOK).exists()), here)


def work_folder() -> Path:
    """Where results go: my_work beside Start_Here, or at home if the course is somebody else's."""
    course = course_folder()
    is_mine = os.access(course, os.W_OK) and (
        not hasattr(os, "geteuid") or os.geteuid() in (0, course.stat().st_uid)
    )
    folder = Path(
        os.environ.get("SV_UTILS_WORK") or (course if is_mine else Path.home()) / "my_work"
    )
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def choose(language: str | None = None, *, file: StrPath | None = None, **reading: Any) -> Text:
    """Choose a bundled language, or a file with the options of `sv_utils.read`. Remembers it."""
    if bool(language) == (file is not None):
        raise InputError('Choose either a language, as in choose("fi"), or file="my_text.txt".')
    choice: dict[str, Any] = {"format": 1, "language": language or None}
    if file is not None:
        choice |= {"file": os.fspath(file), "reading": reading}
    text = _text_of(choice)  # a choice that does not work is not saved
    with staged_file(work_folder() / _CHOICE_FILE) as scratch:
        write_text(scratch, json.dumps(choice))
    return text


def saved_choice() -> dict[str, Any]:
    try:
        choice = json.loads((work_folder() / _CHOICE_FILE).read_bytes())
        needed = ["language"] if choice["language"] else ["language", "file", "reading"]
        return {key: choice[key] for key in needed}
    except FileNotFoundError:
        return {"language": "sv"}
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(
            f"{work_folder() / _CHOICE_FILE} is damaged. Delete it and choose again."
        ) from error


def my_text() -> Text:
    """The text chosen in Start_Here, or Swedish."""
    choice = saved_choice()
    try:
        return _text_of(choice)
    except InputError as error:
        raise InputError(f"{error} You can choose another text in Start_Here.") from error


def _text_of(choice: dict[str, Any]) -> Text:
    if choice["language"]:
        return text_in(choice["language"])
    # Relative to Start_Here, so that it means the same in labs/ and after the course is moved.
    return text_from(course_folder() / Path(choice["file"]).expanduser(), **choice["reading"])

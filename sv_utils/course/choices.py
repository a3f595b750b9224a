"""The learner's own folder, and the choice of text that every lab follows."""

import hashlib
import json
import os
import shutil
from pathlib import Path
from typing import Any

import regex

import sv_utils
from sv_utils.course.project import Project
from sv_utils.course.start import FIRST_NOTEBOOK
from sv_utils.course.texts import LANGUAGES, Text, files_of, udhr_code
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
    """Choose a bundled language, or a file with the options of `sv_utils.read`. Remembers it.

    With a file, `language` says what it is written in.
    """
    choice: dict[str, Any] = {"format": 1, "language": language}
    if file is not None:
        choice |= {"language": None, "file": os.fspath(file), "reading": reading}
        choice["written_in"] = language and udhr_code(language)
    elif not language or reading:
        raise InputError('Choose either a language, as in choose("fi"), or file="my_text.txt".')
    project = _project_of(choice)
    is_new = not project.folder.exists()
    try:
        text, tally = project.text(), project.report()["tally"]
        if tally["bad"] > tally["documents"] / 10:
            raise InputError(
                f"{tally['bad']:,} records could not be read, and {tally['documents']:,} could. "
                "That is too many to leave out. Most likely the --encoding is wrong."
            )
    except BaseException:  # a choice that does not work leaves nothing behind
        if is_new:
            shutil.rmtree(project.folder, ignore_errors=True)
        raise
    with staged_file(work_folder() / _CHOICE_FILE) as scratch:
        write_text(scratch, json.dumps(choice))
    return text


def saved_choice() -> dict[str, Any]:
    try:
        choice = json.loads((work_folder() / _CHOICE_FILE).read_bytes())
        needed = ["language"] if choice["language"] else ["language", "file", "reading"]
        return choice | {key: choice[key] for key in needed}
    except FileNotFoundError:
        return {"language": "sv"}
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(
            f"{work_folder() / _CHOICE_FILE} is damaged. Delete it and choose again."
        ) from error


def my_project() -> Project:
    """The project on the text chosen in Start_Here, or on Swedish."""
    choice = saved_choice()
    try:
        return _project_of(choice)
    except InputError as error:
        raise InputError(f"{error} You can choose another text in Start_Here.") from error


def my_text() -> Text:
    return my_project().text()


def locate(file: str) -> Path:
    """Relative to Start_Here, so that it means the same in labs/ and after the course is moved."""
    return course_folder() / Path(file).expanduser()


def _project_of(choice: dict[str, Any]) -> Project:
    if code := choice["language"]:
        files, (name, language, _) = files_of(code), LANGUAGES[code]
        return Project(work_folder() / name.lower(), name, files, {}, language, code)
    path, reading = locate(choice["file"]), choice["reading"]
    # The folder is named by the contents, so a new text under an old name gets one of its own.
    digest = hashlib.sha256(json.dumps(reading, sort_keys=True).encode())
    for source in sv_utils.read(path, **reading).sources:
        with open(str(source.path), "rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    stem = regex.sub(r"[^\w-]+", "_", path.name.split(".")[0])[:30]
    folder = work_folder() / f"{stem or 'text'}-{digest.hexdigest()[:8]}"
    return Project(folder, path.name, [path], reading, choice.get("written_in"))

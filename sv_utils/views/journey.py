"""Where the learner stands in the course, and what they take home."""

import os
import zipfile
from html import escape
from pathlib import Path
from urllib.parse import quote

from sv_utils.course.choices import course_folder, my_project, work_folder
from sv_utils.course.project import Recipe
from sv_utils.views.display import Picture, html_table, note, stacked


def show_progress() -> Picture:
    """The core labs, with what is done and what is next for the chosen text."""
    project = my_project()
    state, archives = project.state(), list(project.folder.glob("megatron-*/*.zip"))
    recipe = state.get("decided") or (state.get("lab 6") and state.get("recommended"))
    results = {
        2: state.get("lab 2") and project.summary().splitlines()[0],
        6: recipe and repr(Recipe(*recipe)),
        7: archives and _in_work_folder(max(archives, key=os.path.getmtime)),
    }
    labs = {int(lab.name[:2]): lab for lab in course_folder().glob("labs/0[1-7]_*.ipynb")}
    done = [number for number in labs if state.get(f"lab {number}")]
    following = max(done, default=0) + 1
    rows, lines = [], []
    for number, lab in sorted(labs.items()):
        mark = "✓ done" if number in done else "→ next" if number == following else ""
        title = f"{number:02} {lab.stem[3:].replace('_', ' ').capitalize().replace('Bpe', 'BPE')}"
        result = str(results.get(number) or "")
        link = f'<a href="labs/{quote(lab.name)}">{escape(title)}</a>'
        rows.append((mark, link, escape(result)))
        lines.append(f"{mark:6}  {title}  {result}".rstrip())
    others = sorted(f.name for f in work_folder().iterdir() if f.is_dir() and f != project.folder)
    return stacked(
        note(f"{project}."),
        Picture(html_table(("", "lab", "result"), rows), "\n".join(lines)),
        *[note(f"Your other results are kept beside it: {', '.join(others)}.")] * bool(others),
    )


def show_archive(archive: Path) -> Picture:
    """What an archive holds, and a link that downloads it."""
    with zipfile.ZipFile(archive) as opened:
        names = sorted(name.partition("/")[2] for name in opened.namelist())
    listing = note("\n  ".join([f"In your work folder: {_in_work_folder(archive)}", *names]))
    if not archive.is_relative_to(course_folder()):  # JupyterLab serves nothing outside it
        return listing
    address, name = quote(Path(os.path.relpath(archive)).as_posix()), escape(archive.name)
    link = f'<p><b><a href="{address}" download="{name}">Download {name}</a></b></p>'
    return Picture(link + listing.body, listing.text)


def _in_work_folder(path: Path) -> str:
    return path.relative_to(work_folder()).as_posix()

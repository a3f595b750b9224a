"""Pick a bundled language or an own file, for every lab to follow."""

import ipywidgets

from sv_utils.course.choices import choose, saved_choice
from sv_utils.course.texts import LANGUAGES
from sv_utils.errors import InputError
from sv_utils.views.display import Live, Picture, note

_OWN_FILE = "own"
_CHOSEN = "Every lab follows this choice. After you change it, run the cells below again."
_NOT_CHOSEN = (
    "The labs keep your earlier choice. An encoding or a column goes in its box above, and any "
    'other option in code: course.choose(file="my_text.txt", skip_bad=True).'
)


def picker() -> Live:
    saved = saved_choice()
    options = [(language.name, code) for code, language in LANGUAGES.items()]
    reading = saved.get("reading", {})
    language = ipywidgets.Dropdown(
        options=[*options, ("My own file", _OWN_FILE)],
        value=saved["language"] or _OWN_FILE,
        description="Text",
    )
    details = {
        "file": _field("File or folder", saved.get("file", ""), "my_text.txt, then press Enter"),
        "column": _field("Column or key", reading.get("column", ""), "text (for tables and JSONL)"),
        "encoding": _field("Encoding", reading.get("encoding", ""), "utf-8"),
    }

    def draw(language: str, file: str, **typed: str) -> Picture:
        for field in details.values():
            field.layout.display = None if language == _OWN_FILE else "none"
        if language != _OWN_FILE:
            return note(f"✓ {choose(language)}\n{_CHOSEN}")
        if not file.strip():
            return note(
                "Drag your file into the file list on the left, beside Start_Here. "
                "Then type its name here and press Enter."
            )
        file = file.strip().strip('"')  # Windows copies a path in quotes
        kept = {name: value for name, value in reading.items() if name not in typed}
        given = {name: value.strip() for name, value in typed.items() if value.strip()}
        try:
            return note(f"✓ {choose(file=file, **kept, **given)}\n{_CHOSEN}")
        except InputError as error:
            return note(f"✗ {error}\n{_NOT_CHOSEN}")

    return Live("Picker", draw, language=language, **details)


def _field(description: str, value: str, placeholder: str) -> ipywidgets.Text:
    return ipywidgets.Text(
        value, description=description, placeholder=placeholder, continuous_update=False
    )

"""Things that show themselves in a notebook, and still read on GitHub and in a terminal."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

from sv_utils.errors import InputError


@dataclass(repr=False)
class Picture:
    """HTML, and the same thing as plain text. Whoever makes the HTML escapes the user's text."""

    body: str
    text: str

    @property
    def html(self) -> str:
        # Without these classes, JupyterLab would set the text between two $ as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{self.body}</div>'

    def _repr_html_(self) -> str:
        return self.html

    def __repr__(self) -> str:
        return self.text


def note(text: str) -> Picture:
    return Picture(f'<div style="white-space:pre-wrap;line-height:1.5">{escape(text)}</div>', text)


def html_table(names: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """Every cell is HTML already."""
    cell = '<{0} style="text-align:left;padding:0 .6em;line-height:1.6">{1}</{0}>'.format
    lines = ["".join(cell("th", name) for name in names)]
    lines += ["".join(cell("td", value) for value in row) for row in rows]
    return f'<table style="margin:.4em 0">{"".join(f"<tr>{line}</tr>" for line in lines)}</table>'


class Live:
    """Controls above a picture that follows them: `draw` gets each control's value by its name.

    A saved notebook has no kernel, so there the first picture stands in for the widget.
    """

    def __init__(self, title: str, draw: Callable[..., Picture], **controls: Any) -> None:
        import ipywidgets

        self.title, self.draw, self.controls = title, draw, controls
        self.view = ipywidgets.HTML()
        self.widget = ipywidgets.VBox([*controls.values(), self.view])
        self.widget.add_class("sv-" + title.lower().replace(" ", "-"))
        for control in controls.values():
            control.style.description_width = "8em"
            control.layout.width = control.layout.width or "min(95%, 46em)"
            control.observe(self.redraw, "value")
        self.redraw()

    def redraw(self, _change: Any = None) -> None:
        try:
            self.picture = self.draw(
                **{name: control.value for name, control in self.controls.items()}
            )
        except (InputError, OSError) as error:  # raised in a callback, it would be seen nowhere
            self.picture = note(f"✗ {error}")
        self.view.value = self.picture.html

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        caption = (
            f"<p><i>{escape(self.title)}: run this cell to use it. Here is a still picture.</i></p>"
        )
        still = {
            "text/html": caption + self.picture.html,
            "text/plain": f"{self.title}\n{self.picture}",
        }
        return self.widget._repr_mimebundle_() | still

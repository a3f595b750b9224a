"""Search a tokenizer's vocabulary."""

from html import escape

import ipywidgets

from sv_utils.tokenizer import Tokenizer
from sv_utils.views.display import Live, Picture, html_table
from sv_utils.views.pieces import token_label
from sv_utils.views.tokens import box

_ROWS = 12
_ORDERS = ["first learned", "last learned", "longest"]


def _clipped(symbols: str) -> str:
    """In Japanese, an entry has three symbols for each character and would fill the table."""
    return symbols if len(symbols) <= 24 else symbols[:24] + "…"


class Vocabulary:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self.tokenizer = tokenizer
        self.data = [tokenizer.token_bytes(id) for id in range(len(tokenizer))]
        self.folded = [data.decode(errors="ignore").casefold() for data in self.data]

    def search(self, query: str, order: str = "first learned") -> list[int]:
        """The ids of the tokens that contain the query, in any case. `#300` asks for one id."""
        if query[:1] == "#" and query[1:].isdecimal() and len(query) < 12:
            return [int(query[1:])] if int(query[1:]) < len(self.data) else []
        wanted = query.replace("·", " ").casefold()
        ids = [id for id, text in enumerate(self.folded) if wanted in text]
        if order == "longest":
            return sorted(ids, key=lambda id: -len(self.data[id]))
        return ids[::-1] if order == "last learned" else ids

    def show(self, query: str, order: str) -> Picture:
        ids = self.search(query, order)
        summary = f"{len(ids):,} of {len(self.data):,} tokens match."
        if len(ids) > _ROWS:
            summary += f" The first {_ROWS}:"
        names = ("id", "token", "in vocab.json", "made from")
        table = html_table(names, [self._row(id) for id in ids[:_ROWS]])
        lines = [f"{id} {token_label(self.data[id])}" for id in ids[:_ROWS]]
        return Picture(summary + table, "\n".join([summary, *lines]))

    def _row(self, id: int) -> tuple[int, str, str, str]:
        token = box(token_label(self.data[id]), 0, f"bytes {self.data[id].hex(' ')}")
        parts = [box(token_label(self.data[part]), 1) for part in self.tokenizer.parts(id) or ()]
        return id, token, escape(_clipped(self.tokenizer.vocab[id])), " + ".join(parts)


def vocabulary_browser(tokenizer: Tokenizer, query: str = "", order: str = "first learned") -> Live:
    return Live(
        "Vocabulary browser",
        Vocabulary(tokenizer).show,
        query=ipywidgets.Text(
            query, description="Search", placeholder="some letters, or #300 for an id"
        ),
        order=ipywidgets.Dropdown(options=_ORDERS, value=order, description="Order"),
    )

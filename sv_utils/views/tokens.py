"""Token splits as coloured boxes."""

import unicodedata
from collections.abc import Mapping, Sequence
from html import escape

from sv_utils.tokenizer import Tokenizer
from sv_utils.views.display import Picture
from sv_utils.views.pieces import Piece, pieces
from sv_utils.wording import counted

Tokenizers = Tokenizer | Sequence[Tokenizer] | Mapping[str, Tokenizer]

MOST_CHARACTERS = 2_000  # more would only slow the browser
# See-through colours of the Okabe-Ito set suit both themes, and readers who are colour-blind.
_COLOURS = ("86,180,233", "230,159,0", "0,158,115", "204,121,167")
_BOX = "display:inline-block;padding:0 3px;margin:1px;border-radius:3px;line-height:1.6"
# GitHub strips styles. There this bar appears, and keeps the tokens apart.
_BAR = '<span style="font-size:0">|</span>'


def box(label: str, number: int, hover: str = "", is_partial: bool = False) -> str:
    """One token. `number` picks the colour. A dashed outline marks a part of a character."""
    style = f"{_BOX};background-color:rgba({_COLOURS[number % len(_COLOURS)]},0.35)"
    if is_partial:
        style += ";border:1px dashed"
    return f'<span dir="auto" title="{escape(hover)}" style="{style}">{escape(label)}</span>'


def piece_box(piece: Piece, number: int) -> str:
    """A box with the token's id and bytes on hover."""
    return box(piece.label, number, f"id {piece.id}, bytes {piece.data.hex(' ')}", piece.is_partial)


def row_of(boxes: Sequence[str], right_to_left: bool = False) -> str:
    direction = "rtl" if right_to_left else "ltr"
    return f'<div dir="{direction}" style="font-size:1.1em">{_BAR.join(boxes)}</div>'


def boxes(split: Sequence[Piece]) -> str:
    """A row of tokens, which runs in the direction of its first letter."""
    text = b"".join(piece.data for piece in split).decode(errors="ignore")
    directions = (d for d in map(unicodedata.bidirectional, text) if d in ("L", "R", "AL"))
    return row_of(
        [piece_box(piece, number) for number, piece in enumerate(split)],
        right_to_left=next(directions, "L") != "L",
    )


def token_count(tokens: int, text: str, most_characters: int = MOST_CHARACTERS) -> str:
    """`12 tokens`, and says so if only the start of the text was split."""
    count = counted(tokens, "token")
    is_cut = len(text) > most_characters
    return f"{count} in the first {most_characters:,} characters" if is_cut else count


def show_tokens(text: str, tokenizers: Tokenizers) -> Picture:
    """How one tokenizer, a list of them, or a dict of them by name, splits a text."""
    rows = []
    for name, tokenizer in _named(tokenizers):
        split = pieces(text[:MOST_CHARACTERS], tokenizer)
        rows.append((name, [piece.label for piece in split], boxes(split)))
    return named_rows(text, rows)


def named_rows(text: str, rows: Sequence[tuple[str, Sequence[str], str]]) -> Picture:
    """Several splits of one text. Each is a name, the tokens' labels, and their boxes."""
    html, lines = [], []
    for name, labels, row in rows:
        count = token_count(len(labels), text)
        html.append(f'<div style="margin:.4em 0"><b>{escape(name)}</b>: {count}{row}</div>')
        lines.append(f"{name}: {count}\n" + "|".join(labels))
    return Picture("".join(html), "\n".join(lines))


def _named(tokenizers: Tokenizers) -> list[tuple[str, Tokenizer]]:
    if isinstance(tokenizers, Mapping):
        return list(tokenizers.items())
    if isinstance(tokenizers, Tokenizer):
        tokenizers = [tokenizers]
    return [(each.name, each) for each in tokenizers]

"""The merges that build a word, as a tree: tokens on top, and under each one its two parts."""

from typing import NamedTuple

import ipywidgets

from sv_utils.tokenizer import Tokenizer
from sv_utils.views.display import Live, Picture, note
from sv_utils.views.pieces import Piece, as_text, pieces_of
from sv_utils.views.tokens import piece_box, token_count

MOST_CHARACTERS = 60


class Node(NamedTuple):
    piece: Piece
    merge: int | None  # the number of the merge that makes it, counted from 1
    root: int  # which of the text's tokens it belongs to
    is_repeat: bool  # it has no parts, and stands in the row above too


def tree_rows(text: str, tokenizer: Tokenizer) -> list[list[Node]]:
    """Each row spells the whole text: the first in its tokens, the next in their parts, ..."""
    rows = []
    row = [(id, root, False) for root, id in enumerate(tokenizer.encode(text))]
    while not all(is_repeat for _, _, is_repeat in row):
        nodes, below = [], []
        labelled = pieces_of([id for id, _, _ in row], tokenizer)
        for piece, (id, root, is_repeat) in zip(labelled, row, strict=True):
            merge = None
            if parts := tokenizer.parts(id):
                merge = tokenizer.ranks[tokenizer.vocab[parts[0]], tokenizer.vocab[parts[1]]] + 1
            nodes.append(Node(piece, merge, root, is_repeat))
            below += [(part, root, not parts) for part in parts or [id]]
        rows.append(nodes)
        row = below
    return rows


def show_tree(text: str, tokenizer: Tokenizer) -> Picture:
    rows = tree_rows(text[:MOST_CHARACTERS], tokenizer)
    if not rows:
        return note("Type a word.")
    summary = token_count(len(rows[0]), text, MOST_CHARACTERS)
    summary += ", in the top row. Under each token are its two parts. #1 is the first merge."
    table = "".join(f'<tr style="background:none">{"".join(map(_cell, row))}</tr>' for row in rows)
    style = "margin:0;table-layout:auto;border-collapse:separate;border-spacing:2px;font-size:1em"
    return Picture(
        f'{summary}<div style="overflow-x:auto"><table style="{style}">{table}</table></div>',
        "\n".join([summary, *(as_text(node.piece for node in row) for row in rows)]),
    )


def _cell(node: Node) -> str:
    piece = node.piece
    if node.is_repeat:
        return f'<td colspan="{len(piece.data)}" style="padding:0"></td>'
    made_by = f"#{node.merge:,}" if node.merge else "byte" if len(piece.data) == 1 else "no merge"
    token = piece_box(piece, node.root)
    style = "text-align:center;white-space:nowrap;max-width:none;padding:0;line-height:1.3"
    # In a grid the box stretches, so a token is as wide as its parts.
    return (
        f'<td colspan="{len(piece.data)}" style="{style}">'
        f'<div style="display:grid;min-width:2.4em">{token} <small>{made_by}</small></div></td>'
    )


def merge_tree(tokenizer: Tokenizer, word: str = "") -> Live:
    show_tree(" a", tokenizer)  # builds the tokenizer's tables now, not at the first key press
    field = ipywidgets.Text(word, description="Word", placeholder="any word")
    return Live("Merge tree", lambda word: show_tree(word, tokenizer), word=field)

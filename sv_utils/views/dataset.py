"""Leaf through a .bin/.idx dataset."""

import ipywidgets

from sv_utils.megatron.indexed import IndexedDataset
from sv_utils.tokenizer import Tokenizer
from sv_utils.views.display import Live, Picture, note
from sv_utils.views.pieces import as_text, pieces_of
from sv_utils.views.tokens import boxes

_MOST_TOKENS = 300


def show_document(dataset: IndexedDataset, tokenizer: Tokenizer, number: int) -> Picture:
    ids = dataset.document(number)
    start = int(dataset.sequence_pointers[dataset.document_indices[number]])
    summary = (
        f"Document {number:,}: {len(ids):,} tokens, "
        f"in bytes {start:,} to {start + ids.nbytes - 1:,} of the .bin."
    )
    if len(ids) > _MOST_TOKENS:
        summary += f" Here are the first {_MOST_TOKENS}."
    split = pieces_of(ids[:_MOST_TOKENS].tolist(), tokenizer)
    return Picture(note(summary).body + boxes(split), f"{summary}\n{as_text(split)}")


def dataset_browser(dataset: IndexedDataset, tokenizer: Tokenizer, number: int = 0) -> Live:
    slider = ipywidgets.IntSlider(number, max=dataset.document_count - 1, description="Document")
    return Live(
        "Dataset browser", lambda number: show_document(dataset, tokenizer, number), number=slider
    )

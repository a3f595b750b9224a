"""The CUDA kernels. Each thread takes every `gridsize`-th item, so any grid does the whole job.

No two threads write to the same place, and a kernel allocates nothing.
"""

# mypy: disable-error-code="call-arg"
# Numba declares `cuda.grid` with one more argument than kernels pass.

from typing import Any

import numpy as np
from numba import cuda

from sv_utils.kernels import Array

NOTHING = -1
WORD_START, CONTINUATION = 0, 1  # the two roots of the trie: "n" hangs from one, "##n" the other


@cuda.jit
def decode(data: Array, codes: Array) -> None:
    """A thread for each byte of UTF-8: the code point that starts there, or 0 if none does."""
    for at in range(cuda.grid(1), len(data), cuda.gridsize(1)):
        code = np.int64(data[at])
        if code >= 0xC0:
            size = 2 if code < 0xE0 else 3 if code < 0xF0 else 4
            code &= 0x7F >> size
            for step in range(1, size):
                code = (code << 6) | (np.int64(data[at + step]) & 0x3F)
        elif code >= 0x80:
            code = np.int64(0)
        codes[at] = code


@cuda.jit
def respell(codes: Array, places: Array, starts: Array, spellings: Array, letters: Array) -> None:
    """A thread for each byte: write its character's spelling, `Å` → `a` or `,` → ` , `."""
    for at in range(cuda.grid(1), len(codes), cuda.gridsize(1)):
        for step in range(places[at + 1] - places[at]):
            letters[places[at] + step] = spellings[starts[codes[at]] + step]


@cuda.jit(device=True)
def _child(node: int, letter: int, first_child: Array, node_letters: Array) -> Any:
    """A binary search among a node's children, which are sorted by letter."""
    low, high = np.int64(first_child[node]), np.int64(first_child[node + 1])
    while low < high:
        middle = (low + high) // 2
        if node_letters[middle] == letter:
            return middle
        if node_letters[middle] < letter:
            low = middle + 1
        else:
            high = middle
    return NOTHING


@cuda.jit
def match(
    letters: Array,
    word_starts: Array,
    word_ends: Array,
    first_child: Array,
    node_letters: Array,
    node_ids: Array,
    longest_word: int,
    unknown: int,
    found: Array,
) -> None:
    """A thread for each word: take the longest token that fits, again and again.

    A word has no more tokens than letters, so its ids go into `found` at its letters' places.
    """
    for word in range(cuda.grid(1), len(word_starts), cuda.gridsize(1)):
        start, end = np.int64(word_starts[word]), np.int64(word_ends[word])
        at, count = start, 0
        while at < end and end - start <= longest_word:
            node = np.int64(WORD_START if at == start else CONTINUATION)
            best, best_end = np.int64(NOTHING), at
            for place in range(at, end):
                node = _child(node, letters[place], first_child, node_letters)
                if node == NOTHING:
                    break
                if node_ids[node] != NOTHING:
                    best, best_end = np.int64(node_ids[node]), np.int64(place + 1)
            if best == NOTHING:
                break
            found[start + count] = best
            at, count = best_end, count + 1
        if at < end:  # one part without a token makes the whole word unknown
            found[start] = unknown
            for step in range(1, count):
                found[start + step] = NOTHING


@cuda.jit
def fill(
    ids: Array,
    starts: Array,
    held: Array,
    margin: int,
    opening: int,
    closing: int,
    padding: int,
    rows: Array,
    mask: Array,
) -> None:
    """A thread for each cell of the result."""
    length = rows.shape[1]
    for cell in range(cuda.grid(1), rows.shape[0] * length, cuda.gridsize(1)):
        row, column = cell // length, cell % length
        mask[row, column] = 1 if column < held[row] + 2 * margin else 0
        if column < margin:
            rows[row, column] = opening
        elif column < margin + held[row]:
            rows[row, column] = ids[starts[row] + column - margin]
        else:
            rows[row, column] = closing if mask[row, column] else padding

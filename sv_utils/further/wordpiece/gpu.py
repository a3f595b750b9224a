"""Tokenize on the GPU: bytes → code points → words → ids → rows.

Every array on the device is CuPy's, so all memory comes from CuPy's pool, or from whichever
allocator the user has set. CuPy also does the sums and searches between the kernels.
"""

from typing import Any

import numpy as np
from numba import cuda

from sv_utils.further.characters import code_points
from sv_utils.further.wordpiece import kernels
from sv_utils.further.wordpiece.kernels import CONTINUATION, NOTHING, WORD_START
from sv_utils.further.wordpiece.model import WordPiece
from sv_utils.further.wordpiece.rules import CONTINUES, UNKNOWN, in_parts
from sv_utils.further.wordpiece.windows import Layout, Windows
from sv_utils.kernels import Array, Spans

_GRID = (2048, 256)  # blocks, and threads in each: enough to fill the largest cards
_SIMULATED_GRID = (2, 3)  # there each thread is a Python thread


class GpuTokenizer:
    def __init__(self, model: WordPiece, xp: Any) -> None:
        self.xp, self.rules = xp, model.rules
        self.trie = [xp.array(part) for part in build_trie(model.ids)]
        self.longest_word, self.unknown = model.longest_word, model.ids[UNKNOWN]
        self.cuts_long_words = model.cuts_long_words
        # Character `c` is spelled `spellings[starts[c]:][:sizes[c]]`, once it has been met.
        self.sizes = xp.full(0x110000, NOTHING, np.int32)
        self.starts = xp.zeros(0x110000, np.int32)
        self.spellings = xp.zeros(1, np.int32)

    def __call__(self, layout: Layout, texts: Spans) -> Windows:
        """The texts lie end to end, with a newline after each."""
        xp = self.xp
        letters, text_ends = self._letters(texts)
        found = self._match(letters)
        places = xp.flatnonzero(found != NOTHING)
        lengths = xp.searchsorted(places, text_ends)  # the ids up to each end, so far
        lengths[1:] = lengths[1:] - lengths[:-1]

        starts, held, metadata = layout.plan(lengths, xp)
        rows, mask = (xp.empty((len(starts), layout.length), np.int32) for _ in range(2))
        frame = (layout.margin, *(layout.frame or (0, 0)), layout.padding)
        self._launch(kernels.fill, found[places], starts, held, *frame, rows, mask)
        return Windows(rows, mask, metadata)

    def _letters(self, texts: Spans) -> tuple[Any, Any]:
        """The cleaned text with spaces between its words, and where in it each text ends."""
        xp = self.xp
        data = xp.array(np.frombuffer(texts.data, np.uint8, int(texts.ends[-1]) + 1))
        codes = xp.empty(len(data), np.int32)
        self._launch(kernels.decode, data, codes)
        if len(new := codes[self.sizes[codes] == NOTHING]):
            self._learn_spellings(xp.unique(new).tolist())
        places = xp.zeros(len(codes) + 1, np.int64)
        places[1:] = xp.cumsum(self.sizes[codes], dtype=np.int64)
        letters = xp.empty(int(places[-1]), np.int32)
        self._launch(kernels.respell, codes, places, self.starts, self.spellings, letters)
        return letters, places[xp.asarray(texts.ends)]

    def _match(self, letters: Any) -> Any:
        """Each word's ids at the places of its first letters, and `NOTHING` elsewhere."""
        xp = self.xp
        in_word = xp.zeros(len(letters) + 1, np.bool_)
        in_word[1:] = letters != ord(" ")
        starts = xp.flatnonzero(in_word[1:] & ~in_word[:-1])
        ends = xp.flatnonzero(in_word[:-1] & ~in_word[1:])  # the last letter is always a space
        if self.cuts_long_words and len(starts):
            starts, ends, _ = in_parts(starts, ends, self.longest_word, xp)
        found = xp.full(len(letters), NOTHING, np.int32)
        limits = (self.longest_word, self.unknown)
        self._launch(kernels.match, letters, starts, ends, *self.trie, *limits, found)
        return found

    def _learn_spellings(self, codes: list[int]) -> None:
        xp, spelled = self.xp, list(self.rules.spellings(map(chr, codes)).values())
        sizes = np.array([len(text) for text in spelled], np.int32)
        starts = len(self.spellings) + np.cumsum(sizes, dtype=np.int32) - sizes
        self.spellings = xp.concatenate([self.spellings, xp.asarray(code_points("".join(spelled)))])
        self.starts[xp.asarray(codes)] = xp.asarray(starts)
        self.sizes[xp.asarray(codes)] = xp.asarray(sizes)

    def _launch(self, kernel: Any, *arguments: Any) -> None:
        # Numba and CuPy may be on different streams, so each waits for the other.
        cuda.synchronize()
        kernel[_SIMULATED_GRID if self.xp is np else _GRID](*arguments)
        cuda.synchronize()


def build_trie(ids: dict[str, int]) -> tuple[Array, Array, Array]:
    """For each node: its first child, its letter, and the id of the token that ends there.

    Nodes are numbered by depth and then by spelling, so a node's children are consecutive.
    """
    roots = [chr(WORD_START), chr(CONTINUATION)]
    paths = {
        roots[token.startswith(CONTINUES)] + token.removeprefix(CONTINUES): id
        for token, id in ids.items()
    }
    prefixes = {path[:end] for path in paths for end in range(2, len(path) + 1)}
    nodes = roots + sorted(sorted(prefixes), key=len)
    numbers = {path: number for number, path in enumerate(nodes)}
    parents = [numbers[path[:-1]] for path in nodes[len(roots) :]]
    first_child = len(roots) + np.searchsorted(parents, np.arange(len(nodes) + 1))
    return (
        first_child.astype(np.int32),
        code_points("".join(path[-1] for path in nodes)),
        np.array([paths.get(path, NOTHING) for path in nodes], np.int32),
    )

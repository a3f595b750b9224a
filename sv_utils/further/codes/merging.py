"""Apply the codes to words, with the tokenizer's own merge kernel: `lowest` → 3 and 3 bytes."""

from collections.abc import Sequence

import numpy as np

from sv_utils.further.characters import code_points
from sv_utils.kernels import Array, Spans
from sv_utils.tokenizer.merger import Merger

END_OF_WORD, SEPARATOR = "</w>", "@@ "


class CodeMerger:
    def __init__(self, pairs: Sequence[tuple[str, str]], end_is_a_symbol: bool) -> None:
        # A character that is in no code has its size in bytes for an id. No symbol holds a space.
        ids = {" " * size: size for size in range(5)}
        distinct = dict.fromkeys(pairs)  # a repeated code keeps its first rank
        symbols = (symbol for left, right in distinct for symbol in (left, right, left + right))
        merges = np.array([ids.setdefault(symbol, len(ids)) for symbol in symbols], np.int32)
        same = np.arange(len(ids) + 256, dtype=np.int32)
        self._merger = Merger(merges.reshape(-1, 3), same, in_rounds=True)
        self._sizes = np.array([len(symbol.encode()) for symbol in ids], np.int32)

        unknown = np.repeat(same[1:5], np.diff([0, 0x80, 0x800, 0x10000, 0x110000]))
        self._id_of = np.stack([unknown, unknown])  # a character inside a word, and at its end
        for row, ending in enumerate(["", "" if end_is_a_symbol else END_OF_WORD]):
            for symbol, id in ids.items():
                if symbol[1:] == ending and symbol:
                    self._id_of[row, ord(symbol[0])] = id
        self._id_of[:, ord(" ")] = ids.get(END_OF_WORD, 0) if end_is_a_symbol else 0

    def __call__(self, text: str, lengths: Array) -> tuple[Array, Array]:
        """The bytes in each piece, and their `bounds`, for words with a space after each.

        That space becomes the `</w>` of version 0.1, or else a symbol that joins nothing.
        """
        codes = code_points(text + " ")
        is_space = codes == ord(" ")
        symbols = self._id_of[np.roll(is_space, -1).view(np.uint8), codes]
        ends = np.flatnonzero(is_space[:-1]).astype(np.int32) + 1
        starts = np.append(np.int32(0), ends)[:-1]
        ids, bounds = self._merger(Spans(symbols, starts, ends))  # type: ignore[arg-type]
        # `</w>` is no part of the text, so each piece ends where its word does, at the latest.
        piece_ends = np.cumsum(self._sizes[ids])
        word_starts = np.append(0, piece_ends)[bounds[:-1]]
        before = piece_ends - self._sizes[ids]
        sizes = np.minimum(piece_ends, np.repeat(word_starts + lengths, np.diff(bounds))) - before
        kept = np.append(0, np.cumsum(sizes > 0))[bounds]
        return sizes[sizes > 0].astype(np.int32), kept.astype(np.int32)

"""The counter and the merge loop on characters in place of bytes, for BPE codes and WordPiece."""

from collections.abc import Callable
from functools import partial

import numpy as np

from sv_utils.bpe.count import count_words
from sv_utils.bpe.merge import Words
from sv_utils.corpus.read import Corpus
from sv_utils.errors import InputError
from sv_utils.kernels import Array, Spans
from sv_utils.shards import Runner
from sv_utils.tokenizer.splitter import by_spaces

Split = Callable[[Spans], tuple[Spans, Array]]  # runs → their words, and the run of each word


def count(corpus: Corpus, split: Split, runner: Runner) -> tuple[Spans, Array]:
    """The distinct words that `split` finds, with a newline after each, and their counts."""
    words, counts, _ = runner.count(partial(count_words, _Splitting(split)), corpus)
    corpus.require_documents()
    if not len(words):
        raise InputError("There are no words in the text, only spaces or control characters.")
    return words, counts


def as_symbols(
    words: Spans, counts: Array, *, prefix: str = "", suffix: str = ""
) -> tuple[list[str], Words]:
    """The alphabet in code point order, and the words of `count` as its ids.

    Give a `prefix` for all characters of a word but the first (`a ##b ##c`), or else a `suffix`
    for the last (`a b c</w>`). A marked character is a symbol of its own, after the plain one.
    """
    codes = code_points(words.data[: words.ends[-1] + 1].decode())
    is_newline = codes == ord("\n")
    ends = np.flatnonzero(is_newline) - np.arange(len(words))
    starts = np.append(0, ends[:-1])
    keys = 2 * codes[~is_newline]  # odd where the character is marked
    if prefix:
        keys += 1
        keys[starts] -= 1
    else:
        keys[ends - 1] += 1
    is_used = np.zeros(keys.max() + 1, bool)
    is_used[keys] = True
    alphabet = [
        prefix + chr(key // 2) + suffix if key % 2 else chr(key // 2)
        for key in np.flatnonzero(is_used).tolist()
    ]
    ids = np.cumsum(is_used, dtype=np.int32) - 1
    return alphabet, Words(ids[keys], starts, ends, counts)


def code_points(text: str) -> Array:
    return np.frombuffer(text.encode("utf-32-le"), "<i4")


class _Splitting:
    def __init__(self, split: Split) -> None:
        self._split = split

    def runs(self, texts: Spans) -> Spans:
        return by_spaces(texts)[0]

    def split(self, runs: Spans) -> tuple[Spans, Array]:
        return self._split(runs)

    def count_special_strings(self, texts: Spans) -> int:
        return 0

"""Text → a WordPiece vocabulary. It is learned as BPE is; only the encoding differs."""

import logging
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from sv_utils.bpe.merge import Words, learn_merges
from sv_utils.corpus.read import Inputs, read
from sv_utils.errors import InputError, require_count
from sv_utils.files import StrPath
from sv_utils.further.characters import as_symbols, count
from sv_utils.further.wordpiece.model import SPECIAL_TOKENS, WordPiece, staged_folder
from sv_utils.further.wordpiece.rules import (
    CONTINUES,
    JOINERS,
    LONGEST_PART,
    LONGEST_WORD,
    Rules,
    in_parts,
)
from sv_utils.shards import Runner
from sv_utils.tokenizer.spec import MAX_VOCAB_SIZE

log = logging.getLogger("sv_utils")


def train(
    inputs: Inputs,
    vocab_size: int = 30_000,
    *,
    out: StrPath | None = None,
    lowercase: bool = False,
    strip_accents: bool = False,
    workers: int | None = None,
    progress: bool = True,
    **reading: Any,
) -> WordPiece:
    """Train on files or strings, and save in the folder `out` if that is given.

    Unlike BERT's own, `lowercase` keeps å, ä and ö. `reading` takes the options of `sv_utils.read`.
    """
    require_count("The vocabulary size", vocab_size, MAX_VOCAB_SIZE)
    corpus = read(inputs, **reading)
    rules = Rules(bool(lowercase), bool(strip_accents), keep_joiners=True)
    with nullcontext() if out is None else staged_folder(out, corpus.paths) as scratch:
        words, counts = count(corpus, rules.split_runs, Runner(workers, progress))
        symbols, spelled = as_symbols(words, counts, prefix=CONTINUES)
        rules = replace(rules, keep_joiners=any(symbol[-1] in JOINERS for symbol in symbols))
        vocab = [*SPECIAL_TOKENS.values(), *_alphabet(symbols, rules)]
        if vocab_size < len(vocab):
            raise InputError(
                f"A vocabulary of {vocab_size:,} is too small: the special tokens and the text's "
                f"characters take {len(vocab):,}. Ask for at least that."
            )
        vocab += _merged(spelled, symbols, vocab_size - len(vocab), progress)
        if len(vocab) < vocab_size:
            log.warning(
                f"Reached {len(vocab):,} of {vocab_size:,} entries: every word in the corpus is "
                "now one token, so nothing is left to merge. Use more text or a smaller size."
            )
        training = f"{corpus.tally}\nDistinct words: {len(words):,}."
        result = WordPiece(vocab, rules, LONGEST_PART, training, cuts_long_words=True)
        if scratch:
            result.write_files(scratch)
    return result


def _alphabet(symbols: list[str], rules: Rules) -> list[str]:
    """Each letter both first in a word and later, wherever it was seen. Else words become [UNK]."""
    seen = sorted({symbol[-1] for symbol in symbols} | {*(JOINERS * rules.keep_joiners)})
    spellings = rules.spellings(seen)  # one that has spaces around it is always a word of its own
    return seen + [CONTINUES + each for each in seen if " " not in spellings[ord(each)]]


def _merged(words: Words, symbols: list[str], wanted: int, progress: bool) -> Iterator[str]:
    starts, ends, of = in_parts(words.starts, words.ends, LONGEST_WORD)  # so no token is longer
    words = Words(words.symbols, starts, ends, words.counts[of])
    tokens = list(symbols)
    for left, right, _ in learn_merges(words, symbols, wanted, progress).tolist():
        tokens.append(tokens[left] + tokens[right].removeprefix(CONTINUES))
        yield tokens[-1]

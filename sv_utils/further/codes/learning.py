"""Text → codes, and segmented text → a vocabulary."""

import logging
from contextlib import nullcontext
from typing import Any

from sv_utils.bpe.merge import Words, learn_merges
from sv_utils.corpus.read import Inputs, read, read_as_written
from sv_utils.errors import InputError, require_choice, require_count
from sv_utils.files import StrPath, staged_file, write_text
from sv_utils.further.characters import as_symbols, count
from sv_utils.further.codes.merging import END_OF_WORD
from sv_utils.further.codes.model import FORMATS, Codes
from sv_utils.further.codes.words import split_runs
from sv_utils.shards import Cluster, Executor, Runner, runner_for

log = logging.getLogger("sv_utils")


def learn(
    inputs: Inputs,
    merges: int,
    *,
    out: StrPath | None = None,
    format: str = "subword-nmt",
    min_frequency: int = 1,
    workers: int | None = None,
    executor: Executor | Cluster | None = None,
    progress: bool = True,
    **reading: Any,
) -> Codes:
    """Learn codes from files or strings, and save them in `out`, in `format`, if that is given.

    The most frequent pair wins. In a tie the older left symbol wins, and then the older right one.
    Characters are oldest, in code point order, with `a` before `a</w>`.
    """
    require_count("The number of merges", merges)
    require_count("The minimum frequency", min_frequency)
    require_choice("format", format, FORMATS)
    corpus = read(inputs, **reading)
    with (
        nullcontext() if out is None else staged_file(out, corpus.paths) as scratch,
        runner_for(executor, out, workers, progress) as runner,
    ):
        words, counts = count(corpus, split_runs, runner)
        alphabet, spelled = as_symbols(words, counts, suffix=END_OF_WORD)
        found = _merged(spelled, alphabet, merges, min_frequency, progress)
        why = (
            "every word is a single symbol, so no pair is left"
            if min_frequency == 1
            else f"no pair is left that occurs {min_frequency:,} times"
        )
        if not found:
            raise InputError(f"There is nothing to merge: {why}. Use more text.")
        if len(found) < merges:
            log.warning(f"Learned {len(found):,} of {merges:,} codes: {why}.")
        training = f"{corpus.tally}\nDistinct words: {len(words):,}."
        codes = Codes(list(found), list(found.values()), training=training)
        if scratch:
            write_text(scratch, codes.as_text(format))
    return codes


def vocab(
    inputs: Inputs, *, out: StrPath | None = None, workers: int | None = None, progress: bool = True
) -> dict[str, int]:
    """Each token of a segmented text with its count: most frequent first, ties in byte order."""
    corpus = read_as_written(inputs)
    with nullcontext() if out is None else staged_file(out, corpus.paths) as scratch:
        words, counts = count(corpus, split_runs, Runner(workers, progress))
        ranked = sorted(zip((-counts).tolist(), words.strings(), strict=True))
        tokens = {token: -negated for negated, token in ranked}
        if scratch:
            write_text(scratch, "".join(f"{token} {times}\n" for token, times in tokens.items()))
    return tokens


def _merged(
    words: Words, alphabet: list[str], wanted: int, min_frequency: int, progress: bool
) -> dict[tuple[str, str], int]:
    """The pairs in the order learned, with their counts."""
    symbols, made, found = list(alphabet), set(), {}
    for left, right, times in learn_merges(words, alphabet, wanted, progress).tolist():
        symbols.append(symbols[left] + symbols[right])
        # Only a literal </w> in the text can spell a symbol twice, but fastBPE aborts on that.
        if times >= min_frequency and symbols[-1] not in made:
            made.add(symbols[-1])
            found[symbols[left], symbols[right]] = times
    return found

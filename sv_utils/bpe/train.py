"""Train a tokenizer: from scratch, or onward from a pretrained one."""

import logging
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from sv_utils.bpe.count import ByTokenizer, WordCounts, count_words, split_marked
from sv_utils.bpe.marks import Script, scripts_cut_apart, widened
from sv_utils.bpe.merge import Words, learn_merges
from sv_utils.bpe.prune import always_kept, prune, rank_by_use
from sv_utils.corpus.read import Inputs, read
from sv_utils.corpus.source import Tally
from sv_utils.errors import InputError, require_choice, require_count
from sv_utils.files import StrPath
from sv_utils.kernels import Array
from sv_utils.shards import Cluster, Executor, runner_for
from sv_utils.tokenizer import END_OF_TEXT, Tokenizer
from sv_utils.tokenizer.alphabet import ALPHABET
from sv_utils.tokenizer.folder import added_token, files_of
from sv_utils.tokenizer.patterns import PATTERNS, pre_tokenizer
from sv_utils.tokenizer.saving import staged_folder
from sv_utils.tokenizer.spec import MAX_VOCAB_SIZE

log = logging.getLogger("sv_utils")

USUAL_SIZE, USUALLY_ADDED = 32_000, 8_000

_MARKS = pre_tokenizer("marks")


@dataclass(repr=False)
class TrainingReport:
    tally: Tally
    distinct_words: int
    special_strings: int
    merge_counts: Array  # how often each new merge's pair occurred when it was chosen
    origin: str
    first_words: str  # of the corpus, to try the tokenizer on
    marked_scripts: list[str]  # whose words hold marks or joiners, where the pattern would cut
    keeps_marks: bool  # whether the pattern was widened for them

    def __repr__(self) -> str:
        learned = (
            f"Learned {len(self.merge_counts):,} merges from {self.distinct_words:,} distinct words"
        )
        lines = [str(self.tally), f"{learned}, {self.origin}."]
        if scripts := " and ".join(self.marked_scripts):
            outcome = "keeps these in their words" if self.keeps_marks else "cuts the words there"
            lines.append(f"{scripts} words hold marks or joiners. The split pattern {outcome}.")
        if self.special_strings:
            lines.append(f"Special-token strings inside documents: {self.special_strings:,}.")
        return "\n".join(lines)


def train(
    inputs: Inputs,
    vocab_size: int | None = None,
    pretrained: StrPath | Tokenizer | None = None,
    *,
    add: int | None = None,
    out: StrPath | None = None,
    special_tokens: Sequence[str] = (),
    pattern: str | None = None,
    keep: int | None = None,
    allow_special: bool = False,
    workers: int | None = None,
    executor: Executor | Cluster | None = None,
    progress: bool = True,
    **reading: Any,
) -> Tokenizer:
    """Train a byte-level BPE tokenizer on files or strings, and save it in `out` if that is given.

    It gets 32,000 entries, unless you name a size. With `pretrained` it keeps every id of that
    base and `add`s 8,000. A size no larger than the base's keeps the `keep` old tokens that the
    corpus needs most (by default half), and changes ids.
    The split pattern follows the text, unless you name one: "gpt2", "marks" or "base".
    `executor` counts the words on a cluster. `reading` takes the options of `sv_utils.read`.
    """
    corpus = read(inputs, **reading)
    specials = [special_tokens] if isinstance(special_tokens, str) else special_tokens
    original = _original(pretrained, pattern)
    vocab_size = _size(original, vocab_size, add, keep)
    base = _completed(original, [END_OF_TEXT, *specials])
    keep = _tokens_to_keep(original, base, vocab_size, keep)
    saving = (
        nullcontext() if out is None else staged_folder(out, corpus.paths + files_of(pretrained))
    )

    with (
        saving as scratch,
        runner_for(executor, out and Path(out, "counts"), workers, progress) as runner,
    ):
        splitting = ByTokenizer(base, allow_special, spares_marked=base.splitter.by_runs)
        counts = runner.count(partial(count_words, splitting), corpus)
        corpus.require_documents()
        scripts: list[Script] = []
        if splitting.spares_marked:
            scripts = scripts_cut_apart(base, counts.words, counts.counts)
            if scripts and pattern is None:
                base = widened(base, scripts) if original else replace(base, pre_tokenizer=_MARKS)
            counts = split_marked(counts, base)
        if keep is None:
            words = (_encoded if base.merges or base.ignore_merges else _as_bytes)(counts, base)
            result, merge_counts = continue_bpe(base, words, vocab_size, progress)
        else:
            result, merge_counts = _refit(base, counts, vocab_size, keep, progress)
            result.old_to_new_ids = _moved_ids(original, result)
        if len(result) < vocab_size:
            log.warning(
                f"Reached {len(result):,} of {vocab_size:,} entries: every word in the corpus is "
                "now one token, so nothing is left to merge. Use more text or a smaller size."
            )
        result.name = "yours"
        origin = _origin(original, None if keep is None else len(result) - len(merge_counts))
        result.training = TrainingReport(
            corpus.tally,
            len(counts.words),
            counts.special_strings,
            merge_counts,
            origin,
            corpus.first_words,
            [script.name for script in scripts],
            base.pre_tokenizer != original.pre_tokenizer,
        )
        if scratch:
            result.write_files(scratch)
    return result


def continue_bpe(
    base: Tokenizer, words: Words, vocab_size: int, progress: bool = False
) -> tuple[Tokenizer, Array]:
    """Add merges after the base's own. Training from scratch is this, from a base of bytes."""
    learned = learn_merges(words, base.vocab, vocab_size - len(base), progress)
    vocab, merges = list(base.vocab), list(base.merges)
    for left, right in zip(learned["left"].tolist(), learned["right"].tolist(), strict=True):
        merges.append((vocab[left], vocab[right]))
        vocab.append(vocab[left] + vocab[right])
    return replace(base, vocab=vocab, merges=merges, old_to_new_ids=None), learned["count"]


def _encoded(counts: WordCounts, base: Tokenizer) -> Words:
    """The words as the base encodes them today: that is where merging goes on from."""
    ids, bounds = base.merger(counts.words)
    return Words(ids, bounds[:-1], bounds[1:], counts.counts)


def _as_bytes(counts: WordCounts, base: Tokenizer) -> Words:
    """The same in less memory, for a base with no merges."""
    data, starts, ends = counts.words.arrays
    return Words(np.frombuffer(data, np.uint8), starts, ends, counts.counts, base.merger.symbol_ids)


def _refit(
    base: Tokenizer, counts: WordCounts, vocab_size: int, keep: int, progress: bool
) -> tuple[Tokenizer, Array]:
    ranking = rank_by_use(base, _encoded(counts, base))
    more = 0
    while True:
        pruned = prune(base, ranking, min(keep + more, vocab_size))
        result, merge_counts = continue_bpe(pruned, _encoded(counts, pruned), vocab_size, progress)
        if len(result) == vocab_size or keep + more >= vocab_size:
            return result, merge_counts
        more = 2 * more + vocab_size - len(result)  # a small corpus leaves room for more old ones


def _moved_ids(original: Tokenizer, result: Tokenizer) -> dict[int, int]:
    log.warning(
        f"The ids have changed, so a model trained with {original.name} needs its "
        "embeddings moved. old_to_new_ids has the map, and it is saved with the tokenizer."
    )
    return {id: result.ids[token] for id, token in enumerate(original.vocab) if token in result.ids}


def _origin(original: Tokenizer, kept: int | None) -> str:
    if kept is not None:
        return f"after keeping {kept:,} tokens of {original.name}"
    return f"keeping all {len(original):,} ids of {original.name}" if original else "from scratch"


def _original(pretrained: StrPath | Tokenizer | None, pattern: str | None) -> Tokenizer:
    if pretrained is None:
        require_choice("pattern", pattern or "gpt2", list(PATTERNS))
        return Tokenizer([], [], pre_tokenizer=pre_tokenizer(pattern or "gpt2"))
    base = Tokenizer.load(pretrained)
    if pattern not in (None, "base", base.pattern):
        raise InputError(
            "A pretrained tokenizer builds on its own split pattern. Leave out --pattern, or use "
            "--pattern base to keep that exactly."
        )
    base.words("")  # a step that we cannot follow is refused now, before the long work
    return base


def _size(original: Tokenizer, vocab_size: int | None, add: int | None, keep: int | None) -> int:
    if add is not None:
        if not original or vocab_size is not None:
            raise InputError("--add needs --pretrained, and takes the place of --vocab-size.")
        require_count("--add", add, MAX_VOCAB_SIZE - len(original))
    if vocab_size is None:
        is_growing = original and (add or keep is None)
        return len(original) + (add or USUALLY_ADDED) if is_growing else USUAL_SIZE
    if not isinstance(vocab_size, Integral) or vocab_size > MAX_VOCAB_SIZE:
        raise InputError(f"The vocabulary size must be a whole number up to {MAX_VOCAB_SIZE:,}.")
    return vocab_size


def _completed(base: Tokenizer, special_tokens: list[str]) -> Tokenizer:
    """The base with the special tokens and the bytes that it lacks, after its own ids."""
    ids, added = dict(base.ids), list(base.added)
    for token in dict.fromkeys(special_tokens):
        if token in base.added_tokens:
            continue
        is_ordinary = token in ALPHABET or (token in base.ids and base.parts(base.ids[token]))
        # Llama 3 looks each whole word up, and would find a special token that looks like one.
        is_ordinary = is_ordinary or (base.ignore_merges and len(base.words(token)) == 1)
        # The libraries would decode a letter such as å as if it stood for a byte.
        if is_ordinary or not (token.strip() and token.isprintable() and token.isascii()):
            raise InputError(
                f"{token!r} cannot be a special token: it must be printable ASCII, and not an "
                "ordinary token or word. Choose a name in brackets, such as <pad>."
            )
        added.append(added_token(token, ids.setdefault(token, len(ids))))
    roles = {"bos_token": "<s>", "pad_token": "<pad>", "unk_token": "<unk>", "mask_token": "<mask>"}
    config = {role: token for role, token in roles.items() if token in special_tokens}
    config |= {"eos_token": base.end_of_document or END_OF_TEXT}
    config |= {key: value for key, value in base.config.items() if value is not None}
    return replace(base, vocab=list(ids), added=added, config=config).with_all_bytes()


def _tokens_to_keep(
    original: Tokenizer, base: Tokenizer, vocab_size: int, keep: int | None
) -> int | None:
    """How many old tokens stay, or None if all do."""
    growing = vocab_size > len(original)
    least = len(base) if growing else len(always_kept(base))
    if vocab_size < least:
        held = "the base, its missing bytes" if growing and original else "the 256 bytes"
        raise InputError(
            f"A vocabulary of {vocab_size:,} is too small: {held} and the special tokens "
            f"take {least:,}. Ask for at least that."
        )
    if keep is not None and (growing or not least <= keep <= vocab_size):
        raise InputError(
            "--keep needs a pretrained tokenizer and a size no larger than that one's."
            if growing
            else f"--keep must be between {least:,} and the vocabulary size."
        )
    if growing:
        return None
    return keep or max(least, vocab_size // 2)

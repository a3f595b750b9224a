"""Cut text into words as any tokenizer.json says, since tokenizers 1.x cannot show its cuts.

Training from a pretrained base needs this. Our own patterns have a quicker way, in spans/cut.py.
"""

import unicodedata
from collections.abc import Callable
from functools import partial
from typing import Any

from sv_utils.errors import InputError
from sv_utils.tokenizer.alphabet import from_symbols, to_symbols
from sv_utils.tokenizer.patterns import PATTERNS, Spec, flatten, members, regex_of

Step = Callable[[str], list[str]]


def splitter(pre_tokenizer: Spec | None, normalizer: Spec | None = None) -> Step:
    """A plain function from text to words, for the split pattern of any byte-level tokenizer."""
    steps, sees_symbols = [_step(spec) for spec in flatten(normalizer)], False
    for spec in flatten(pre_tokenizer):
        steps.append(partial(_on_symbols, _step(spec)) if sees_symbols else _step(spec))
        sees_symbols |= spec["type"] == "ByteLevel"

    def split(text: str) -> list[str]:
        pieces = [text]
        for step in steps:
            pieces = [part for piece in pieces for part in step(piece) if part]
        return pieces

    return split


def _on_symbols(step: Step, text: str) -> list[str]:
    """A step after the byte-level one, as in Falcon, sees `Ã³` for `ó` and may cut it in two."""
    pieces = step(to_symbols(text.encode(errors="surrogateescape")))
    return [from_symbols(piece).decode(errors="surrogateescape") for piece in pieces]


def _step(spec: Spec) -> Step:
    import regex

    match spec["type"]:
        case "NFC" | "NFD" | "NFKC" | "NFKD" as form:
            return lambda text: [unicodedata.normalize(form, text)]
        case "Lowercase":  # letter by letter, as the encoder does: a final Σ becomes σ
            return lambda text: ["".join(map(str.lower, text))]
        case "ByteLevel":
            cut = _cutter(PATTERNS["gpt2"]) if regex_of(spec) else lambda text: [text]
            if spec.get("add_prefix_space"):
                return lambda text: cut(text if text.startswith(" ") else " " + text)
            return cut
        case "Digits":
            return _cutter(r"\p{N}" if spec["individual_digits"] else r"\p{N}+")
        case "Punctuation":
            return _cutter(r"[\p{P}!-/:-@\[-`{-~]", spec.get("behavior", "Isolated"))
        case "Split":
            source = spec["pattern"].get("Regex") or regex.escape(spec["pattern"]["String"])
            return _cutter(source, spec["behavior"], spec.get("invert", False))
    raise InputError(
        f"This tokenizer has a {spec['type']} step, which training cannot follow. "
        "Choose a base such as gpt2, or train from scratch."
    )


def _cutter(source: str, behavior: str = "Isolated", invert: bool = False) -> Step:
    import regex

    # Version 1 reads nested sets such as [^a[bc]] as the encoder does.
    return partial(_cut, regex.compile(source, regex.V1), behavior, invert)


# When does a piece join the one before it? It depends on which of the two are matches.
_JOINS: dict[str, Callable[[bool, bool], bool]] = {
    "Contiguous": lambda before, this: before == this,
    "MergedWithPrevious": lambda before, this: this and not before,
    "MergedWithNext": lambda before, this: before and not this,
}


def _cut(pattern: Any, behavior: str, invert: bool, text: str) -> list[str]:
    masked = text if text.isascii() else text.translate(_MASK)
    spans, done = [], 0
    for match in pattern.finditer(masked):
        start, end = match.span()
        if start > done:
            spans.append((done, start, invert))
        spans.append((start, end, not invert))
        done = end
    if done < len(text):
        spans.append((done, len(text), invert))
    if behavior not in _JOINS:
        return [text[a:b] for a, b, matched in spans if not (matched and behavior == "Removed")]
    pairs = zip(spans, spans[1:], strict=False)
    cuts = [this[0] for before, this in pairs if not _JOINS[behavior](before[2], this[2])]
    return [text[a:b] for a, b in zip([0, *cuts], [*cuts, len(text)], strict=True)]


class _Mask(dict[int, int]):
    """`regex` knows newer letters than the encoder does, so it is shown U+FFFF in their place."""

    def __missing__(self, code: int) -> int:
        self[code] = 0xFFFF if members("unassigned")[code] else code
        return self[code]


_MASK = _Mask()

"""Split patterns: how text is cut into words before BPE, exactly as the encoder will cut it."""

import json
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from sv_utils.spans import LETTER, NUMBER, SPACE, Array

Spec = dict[str, Any]  # a part of tokenizer.json

_ENDINGS, _SPACES = "'s|'t|'re|'ve|'m|'ll|'d|", r"|\s+(?!\S)|\s+"
PATTERNS = {
    "gpt2": _ENDINGS + r" ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+" + _SPACES,
    "marks": _ENDINGS + r" ?[\p{L}\p{M}]+| ?\p{N}+| ?[^\s\p{L}\p{M}\p{N}]+" + _SPACES,
}

# Under these patterns no word crosses a space that follows a visible character.
_LLAMA_3 = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+" + _SPACES
)
_QWEN = _LLAMA_3.replace("{1,3}", "")
_CUT_AT_SPACES = {*PATTERNS.values(), _LLAMA_3, _QWEN}

BYTES_ONLY = {
    "type": "ByteLevel",
    "add_prefix_space": False,
    "trim_offsets": True,
    "use_regex": False,
}


def pre_tokenizer(pattern: str) -> Spec:
    """The part of tokenizer.json that describes one of `PATTERNS`."""
    if pattern == "gpt2":
        return BYTES_ONLY | {"use_regex": True}
    split = {"type": "Split", "pattern": {"Regex": PATTERNS[pattern]}, "behavior": "Isolated"}
    return {"type": "Sequence", "pretokenizers": [split | {"invert": False}, BYTES_ONLY]}


def flatten(spec: Spec | None) -> list[Spec]:
    """The steps of a normaliser, pre-tokenizer or post-processor, with sequences opened."""
    if spec is None:
        return []
    if spec["type"] != "Sequence":
        return [spec]
    steps = spec.get("pretokenizers") or spec.get("normalizers") or spec.get("processors") or []
    return [inner for step in steps for inner in flatten(step)]


def regex_of(step: Spec) -> str | None:
    if step["type"] == "ByteLevel":
        return PATTERNS["gpt2"] if step.get("use_regex", True) else None
    return (
        step["pattern"].get("Regex")
        if step.get("behavior") == "Isolated" and "pattern" in step
        else None
    )


def pattern_name(spec: Spec | None) -> str | None:
    """Which of `PATTERNS` this pre-tokenizer is, if any."""
    steps = _cutting_steps(spec)
    if len(steps) != 1 or _adds_space(spec):
        return None
    return next((name for name, text in PATTERNS.items() if text == regex_of(steps[0])), None)


def cuts_at_spaces(spec: Spec | None) -> bool:
    """Whether text may first be cut before each space that follows a visible character."""
    patterns = [regex_of(step) for step in _cutting_steps(spec) if step["type"] != "Digits"]
    return len(patterns) == 1 and patterns[0] in _CUT_AT_SPACES and not _adds_space(spec)


def _cutting_steps(spec: Spec | None) -> list[Spec]:
    """All steps but a byte-level one that only maps bytes."""
    return [step for step in flatten(spec) if step["type"] != "ByteLevel" or regex_of(step)]


def _adds_space(spec: Spec | None) -> bool:
    return any(step.get("add_prefix_space") for step in flatten(spec))


@cache
def members(name: str) -> Array:
    """For each code point, whether the encoder's Unicode tables put it in this class."""
    edges = json.loads(Path(__file__).with_name("unicode_classes.json").read_bytes())[name]
    lengths = np.diff([0, *edges, 0x110000])
    return np.repeat(np.arange(len(lengths)) % 2 == 1, lengths)


@cache
def character_classes(pattern: str = "gpt2") -> Array:
    """The class of each code point under one of `PATTERNS`."""
    classes = np.zeros(0x110000, np.uint8)
    classes[members("L") | members("M") if pattern == "marks" else members("L")] = LETTER
    classes[members("N")] = NUMBER
    classes[members("space")] = SPACE
    return classes

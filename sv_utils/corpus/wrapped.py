"""Tell prose that was wrapped at a fixed width from poems, lists and sentences on lines."""

from collections.abc import Callable
from itertools import groupby, pairwise

import regex

_WIDTHS = range(30, 161)  # shorter lines are verse or a list, and longer ones are documents
_NEAR = 0.9  # people, and programs such as fmt, break a line a little early
_FEWEST_LINES = 5
_LONGEST_PARAGRAPH = 200  # in lines. Past that, blank lines are not what divides this text.
_SENTENCE_END = regex.compile(r"(?r)[\p{Sentence_Terminal}…][\p{Pe}\p{Pf}\p{Pi}\"']*\Z")
_WIDE, _MARK = regex.compile(r"\p{East_Asian_Width=Wide}"), regex.compile(r"\p{Mn}")


def is_wrapped(lines: list[str]) -> bool:
    """Whether blank lines divide the text, and most lines stop mid-sentence near one width."""
    runs = groupby((line.rstrip() for line in lines), key=bool)
    paragraphs = [list(run) for is_filled, run in runs if is_filled]
    return 1 < len(paragraphs) < sum(map(len, paragraphs)) and any(
        _is_wrapped_by(measure, paragraphs) for measure in (len, _columns, _bytes)
    )


def _columns(text: str) -> int:
    return len(text) + len(_WIDE.findall(text)) - len(_MARK.findall(text))


def _bytes(text: str) -> int:
    return len(text.encode())  # what fmt and fold count


def _is_wrapped_by(measure: Callable[[str], int], paragraphs: list[list[str]]) -> bool:
    characters = sum(len(line) for lines in paragraphs for line in lines)
    paragraphs = [lines for lines in paragraphs if 1 < len(lines) <= _LONGEST_PARAGRAPH]
    breaks = [pair for lines in paragraphs for pair in pairwise(lines)]
    if len(breaks) < _FEWEST_LINES:
        return False
    width = sorted(measure(line) for line, _ in breaks)[len(breaks) * 9 // 10]
    if width not in _WIDTHS:
        return False

    def is_full(line: str, following: str) -> bool:
        word = min(measure(following.split()[0]), width // 3)  # not every script has spaces
        return measure(line) + 1 + word > _NEAR * width

    full = [line for line, following in breaks if is_full(line, following)]
    running_on = sum(len(line) for line in full if not _SENTENCE_END.search(line))
    # Verse in a strict metre is even too, but its lines begin with a capital, and the last line of
    # a stanza is as long as the others.
    capitals = sum(line.lstrip()[0].isupper() and not line.isupper() for _, line in breaks)
    short_ends = sum(measure(lines[-1]) < 0.75 * width for lines in paragraphs)
    return (
        len(full) > 0.75 * len(breaks)
        and running_on > characters / 2
        and capitals < 0.7 * len(breaks)
        and short_ends >= len(paragraphs) / 3
    )

"""Lines → examples. An example is two bags of rows: a left side, and the target it should find."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sv_utils.kernels import Array

NEEDS = ["a word and a label", *["two labels"] * 4, "two words"]  # of a line, in each mode


class Bags(NamedTuple):
    """Bag `i` is `rows[bounds[i]:bounds[i + 1]]`."""

    rows: Array  # int32
    bounds: Array  # int64

    @classmethod
    def of(cls, rows: Array, sizes: Array) -> Bags:
        bounds = np.zeros(len(sizes) + 1, np.int64)
        np.cumsum(sizes, out=bounds[1:])
        return cls(rows.astype(np.int32, copy=False), bounds)

    @classmethod
    def singles(cls, rows: Array) -> Bags:
        return cls(rows.astype(np.int32, copy=False), np.arange(len(rows) + 1, dtype=np.int64))

    def bag(self, number: int) -> Array:
        return self.rows[self.bounds[number] : self.bounds[number + 1]]

    def owners(self) -> Array:
        """The bag that each of `rows` lies in."""
        return np.repeat(np.arange(len(self.bounds) - 1), np.diff(self.bounds))


@dataclass
class Lines:
    """Every line's words, and after them every line's labels, as rows of the table."""

    rows: Array
    word_bounds: Array  # line i has the words rows[word_bounds[i]:word_bounds[i + 1]]
    label_bounds: Array

    def __len__(self) -> int:
        return len(self.word_bounds) - 1

    def take(self, *slices: tuple[Array, Array]) -> Bags:
        """Bag `i` is `rows[starts[i]:stops[i]]` of each (starts, stops), joined."""
        starts = np.stack([start for start, _ in slices], axis=1)
        sizes = np.stack([stop for _, stop in slices], axis=1) - starts
        flat = sizes.ravel()
        places = np.repeat(starts.ravel() - np.cumsum(flat) + flat, flat)
        places += np.arange(len(places))
        return Bags.of(self.rows[places], sizes.sum(axis=1))


class Task:
    """The examples of one training mode: one for each usable line, or in mode 5 for each word."""

    def __init__(self, lines: Lines, mode: int, window: int) -> None:
        self.lines, self.mode, self.window = lines, mode, window
        words, labels = np.diff(lines.word_bounds), np.diff(lines.label_bounds)
        usable = words >= 2 if mode == 5 else labels >= 2 if mode else (words > 0) & (labels > 0)
        self.order = np.flatnonzero(usable)
        self.skipped = len(lines) - len(self.order)
        # Where in `rows` each usable line keeps the things that can be a target.
        bounds = lines.word_bounds if mode == 5 else lines.label_bounds
        self._first_target, self._targets = bounds[self.order], np.diff(bounds)[self.order]
        self._count_examples()
        line_size = (words + labels)[usable].sum() / max(len(self.order), 1)
        self.rows_per_example = min(2 * window, line_size) if mode == 5 else line_size

    def __len__(self) -> int:
        return int(self._before[-1])

    def skipped_note(self) -> str:
        return f"Lines without {NEEDS[self.mode]}, skipped: {self.skipped:,}." * bool(self.skipped)

    def shuffle(self, random: np.random.Generator) -> None:
        random.shuffle(self.order)
        self._count_examples()

    def _count_examples(self) -> None:
        """`_before[i]` examples come before those of the line `order[i]`."""
        each = np.diff(self.lines.word_bounds)[self.order] if self.mode == 5 else 1
        self._before = np.append(0, np.cumsum(np.broadcast_to(each, len(self.order))))

    def examples(self, start: int, stop: int, random: np.random.Generator) -> tuple[Bags, Bags]:
        """The left sides and the targets of the examples from `start` to `stop`."""
        lines, numbers = self.lines, np.arange(start, stop)
        place = np.searchsorted(self._before, numbers, "right") - 1
        line = self.order[place]
        words = lines.word_bounds[line], lines.word_bounds[line + 1]
        if self.mode == 5:
            middle = words[0] + numbers - self._before[place]
            before = np.maximum(middle - self.window, words[0]), middle
            after = middle + 1, np.minimum(middle + self.window, words[1])
            return lines.take(before, after), Bags.singles(lines.rows[middle])

        first, end = lines.label_bounds[line], lines.label_bounds[line + 1]
        chosen = first if self.mode == 4 else random.integers(first, end)
        one, rest = (chosen, chosen + 1), [(first, chosen), (chosen + 1, end)]
        if self.mode == 0:
            return lines.take(words), lines.take(one)
        if self.mode == 1:
            return lines.take(words, *rest), lines.take(one)
        if self.mode == 2:
            return lines.take(words, one), lines.take(*rest)
        other = first if self.mode == 4 else random.integers(first, end - 1)
        return lines.take(words, one), Bags.singles(lines.rows[other + (other >= chosen)])

    def negatives(self, count: int, random: np.random.Generator) -> Bags:
        """Targets from random lines."""
        # One random number does for two: its whole part picks the line, its fraction the target.
        point = random.random(count) * len(self.order)
        line = point.astype(np.int64)
        first, size = self._first_target[line], self._targets[line]
        chosen = first + ((point - line) * size).astype(np.int64)
        if self.mode == 2:
            return self.lines.take((first, chosen), (chosen + 1, first + size))
        return Bags.singles(self.lines.rows[chosen])

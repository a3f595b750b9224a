"""The update: pull each left side towards its target, and push it from the negatives.

A row of the table holds `dim` numbers, and then Adagrad's two totals: one for its moves as a left
side and one for its moves as a target. Kept in an array of their own, the totals of the commonest
words would share a cache line that every thread writes to. Threads take no locks.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from sv_utils.further.starspace.examples import Bags
from sv_utils.further.starspace.settings import Settings
from sv_utils.kernels import Array
from sv_utils.kernels.intrinsics import helper, kernel, prefetch

_LEFT, _RIGHT = np.arange(2)
_LINE = 16  # numbers in a cache line
_AHEAD = 16  # how many rows ahead to start fetching memory
_TINY = 1e-7  # stands in for the length of a zero vector
# A sum that may be added up in any order can use the processor's vector instructions.
_ANY_ORDER: Any = {"fastmath": {"reassoc", "contract"}, "_nrt": False, "no_cpython_wrapper": True}
_any_order: Any = njit(forceinline=True, **_ANY_ORDER)


class Rule(NamedTuple):
    """The settings that the kernels need."""

    cosine: bool
    p: float
    softmax: bool
    margin: float
    most_kept: int
    adagrad: bool
    norm: float
    right_offset: int  # with separate tables, the targets' rows follow the left sides'


class Scratch(NamedTuple):
    """The vectors of one batch. All are made before any row moves."""

    lefts: Array
    targets: Array
    negatives: Array
    direction: Array  # one vector: where the rows of the current left side are to move
    pushes: Array  # how hard each negative pushes the current example; 0 if not at all


def new_table(rows: int, dim: int) -> Array:
    """Zeros, with every row at the start of a cache line."""
    width = -(-(dim + 2) // _LINE) * _LINE
    memory = np.zeros(rows * width + _LINE, np.float32)
    start = -(memory.ctypes.data // memory.itemsize) % _LINE
    return memory[start : start + rows * width].reshape(rows, width)


def learn(
    table: Array, lefts: Bags, targets: Bags, negatives: Bags, rates: Array, settings: Settings
) -> float:
    """Train on one batch for each rate, and return the summed loss. A rate of 0 only measures."""
    size, drawn = settings.batch_size, settings.neg_search_limit
    vectors = [np.empty((count, settings.dim), np.float32) for count in (size, size, drawn, 1)]
    scratch = Scratch._make([*vectors, np.empty(drawn)])
    return _learn(table, lefts, targets, negatives, rates, _rule(settings, len(table)), scratch)


def project(vectors: Array, bags: Bags, settings: Settings) -> Array:
    """The vector of each bag: the sum of its rows, divided by its length or by count^p."""
    out = np.empty((len(bags.bounds) - 1, vectors.shape[1]), np.float32)
    _project(vectors, 0, bags, 0, len(out), _rule(settings, 0), out)
    return out


def _rule(settings: Settings, rows: int) -> Rule:
    return Rule(
        cosine=settings.similarity == "cosine",
        p=settings.p,
        softmax=settings.loss == "softmax",
        margin=settings.margin,
        most_kept=settings.max_neg_samples,
        adagrad=settings.adagrad,
        norm=settings.norm,
        right_offset=0 if settings.share_emb else rows // 2,
    )


@_any_order
def _dot(a: Array, i: Any, b: Array, j: Any) -> Any:
    total = np.float32(0)
    for k in range(a.shape[1]):
        total += a[i, k] * b[j, k]
    return total


@_any_order
def _add(to: Array, i: Any, source: Array, j: Any, factor: Any, dim: int) -> Any:
    """`to[i] += factor * source[j]`. Returns the squared length of the result."""
    total = np.float32(0)
    for k in range(dim):
        value = to[i, k] + factor * source[j, k]
        to[i, k] = value
        total += value * value
    return total


@helper
def _scale(vectors: Array, i: int, factor: Any, dim: int) -> None:
    for k in range(dim):
        vectors[i, k] *= factor


@kernel
def _project(
    table: Array, offset: int, bags: Bags, first: int, count: int, rule: Rule, out: Array
) -> None:
    """Put the vectors of `count` bags in `out`: the sum of each one's rows, scaled."""
    dim = out.shape[1]
    for i in range(count):
        start, stop = bags.bounds[first + i], bags.bounds[first + i + 1]
        for k in range(dim):
            out[i, k] = 0
        squared = np.float32(0)
        for at in range(start, stop):
            if at + _AHEAD < len(bags.rows):
                for k in range(0, dim, _LINE):
                    prefetch(table, (offset + bags.rows[at + _AHEAD]) * table.shape[1] + k)
            squared = _add(out, i, table, offset + bags.rows[at], np.float32(1), dim)
        divisor = math.sqrt(squared) if rule.cosine else float(stop - start) ** rule.p
        _scale(out, i, np.float32(1 / (divisor if divisor > _TINY else _TINY)), dim)


@helper
def _same(a: Bags, i: int, b: Bags, j: int) -> bool:
    size = a.bounds[i + 1] - a.bounds[i]
    if size != b.bounds[j + 1] - b.bounds[j]:
        return False
    for k in range(size):  # noqa: SIM110 (Numba has no generators)
        if a.rows[a.bounds[i] + k] != b.rows[b.bounds[j] + k]:
            return False
    return True


@helper
def _move(
    table: Array,
    side: int,
    bags: Bags,
    bag: int,
    along: Array,
    i: Any,
    squared: float,
    rate: float,
    rule: Rule,
) -> None:
    """Move each row of a bag along `along[i]`, whose squared length is given."""
    dim = along.shape[1]
    for at in range(bags.bounds[bag], bags.bounds[bag + 1]):
        row, step = bags.rows[at] + side * rule.right_offset, rate
        if rule.adagrad:
            total = table[row, dim + side] + squared / dim
            table[row, dim + side] = total
            step /= math.sqrt(total + 1e-6)
        length = _add(table, row, along, i, np.float32(step), dim)
        if length > rule.norm * rule.norm:
            _scale(table, row, np.float32(rule.norm / math.sqrt(length)), dim)


@helper
def _hinge(scratch: Scratch, i: int, rule: Rule) -> tuple[float, float]:
    """The first few negatives that come within the margin share the push. Returns (loss, pull)."""
    pushes, kept, loss = scratch.pushes, 0, 0.0
    needed = _dot(scratch.lefts, i, scratch.targets, i) - rule.margin
    for j in range(len(pushes)):
        is_open = pushes[j] and kept < rule.most_kept
        excess = _dot(scratch.lefts, i, scratch.negatives, j) - needed if is_open else 0.0
        pushes[j] = excess > 0
        if excess > 0:
            kept += 1
            loss += excess
    if not kept:
        return 0.0, 0.0
    for j in range(len(pushes)):
        pushes[j] *= 1 / kept
    return loss / len(pushes), 1.0


@helper
def _softmax(scratch: Scratch, i: int) -> tuple[float, float]:
    """Each negative pushes with the probability that it gets. Returns (loss, pull)."""
    pushes = scratch.pushes
    highest = positive = np.float64(_dot(scratch.lefts, i, scratch.targets, i))
    for j in range(len(pushes)):
        pushes[j] = _dot(scratch.lefts, i, scratch.negatives, j) if pushes[j] else -math.inf
        highest = pushes[j] if pushes[j] > highest else highest
    others = 0.0
    for j in range(len(pushes)):
        pushes[j] = math.exp(pushes[j] - highest)
        others += pushes[j]
    total = others + math.exp(positive - highest)
    for j in range(len(pushes)):
        pushes[j] /= total
    return math.log(total) + float(highest - positive), others / total


@kernel
def _learn(
    table: Array,
    lefts: Bags,
    targets: Bags,
    negatives: Bags,
    rates: Array,
    rule: Rule,
    scratch: Scratch,
) -> float:
    left, target, negative, direction, pushes = scratch
    (batch_size, dim), drawn, zero, total_loss = left.shape, len(pushes), np.int64(0), 0.0
    for batch in range(len(rates)):
        first, first_negative, rate = batch * batch_size, batch * drawn, rates[batch]
        remaining = len(lefts.bounds) - 1 - first
        size = remaining if remaining < batch_size else batch_size
        _project(table, zero, lefts, first, size, rule, left)
        _project(table, rule.right_offset, targets, first, size, rule, target)
        _project(table, rule.right_offset, negatives, first_negative, drawn, rule, negative)

        for i in range(size):
            for j in range(drawn):  # the target itself is no negative
                pushes[j] = not _same(targets, first + i, negatives, first_negative + j)
            loss, pull = _softmax(scratch, i) if rule.softmax else _hinge(scratch, i, rule)
            total_loss += loss
            if pull == 0 or rate == 0:
                continue

            squared = _dot(left, i, left, i)
            _move(table, _RIGHT, targets, first + i, left, i, squared, rate * pull, rule)
            for k in range(dim):
                direction[0, k] = np.float32(pull) * target[i, k]
            for j in range(drawn):
                if pushes[j]:
                    away = -rate * pushes[j]
                    _move(
                        table, _RIGHT, negatives, first_negative + j, left, i, squared, away, rule
                    )
                    _add(direction, zero, negative, j, np.float32(-pushes[j]), dim)
            squared = _dot(direction, zero, direction, zero)
            _move(table, _LEFT, lefts, first + i, direction, zero, squared, rate, rule)
    return total_loss

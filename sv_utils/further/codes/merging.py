"""Apply the codes to words: `lowest` → `low@@ est`.

Each round merges the pair with the lowest rank, everywhere in the word, left to right. A piece
lives in the cell of its first byte, and `next` and `previous` link the pieces. A heap holds the
pairs, so even a huge word is quick. It is the trainer's heap: an item's `count` is minus the rank,
its `ids` the cell and its `pair` the rule. An item may have gone stale; the cell tells.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sv_utils.bpe.heap import ITEM, pop, push
from sv_utils.spans import PADDING, Array, Spans
from sv_utils.spans.cut import read_character
from sv_utils.spans.intrinsics import helper, kernel

END_OF_WORD, SEPARATOR = "</w>", "@@ "

_UNKNOWN = 0  # the id of a character that is in no code, and of a cell that was merged away
_CELL = np.dtype([("symbol", "i4"), ("previous", "i4"), ("next", "i4")])
_RULE = np.dtype([("right", "i4"), ("rank", "i4"), ("joined", "i4")])
_SEPARATOR_BYTES = tuple(SEPARATOR.encode())


class Merger:
    """Left symbol `s` has the rules `rules[first_rule[s]:first_rule[s + 1]]`, by right symbol."""

    def __init__(self, pairs: Sequence[tuple[str, str]], end_is_a_symbol: bool) -> None:
        distinct = list(dict.fromkeys(pairs))  # a repeated code keeps its first rank
        ids = {"": _UNKNOWN}
        symbols = (symbol for left, right in distinct for symbol in (left, right, left + right))
        numbers = np.array([ids.setdefault(symbol, len(ids)) for symbol in symbols], np.int32)
        lefts, rights, joined = numbers.reshape(-1, 3).T
        order = np.lexsort((rights, lefts))
        self.rules = np.empty(len(order), _RULE)
        self.rules["right"], self.rules["joined"] = rights[order], joined[order]
        self.rules["rank"] = order
        self.first_rule = np.searchsorted(lefts[order], np.arange(len(ids) + 1)).astype(np.int32)

        self.end_symbol = ids.get(END_OF_WORD, _UNKNOWN) if end_is_a_symbol else _UNKNOWN
        self.id_of = np.zeros((2, 0x110000), np.int32)  # a character inside a word, and at its end
        for row, ending in enumerate(["", "" if end_is_a_symbol else END_OF_WORD]):
            for symbol, id in ids.items():
                if symbol[1:] == ending and symbol:
                    self.id_of[row, ord(symbol[0])] = id

    def __call__(self, words: Spans) -> Spans:
        """The words must be valid UTF-8. The results lie end to end."""
        longest = int(words.lengths.max(initial=0)) + 2
        cells, heap = np.empty(longest, _CELL), np.empty(3 * longest, ITEM)
        merged = np.empty(longest, np.int32)
        out = np.empty(int(words.lengths.sum()) * (1 + len(SEPARATOR)), np.uint8)
        bounds = np.zeros(len(words) + 1, np.int32)
        _merge_words(
            words.data, words.starts, words.ends, self.id_of, self.end_symbol,
            self.first_rule, self.rules, cells, heap, merged, out, bounds,
        )  # fmt: skip
        return Spans(out[: bounds[-1]].tobytes() + PADDING, bounds[:-1], bounds[1:])


@helper
def _rule_at(cell: int, cells: Array, first_rule: Array, rules: Array) -> int:
    """The rule that joins this piece to the next one, or -1."""
    left, right = cells[cell].symbol, cells[cells[cell].next].symbol
    low, size = np.int64(first_rule[left]), first_rule[left + 1] - first_rule[left]
    while size > 1:
        low += size // 2 if rules[low + size // 2].right <= right else 0
        size -= size // 2
    return low if size and rules[low].right == right else -1  # type: ignore[return-value]


@helper
def _offer(cell: int, cells: Array, first_rule: Array, rules: Array, heap: Array, size: int) -> int:
    """Queue the pair that starts here, if a code joins it. Returns the size of the heap."""
    rule = _rule_at(cell, cells, first_rule, rules)
    if rule < 0:
        return size
    push(heap, size, -np.int64(rules[rule].rank), cell, rule)
    return size + 1


@helper
def _merge(
    length: int, cells: Array, first_rule: Array, rules: Array, heap: Array, merged: Array
) -> None:
    """Merge one word in its cells, until no code applies."""
    size = cell = np.int64(0)
    while cell < length:
        size = _offer(cell, cells, first_rule, rules, heap, size)
        cell = np.int64(cells[cell].next)
    while size:
        rule, count = heap[0].pair, 0
        while size and heap[0].pair == rule:  # one round
            cell = heap[0].ids
            pop(heap, size)
            size -= 1
            if _rule_at(cell, cells, first_rule, rules) == rule:  # else a merge has changed it
                right = cells[cells[cell].next]
                cells[cell].symbol, cells[cell].next = rules[rule].joined, right.next
                right.symbol, cells[right.next].previous = _UNKNOWN, cell
                merged[count] = cell
                count += 1
        for index in range(count):  # the new pairs wait for the round to end, whatever their rank
            cell = np.int64(merged[index])
            size = _offer(cell, cells, first_rule, rules, heap, size)
            if cell:
                size = _offer(np.int64(cells[cell].previous), cells, first_rule, rules, heap, size)


@kernel
def _merge_words(
    data: bytes,
    starts: Array,
    ends: Array,
    id_of: Array,
    end_symbol: int,
    first_rule: Array,
    rules: Array,
    cells: Array,
    heap: Array,
    merged: Array,
    out: Array,
    bounds: Array,
) -> None:
    """Two cells follow a word's last: the `</w>` of version 0.1, and one that joins nothing."""
    written = 0
    for word in range(len(starts)):
        start, length = np.int64(starts[word]), np.int64(ends[word] - starts[word])
        cell: Any = np.int64(0)
        while cell < length:
            code, size = read_character(data, start + cell)
            cells[cell].symbol = id_of[1 if cell + size == length else 0, code]
            cells[cell].next, cells[cell + size].previous = cell + size, cell
            cell += size
        cells[length].symbol, cells[length].next = end_symbol, length + 1
        cells[length + 1].symbol = _UNKNOWN
        _merge(length, cells, first_rule, rules, heap, merged)

        cut = cells[0].next
        for at in range(length):
            if at == cut:
                for byte in _SEPARATOR_BYTES:
                    out[written] = byte
                    written += 1
                cut = cells[cut].next
            out[written] = data[start + at]
            written += 1
        bounds[word + 1] = written

"""Word counts → merges: the loop of lab 03, doing only the work that each merge changes.

The distinct words lie end to end in `cells`, one cell for each starting symbol. Here is `hello`:

    at first         (h,e)  (e,l)   (l,l)   (l,o)  NO_PAIR
    after l + l      (h,e)  (e,ll)  (ll,o)  -1     NO_PAIR

* The first cell of a token holds the number of the pair that starts there, or `NO_PAIR` if the
  token ends its word. Its other cells are negative, and its last one is the way back to its first.
* Each pair knows its count and owns a slice of `places`: the cells where it has started. A place
  may have gone stale; the cell tells.
* A merge creates only pairs that contain the new token, so an array indexed by the neighbouring
  token finds them, with no hashing. After that their counts can only fall. So the heap may hold
  counts that are too high, mended when they reach the top, and it can leave out pairs below
  `floor` until nothing better is left.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sv_utils.bpe.heap import ITEM, pop, push
from sv_utils.bpe.spelling import is_barred, spell
from sv_utils.progress import progress_bar
from sv_utils.spans import Array, with_room
from sv_utils.spans.intrinsics import helper, kernel, prefetch

NO_PAIR = 0
CELL = np.dtype([("pair", "i4"), ("weight", "i4")])
PAIR = np.dtype([("count", "i8"), ("left", "i4"), ("right", "i4"), ("start", "u4"), ("stop", "u4")])
TOKEN = np.dtype([("width", "i4"), ("before_new", "i4"), ("after_new", "i4")])
MERGE = np.dtype([("left", "i4"), ("right", "i4"), ("count", "i8")])
SIGHTING = np.dtype([("pair", "i4"), ("cell", "i4")])  # a new pair, seen at a cell
STATE = np.dtype(
    [
        ("merges", "i8"),  # how many are learned
        ("pairs", "i8"),  # how many exist
        ("queued", "i8"),  # the pairs before this one have been offered to the heap
        ("heap", "i8"),  # how many items it holds
        ("floor", "i8"),  # rarer pairs wait outside the heap
        ("need", "i8"),  # the most sightings that the next merge can make
    ]
)

_HEAVIEST = 2**31 - 1
_PLACES_BETWEEN_PAUSES = 2**21  # Python sees Ctrl-C and moves the progress bar only in a pause


class Words(NamedTuple):
    """Word `i` is the ids `symbols[starts[i]:ends[i]]`, and occurs `counts[i]` times."""

    symbols: Array
    starts: Array
    ends: Array
    counts: Array


def learn_merges(words: Words, vocab: Sequence[str], wanted: int, progress: bool = False) -> Array:
    """Up to `wanted` merges, as records (left, right, count). Merge `i` makes id `len(vocab) + i`.

    The most frequent pair wins, and ties go to the smallest (left, right). A pair that would
    spell a token of `vocab`, or one longer than `LONGEST_TOKEN`, is passed over.
    """
    cells, pairs, places, pair_count = _lay_out(_lighten(words), len(vocab))
    wanted = min(wanted, len(cells))
    tokens = np.zeros(len(vocab) + wanted, TOKEN)
    tokens["width"] = 1
    spellings, taken = spell(vocab, wanted)
    merges = np.empty(wanted, MERGE)
    heap, sightings = np.empty(len(pairs), ITEM), np.empty(0, SIGHTING)
    state = np.zeros(1, STATE)[0]
    state["pairs"] = state["queued"] = pair_count
    state["floor"] = pairs["count"][:pair_count].max() + 1

    with progress_bar("Merging", wanted, " merges", progress) as bar:
        while state["merges"] < wanted and state["floor"] > 0:
            before = int(state["merges"])
            _merge_some(
                state, cells, pairs, places, tokens, heap, sightings, spellings, taken, merges
            )
            # A kernel cannot allocate, so it pauses when the next merge might not fit.
            sightings = with_room(sightings, 0, state["need"])
            most_pairs = state["pairs"] + min(state["need"], 2 * len(tokens))
            pairs = with_room(pairs, state["pairs"], most_pairs)
            heap = with_room(heap, state["heap"], len(pairs))
            bar.update(int(state["merges"]) - before)
    return merges[: state["merges"]]


def _lighten(words: Words) -> Words:
    """A cell's weight is 32-bit, so a word that is more frequent than that is laid out again."""
    if words.counts.max(initial=0) <= _HEAVIEST:
        return words
    copies, rest = np.divmod(words.counts, _HEAVIEST)
    order = np.concatenate([np.arange(len(rest)), np.repeat(np.arange(len(rest)), copies)])
    counts = np.concatenate([rest, np.full(copies.sum(), _HEAVIEST)])
    return Words(words.symbols, words.starts[order], words.ends[order], counts)


def _lay_out(words: Words, vocab_size: int) -> tuple[Array, Array, Array, int]:
    size = 1 + int((words.ends - words.starts).sum())
    most_pairs = min(size, vocab_size**2)
    cells = np.empty(size, CELL)
    # Room for later pairs too. Memory that is never touched costs nothing.
    pairs = np.empty(1 + max(most_pairs, min(size // 2, 2**23)), PAIR)
    places = np.empty(3 * size, np.int32)  # a merge uses up one cell and adds at most two places
    slots = np.zeros(2 << most_pairs.bit_length(), np.int32)
    pairs[NO_PAIR] = 0
    cells[0] = 0  # so that the first word has something to its left
    count = _first_pairs(
        words.symbols.astype(np.int32, copy=False),
        words.starts.astype(np.int32, copy=False),
        words.ends.astype(np.int32, copy=False),
        words.counts.astype(np.int64, copy=False),
        cells, pairs, places, slots,
    )  # fmt: skip
    return cells, pairs, places, count


@helper
def _start_pair(pair: Any, left: int, right: int) -> None:
    pair.left, pair.right, pair.count, pair.stop = left, right, 0, 0


@helper
def _share_out_places(pairs: Array, first: int, count: int) -> None:
    """Give each new pair an empty slice. Until now its `stop` has counted the places it needs."""
    free = np.int64(pairs[first - 1].stop)
    for number in range(first, count):
        needed = pairs[number].stop
        pairs[number].start = pairs[number].stop = free
        free += needed


@helper
def _file_place(pair: Any, places: Array, cell: int) -> None:
    places[pair.stop] = cell
    pair.stop += 1


@kernel
def _first_pairs(
    symbols: Array,
    starts: Array,
    ends: Array,
    counts: Array,
    cells: Array,
    pairs: Array,
    places: Array,
    slots: Array,
) -> int:
    """Fill the cells and count all pairs once. This is the only step that needs a hash table."""
    pair_count, cell, mask = 1, 1, len(slots) - 1
    for word in range(len(starts)):
        for at in range(starts[word], ends[word]):
            number = NO_PAIR
            if at + 1 < ends[word]:
                left, right = symbols[at], symbols[at + 1]
                slot = (((left << 32 | right) * 0x2545F4914F6CDD1D) >> 33) & mask
                number = slots[slot]
                while number and (pairs[number].left != left or pairs[number].right != right):
                    slot = (slot + 1) & mask
                    number = slots[slot]
                if not number:
                    number = slots[slot] = pair_count
                    _start_pair(pairs[number], left, right)
                    pair_count += 1
                pairs[number].count += counts[word]
                pairs[number].stop += 1
            cells[cell].pair, cells[cell].weight = number, counts[word]
            cell += 1
    _share_out_places(pairs, np.int64(1), pair_count)
    for cell in range(len(cells)):
        if cells[cell].pair != NO_PAIR:
            _file_place(pairs[cells[cell].pair], places, cell)
    return pair_count


@helper
def _best_pair(state: Any, pairs: Array, heap: Array) -> int:
    """The pair to merge next, left on top of the heap, or `NO_PAIR` when none is left."""
    while state.floor > 0:
        for number in range(state.queued, state.pairs):
            pair = pairs[number]
            if pair.count >= state.floor:
                push(heap, state.heap, pair.count, pair.left << 32 | pair.right, number)
                state.heap += 1
        state.queued = state.pairs
        while state.heap:
            number, ids = heap[0].pair, heap[0].ids
            if heap[0].count == pairs[number].count:
                return number
            pop(heap, state.heap)
            state.heap -= 1
            if pairs[number].count >= state.floor:
                push(heap, state.heap, pairs[number].count, ids, number)
                state.heap += 1
        state.floor, state.queued = state.floor // 2, 1  # offer all pairs again
    return NO_PAIR


@helper
def _move_cell(cells: Array, cell: int, pairs: Array, number: int, sighting: Any) -> None:
    """Let pair `number` start at `cell`."""
    cells[cell].pair = number
    pairs[number].count += cells[cell].weight
    pairs[number].stop += 1
    sighting.pair, sighting.cell = number, cell


@helper
def _apply(
    best: int,
    new: int,
    cells: Array,
    pairs: Array,
    first_new: int,
    places: Array,
    tokens: Array,
    sightings: Array,
) -> int:
    """Replace pair `best` by token `new` everywhere, left to right. Returns the number of pairs."""
    left_width = tokens[pairs[best].left].width
    width = tokens[new].width = left_width + tokens[pairs[best].right].width
    pair_count, seen = first_new, 0
    stop = np.int64(pairs[best].stop)
    for place in range(pairs[best].start, stop):
        if place + 16 < stop:
            prefetch(cells, places[place + 16])
        cell = np.int64(places[place])
        if cells[cell].pair != best:
            continue
        weight = cells[cell].weight

        previous = cell - 1
        if cells[previous].pair < 0:
            previous += cells[previous].pair
        if cells[previous].pair != NO_PAIR:  # (x, left) becomes (x, new)
            old = pairs[cells[previous].pair]
            old.count -= weight
            neighbour = tokens[old.left]
            if neighbour.before_new < first_new:
                neighbour.before_new = pair_count
                _start_pair(pairs[pair_count], old.left, new)
                pair_count += 1
            _move_cell(cells, previous, pairs, neighbour.before_new, sightings[seen])
            seen += 1

        cells[cell].pair = NO_PAIR
        if cells[cell + left_width].pair != NO_PAIR:  # (right, y) becomes (new, y)
            old = pairs[cells[cell + left_width].pair]
            old.count -= weight
            neighbour = tokens[old.right]
            if neighbour.after_new < first_new:
                neighbour.after_new = pair_count
                _start_pair(pairs[pair_count], new, old.right)
                pair_count += 1
            _move_cell(cells, cell, pairs, neighbour.after_new, sightings[seen])
            seen += 1
        # These two cells are now inside the new token. The last one points back to its first.
        cells[cell + left_width].pair = cells[cell + width - 1].pair = 1 - width

    _share_out_places(pairs, first_new, pair_count)
    for index in range(seen):
        _file_place(pairs[sightings[index].pair], places, sightings[index].cell)
    return pair_count


@kernel
def _merge_some(
    state: Any,
    cells: Array,
    pairs: Array,
    places: Array,
    tokens: Array,
    heap: Array,
    sightings: Array,
    spellings: Array,
    taken: Array,
    merges: Array,
) -> None:
    """Merge until done, until it is time for a pause, or until an array needs more room."""
    visited = 0
    while state.merges < len(merges) and visited < _PLACES_BETWEEN_PAUSES:
        best = _best_pair(state, pairs, heap)
        if best == NO_PAIR:
            return
        pair, new = pairs[best], len(tokens) - len(merges) + state.merges
        state.need = 2 * (np.int64(pair.stop) - np.int64(pair.start))
        if state.need > len(sightings) or state.pairs + min(state.need, 2 * new + 2) > len(pairs):
            return
        if not is_barred(spellings, pair.left, pair.right, new, taken):
            merge = merges[state.merges]
            merge.left, merge.right, merge.count = pair.left, pair.right, pair.count
            state.merges += 1
            state.pairs = _apply(best, new, cells, pairs, state.pairs, places, tokens, sightings)
        pair.count = -1  # it can never win again
        visited += state.need // 2

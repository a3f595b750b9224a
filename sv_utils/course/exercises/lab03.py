"""Lab 03: BPE by hand. These solutions are also the plain reference that tests the fast trainer.

A token is a string in the alphabet of vocab.json ("Ġp", "Ã¥"). Its id is its place in `vocab`.
"""

from sv_utils.course.checking import Case, exercise
from sv_utils.tokenizer.alphabet import from_symbols

Pair = tuple[str, str]
Words = list[tuple[list[str], int]]  # [(["l", "o", "w"], 5), ...]: tokens, and how often


@exercise(
    Case(
        ([(["l", "o", "w"], 1)],),
        {("l", "o"): 1, ("o", "w"): 1},
        "Three tokens make two pairs of neighbours.",
    ),
    Case(
        ([(["l", "o"], 5), (["s", "l", "o"], 2)],),
        {("l", "o"): 7, ("s", "l"): 2},
        "A word that occurs 5 times gives each of its pairs 5. No pair crosses between words.",
    ),
    Case(([(["a", "a", "a"], 1)],), {("a", "a"): 2}, "Count every place, even when they overlap."),
    Case(([(["low"], 9)],), {}, "A word that is one token has no pairs."),
    Case(
        ([(["b", "a", "b", "a"], 3), (["a", "b"], 2)],),
        {("b", "a"): 6, ("a", "b"): 5},
        "The order in a pair matters, and each place adds the count of its word.",
    ),
    hints=[
        "Loop with: for tokens, count in words. Then zip(tokens, tokens[1:]) gives the pairs.",
        "counts[pair] = counts.get(pair, 0) + count adds to a pair, even the first time.",
    ],
)
def count_pairs(words: Words) -> dict[Pair, int]:
    """A dict from each pair of neighbouring tokens, (left, right), to how often it occurs."""
    counts: dict = {}
    for tokens, count in words:
        for pair in zip(tokens, tokens[1:], strict=False):
            counts[pair] = counts.get(pair, 0) + count
    return counts


@exercise(
    Case(({("a", "b"): 2, ("b", "a"): 3}, ["a", "b"]), ("b", "a"), "The highest count wins."),
    Case(
        ({("b", "a"): 3, ("a", "c"): 3, ("a", "b"): 3, ("c", "a"): 3}, ["a", "b", "c"]),
        ("a", "b"),
        "In a tie the lowest left id wins. If that is equal too, the lowest right id wins.",
    ),
    Case(
        ({("ab", "a"): 1, ("b", "ab"): 1}, ["a", "b", "ab"]),
        ("b", "ab"),
        "Compare ids, not letters: b has id 1 and ab has id 2.",
    ),
    Case(
        ({("a", "bb"): 1, ("a", "c"): 1}, ["a", "b", "c", "bb"]),
        ("a", "c"),
        "Compare ids on the right too: c has id 2 and bb has id 3.",
    ),
    Case(
        ({("a", "b"): 9, ("b", "a"): 1}, ["a", "b", "ab"]),
        ("b", "a"),
        "ab is in the vocabulary already, so that pair is left out.",
    ),
    Case(({}, ["a"]), None, "No pair is left."),
    Case(
        ({("a", "a"): 1, ("b", "a"): 3, ("b", "b"): 3}, ["a", "b"]),
        ("b", "a"),
        "Ids decide only between the pairs with the highest count. a, a is not one of them.",
    ),
    Case(
        ({("b", "a"): 2, ("a", "c"): 2}, ["a", "b", "c"]),
        ("a", "c"),
        "The left id decides first, however high the right id is.",
    ),
    Case(({("a", "b"): 9}, ["a", "b", "ab"]), None, "The only pair is left out, so none is left."),
    Case(
        ({("a", "b"): 9, ("b", "a"): 2, ("b", "b"): 5}, ["a", "b", "ab"]),
        ("b", "b"),
        "Leave ab out first. Then find the highest count among the rest.",
    ),
    Case(
        ({("a", "c"): 4, ("c", "b"): 4}, ["a", "b", "c", "ac"]),
        ("c", "b"),
        "ac is in the vocabulary already, so that pair takes no part in a tie.",
    ),
    hints=[
        "Keep the pairs whose joined text is not in vocab. Find their highest count, and keep the "
        "pairs that have it.",
        "vocab.index(token) is the id. min(tied, key=...) can compare by (left id, right id).",
    ],
    why_types_matter="Return a tuple, (left, right). merge_pair compares pairs, "
    "and a list is never equal to a tuple.",
)
def best_pair(counts: dict[Pair, int], vocab: list[str]) -> Pair | None:
    """The pair to merge next, by the three rules above. None if no pair is left."""
    known = set(vocab)
    new = [pair for pair in counts if pair[0] + pair[1] not in known]
    if not new:
        return None
    highest = max(counts[pair] for pair in new)
    tied = [pair for pair in new if counts[pair] == highest]
    return min(tied, key=lambda pair: (vocab.index(pair[0]), vocab.index(pair[1])))


@exercise(
    Case((["l", "o", "w"], ("l", "o")), ["lo", "w"], "The pair is joined and the rest stays."),
    Case((list("banan"), ("a", "n")), ["b", "an", "an"], "Join it everywhere, also at the end."),
    Case((["a", "a", "a"], ("a", "a")), ["aa", "a"], "Go from the left, and use each token once."),
    Case((["a", "bc"], ("ab", "c")), ["a", "bc"], "The letters are the same, but the pair is not."),
    Case((["ca", "b"], ("a", "b")), ["ca", "b"], "Compare whole tokens: ca is not a."),
    Case((list("baab"), ("a", "b")), ["b", "a", "ab"], "The order matters: b, a is not a, b."),
    Case((list("acab"), ("a", "b")), ["a", "c", "ab"], "The right token must match too."),
    Case((list("cbab"), ("a", "b")), ["c", "b", "ab"], "The left token must match too."),
    Case((list("aaaa"), ("a", "a")), ["aa", "aa"], "A pair can come straight after a pair."),
    Case((list("abba"), ("a", "b")), ["ab", "b", "a"], "ab is not a, and the last a stays alone."),
    Case((["a"], ("a", "a")), ["a"], "One token has no neighbour."),
    hints=[
        "Build a new list, one token at a time.",
        "If the last token of the new list and the next token are the pair, replace that last "
        "token by the two joined. Otherwise append the next token.",
    ],
    why_types_matter="Return a list: the next steps slice it and go through it again.",
)
def merge_pair(tokens: list[str], pair: Pair) -> list[str]:
    """A new list of tokens, in which the pair is joined wherever it occurs, from left to right."""
    merged: list = []
    for token in tokens:
        if merged and (merged[-1], token) == pair:
            merged[-1] += token
        else:
            merged.append(token)
    return merged


@exercise(
    Case(
        ([(["a", "b"], 1), (["b", "a"], 2)], ["a", "b"], 3),
        [("b", "a")],
        "The vocabulary has 2 tokens, so a size of 3 leaves room for one merge.",
    ),
    Case(
        ([(["l", "o", "w"], 2), (["l", "o"], 1)], ["l", "o", "w"], 5),
        [("l", "o"), ("lo", "w")],
        "Count again after each merge: the new token makes new pairs.",
    ),
    Case(
        ([(["a", "b"], 1)], ["a", "b"], 100),
        [("a", "b")],
        "Stop early when best_pair gives None.",
    ),
    Case(
        ([(["a", "b", "c"], 1), (["c", "a"], 1)], ["a", "b", "c"], 6),
        [("a", "b"), ("c", "a"), ("ab", "c")],
        "Each new token goes at the end of vocab, so it loses ties to older tokens.",
    ),
    Case(
        ([(list("ab"), 2), (list("cde"), 5), (list("cd"), 1)], list("abcde"), 8),
        [("c", "d"), ("cd", "e"), ("a", "b")],
        "A word keeps its count after a merge: cd, e still occurs 5 times.",
    ),
    Case(
        ([(list("abc"), 3), (list("de"), 4), (list("fg"), 5)], list("abcdefg"), 9),
        [("f", "g"), ("d", "e")],
        "A word that a merge does not touch keeps its count too.",
    ),
    Case(
        ([(list("abc"), 2), (list("abd"), 2), (list("cd"), 3)], list("abcd"), 6),
        [("a", "b"), ("c", "d")],
        "Each word keeps its own count. It does not get the count of the pair.",
    ),
    Case(([(["a", "b"], 1)], ["a", "b"], 2), [], "The vocabulary is full already."),
    hints=[
        "Repeat while len(vocab) < vocab_size: count_pairs, best_pair, then merge_pair on every "
        "word. Remember the pair, and add its joined text to vocab.",
        "words = [(merge_pair(tokens, pair), count) for tokens, count in words]",
    ],
    why_types_matter="Return a list of tuples, [(left, right), ...]. The lab compares "
    "your merges with others, and a list is never equal to a tuple.",
)
def train_bpe(words: Words, vocab: list[str], vocab_size: int) -> list[Pair]:
    """The list of merges that grows vocab to vocab_size tokens, or as far as the words allow."""
    merges = []
    while len(vocab) < vocab_size:
        pair = best_pair(count_pairs(words), vocab)
        if pair is None:
            break
        words = [(merge_pair(tokens, pair), count) for tokens, count in words]
        vocab = vocab + [pair[0] + pair[1]]
        merges.append(pair)
    return merges


@exercise(
    Case(("ba", [], ["a", "b"]), [1, 0], "With no merges, each symbol is a token. Return ids."),
    Case(
        ("abab", [("a", "b"), ("ab", "ab")], ["a", "b", "ab", "abab"]),
        [3],
        "A later merge builds on an earlier one.",
    ),
    Case(
        ("abc", [("b", "c"), ("a", "b")], ["a", "b", "c", "bc", "ab"]),
        [0, 3],
        "The earliest merge goes first, not the leftmost or the longest token: a, bc.",
    ),
    Case(
        ("abba", [("a", "b")], ["a", "b", "ab"]),
        [2, 1, 0],
        "Only a, b is joined. b, a is another pair.",
    ),
    hints=[
        "Start from list(word). Call merge_pair once for each merge, in order.",
        "vocab.index(token) is the id of a token.",
    ],
)
def encode_word(word: str, merges: list[Pair], vocab: list[str]) -> list[int]:
    """The ids of one word, which is written in symbols, such as "Ġlow"."""
    tokens = list(word)
    for pair in merges:
        tokens = merge_pair(tokens, pair)
    return [vocab.index(token) for token in tokens]


@exercise(
    Case(([1, 0, 1], ["a", "b"]), "bab", "Put nothing between the tokens."),
    Case(([0, 1], ["hej", "Ġdu"]), "hej du", "Ġ stands for a space."),
    Case(([0, 1], ["pÃ", "¥"]), "på", "The two bytes of å are in two tokens. Join them first."),
    Case(([0], ["pÃ", "¥"]), "p\ufffd", "A model can stop inside a letter. That must not crash."),
    hints=[
        "Join the tokens into one string. from_symbols turns that into bytes.",
        '.decode(errors="replace") turns bytes into text, and marks a broken letter.',
    ],
)
def decode_ids(ids: list[int], vocab: list[str]) -> str:
    """The text that the ids stand for. Half a letter becomes the replacement character."""
    symbols = "".join(vocab[id] for id in ids)
    return from_symbols(symbols).decode(errors="replace")

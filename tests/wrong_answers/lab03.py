from collections import Counter
from itertools import pairwise

from sv_utils.course.exercises.lab03 import best_pair, count_pairs, merge_pair, train_bpe
from sv_utils.tokenizer.alphabet import from_symbols


def new_pairs(counts, vocab):
    return [pair for pair in counts if "".join(pair) not in vocab]


def counts_only_once(words, vocab, vocab_size):
    counts = count_pairs(words)
    return sorted(counts, key=lambda pair: (-counts[pair], pair))[: vocab_size - len(vocab)]


def keeps_vocab_sorted(words, vocab, vocab_size):
    merges = []
    while len(vocab) < vocab_size and (pair := best_pair(count_pairs(words), vocab)):
        words = [(merge_pair(tokens, pair), count) for tokens, count in words]
        vocab, merges = sorted([*vocab, "".join(pair)]), [*merges, pair]
    return merges


def longest_token_first(word, merges, vocab):
    if not word:
        return []
    token = max((token for token in vocab if word.startswith(token)), key=len)
    return [vocab.index(token), *longest_token_first(word[len(token) :], merges, vocab)]


def merge_where(matches):
    def merge(tokens, pair):
        merged = []
        for token in tokens:
            if merged and matches((merged[-1], token), pair):
                merged[-1] += token
            else:
                merged.append(token)
        return merged

    return merge


def loses_counts(words, vocab, vocab_size):
    merges = []
    while len(vocab) < vocab_size and (pair := best_pair(count_pairs(words), vocab)):
        words = [(merge_pair(tokens, pair), 1) for tokens, _ in words]
        vocab, merges = [*vocab, "".join(pair)], [*merges, pair]
    return merges


def ties_ignore_counts(counts, vocab):
    new = new_pairs(counts, vocab)
    if len({counts[pair] for pair in new}) < len(new):
        return min(new, key=lambda pair: [*map(vocab.index, pair)])
    return max(new, key=counts.get, default=None)


WRONG = {
    "count_pairs": [
        lambda words: Counter(pair for tokens, _ in words for pair in pairwise(tokens)),
        lambda words: {pair: count for tokens, count in words for pair in pairwise(tokens)},
    ],
    "merge_pair": [
        merge_where(lambda found, pair: found in (pair, pair[::-1])),
        merge_where(lambda found, pair: found[0] == pair[0]),
        merge_where(lambda found, pair: found[1] == pair[1]),
        lambda tokens, pair: " ".join(tokens).replace(" ".join(pair), "".join(pair), 1).split(),
        lambda tokens, pair: " ".join(tokens).replace(" ".join(pair), "".join(pair)).split(),
        lambda tokens, pair: merge_pair(tokens[::-1], pair[::-1])[::-1],
    ],
    "best_pair": [
        ties_ignore_counts,
        lambda counts, vocab: max(new_pairs(counts, vocab), key=counts.get, default=None),
        lambda counts, vocab: min(
            new_pairs(counts, vocab), key=lambda p: (-counts[p], p), default=None
        ),
        lambda counts, vocab: min(
            counts, key=lambda p: (-counts[p], *map(vocab.index, p)), default=None
        ),
    ],
    "train_bpe": [
        loses_counts,
        counts_only_once,
        keeps_vocab_sorted,
        lambda words, vocab, vocab_size: train_bpe(words, vocab, len(vocab) + vocab_size),
    ],
    "encode_word": [longest_token_first, lambda word, merges, vocab: [*map(vocab.index, word)]],
    "decode_ids": [
        lambda ids, vocab: "".join(from_symbols(vocab[id]).decode(errors="replace") for id in ids),
        lambda ids, vocab: from_symbols("".join(vocab[id] for id in ids)).decode(),
    ],
}

"""What lab 09 tries its vectors on: familiar words, unseen words, and passages to classify."""

import random
from collections import Counter
from collections.abc import Iterable
from textwrap import wrap
from typing import NamedTuple

import regex

import sv_utils
from sv_utils.course.texts import LANGUAGES, Text, text_in

_FAMILIAR = {
    "sv": "Frankrike måndag tre klicka",
    "en": "France January three river",
    "fi": "Ranskan huomenna kolme euroa",
    "de": "Frankreich Montag drei Euro",
    "el": "Γαλλία αύριο τρεις ευρώ",
    "ja": "ファイル クリック サーバ 色",
    "hi": "रविवार तीन पुलिस क्लिक",
}
_WORD = regex.compile(r"[\p{L}\p{M}]+")
_PASSAGE_CHARACTERS = 60
_TO_TRAIN_ON, _TO_TEST_ON = 300, 150  # passages of each label


def familiar_words(text: Text) -> list[str]:
    """Four words to start from. In an own file, the commonest that are not short."""
    if text.code:
        return _FAMILIAR[text.code].split()
    counts = Counter(word for document in text.train for word in _WORD.findall(document))
    counts = counts or Counter(word for document in text.train for word in document.split())
    return sorted(counts, key=lambda word: (not 5 <= len(word) <= 20, -counts[word]))[:4]


def unseen_words(text: Text, most: int = 500) -> dict[str, str]:
    """Long held-out words that the training text lacks, each with the text on its two sides."""
    seen = set(_WORD.findall("\n".join(text.train).lower()))
    found = {
        match[0]: document[max(0, match.start() - 40) : match.start()]
        + document[match.end() : match.end() + 40]
        for document in text.held_out
        for match in _WORD.finditer(document)
        if 10 <= len(match[0]) <= 24 and match[0].lower() not in seen
    }
    words = [word for word, around in found.items() if around.strip()]
    return {word: found[word] for word in random.Random(0).sample(words, min(most, len(words)))}


class Passages(NamedTuple):
    """(label, passage) pairs, with equally many of each label."""

    labelled_by: str  # "source" or "language"
    labels: list[str]
    train: list[tuple[str, str]]
    test: list[tuple[str, str]]  # from held-out documents

    def __repr__(self) -> str:
        return (
            f"{len(self.train):,} passages to train on and {len(self.test):,} to test on, "
            f"labelled by {self.labelled_by}:\n{', '.join(self.labels)}"
        )


def labelled_passages(text: Text) -> Passages:
    """By source, if the text is a bundled language with several. Otherwise by language."""
    by_source = bool(text.code) and len(text.files) > 1
    parts = {}
    if by_source:
        for file in text.files:
            documents = set(sv_utils.read(file))
            parts[file.name.split(".")[0]] = (
                [document for document in text.train if document in documents],
                [document for document in text.held_out if document in documents],
            )
    else:
        parts = {each.name: (each.train, each.held_out) for each in map(text_in, LANGUAGES)}
    train = {label: _cut(part[0], _TO_TRAIN_ON, ()) for label, part in parts.items()}
    used = [passage for passages in train.values() for passage in passages]
    test = {label: _cut(part[1], _TO_TEST_ON, used) for label, part in parts.items()}
    kind = "source" if by_source else "language"
    return Passages(kind, list(parts), _balanced(train), _balanced(test))


def _cut(documents: list[str], count: int, taken: Iterable[str]) -> list[str]:
    """Passages of about one length, so that length gives no label away. At most four a document."""
    seen, passages = set(taken), []
    for document in random.Random(0).sample(documents, len(documents)):
        for passage in wrap(document[: 5 * _PASSAGE_CHARACTERS], _PASSAGE_CHARACTERS)[:4]:
            if len(passage) >= _PASSAGE_CHARACTERS * 2 // 3 and passage not in seen:
                seen.add(passage)
                passages.append(passage)
        if len(passages) >= count:
            break
    return passages[:count]


def _balanced(passages: dict[str, list[str]]) -> list[tuple[str, str]]:
    fewest = min(map(len, passages.values()))
    return [(label, own[number]) for number in range(fewest) for label, own in passages.items()]

"""Språkbanken's XML: `<sentence>` elements of `<w>` (old) or `<token>` (new) elements."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any
from xml.parsers import expat

from sv_utils.corpus.source import Records, Source, Tally
from sv_utils.corpus.text import gather
from sv_utils.errors import InputError

MAX_DEPTH = 200
_MAX_BYTES_WITHOUT_TOKEN = 32 * 2**20
_DOCUMENT_ENDS = {
    "line": ("sentence", "paragraph", "text"),
    "paragraph": ("paragraph", "text"),
    "file": ("text",),
}
_ESCAPES = {r"\s": " ", r"\n": "\n", r"\t": "\t", r"\r": "\r"}
_CLOSING = re.compile(r"[.,:;!?…)\]}]+")
_OPENING = re.compile(r"[(\[{]")
_QUOTES = frozenset('"”“„»«')

Token = tuple[str, str]  # its text, and the whitespace after it as the file writes it


def read_xml(source: Source, tally: Tally) -> Iterator[Records]:
    return gather(source, _Parser(source).documents())


def _is_spaced(tokens: list[Token], file_has_tails: bool) -> bool:
    """`Hej!` has no tail in any file. Two words in a row with none mean that tails are missing."""
    if any(tail for _, tail in tokens):
        return True
    words_touch = (a.isalpha() and b.isalpha() for (a, _), (b, _) in pairwise(tokens))
    return file_has_tails and not any(words_touch)


def join_with_tails(tokens: list[Token]) -> str:
    """The whitespace after the last token separates documents and belongs to neither."""
    text = (word + _unescape(tail) for word, tail in tokens[:-1])
    return "".join(text) + tokens[-1][0]


def _unescape(tail: str) -> str:
    return " " if tail == r"\s" else re.sub(r"\\[sntr]", lambda found: _ESCAPES[found[0]], tail)


def join_by_rule(tokens: list[Token]) -> str:
    """A space between tokens, but none before closing punctuation or after an opening bracket.

    Swedish opens and closes a quotation with the same mark, so quotation marks take turns.
    """
    pieces, attached, quoting = [], True, False
    for word, _ in tokens:
        closes = _CLOSING.fullmatch(word) or (word in _QUOTES and quoting)
        pieces.append(word if attached or closes else " " + word)
        quoting ^= word in _QUOTES
        attached = bool(_OPENING.fullmatch(word)) or (word in _QUOTES and quoting)
    return "".join(pieces)


class _Parser:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.document_ends = _DOCUMENT_ENDS[source.options.documents or "line"]
        self.finished: list[list[Token]] = []
        self.tokens: list[Token] = []
        self.pieces: list[str] = []
        self.tail = ""
        self.has_tails = False
        self.depth = self.sentences_seen = self.tokens_seen = self.size = 0
        # The file may declare its encoding, unless we were told one and have made UTF-8 of it.
        self.expat = expat.ParserCreate(None if source.options.is_utf8 else "utf-8")
        self.expat.buffer_text = True
        self.expat.StartElementHandler = self.start
        self.expat.EndElementHandler = self.end
        self.expat.EntityDeclHandler = self.expat.SkippedEntityHandler = self.refuse_entity

    def documents(self) -> Iterator[tuple[int, bytes]]:
        number = barren = 0
        for chunk in self.chunks():
            seen = self.tokens_seen
            self.feed(chunk)
            barren = barren + len(chunk) if self.tokens_seen == seen else 0
            if barren > _MAX_BYTES_WITHOUT_TOKEN or not (chunk or self.tokens_seen):
                raise InputError(
                    f"{self.source.path} is XML, but not Språkbanken's: it has no <token> or <w> "
                    "elements. Extract its text into a .txt or .jsonl file."
                )
            self.source.check_size(number + len(self.finished) + 1, self.size)
            for tokens in self.finished:
                number += 1
                join = join_with_tails if _is_spaced(tokens, self.has_tails) else join_by_rule
                yield number, join(tokens).encode()
            self.finished.clear()

    def chunks(self) -> Iterator[bytes]:
        for count, chunk in enumerate(self.source.chunks()):
            yield chunk if count else chunk.lstrip() or chunk
        yield b""

    def feed(self, chunk: bytes) -> None:
        try:
            self.expat.Parse(chunk, not chunk)
        except expat.ExpatError as error:
            raise InputError(
                f"{self.source.path}, line {error.lineno}: broken XML "
                f"({expat.ErrorString(error.code)}). Fetch it again, or if it is not UTF-8, "
                "name its encoding with --encoding."
            ) from None
        except InputError:
            raise
        except (ValueError, LookupError) as error:
            raise self.error(f"{error}. Name the encoding with --encoding.") from None

    def start(self, name: str, attributes: dict[str, str]) -> None:
        self.depth += 1
        self.sentences_seen += name == "sentence"
        if name == "token" or name == "w":
            if not self.sentences_seen:
                raise self.error(f"<{name}> is in no <sentence>, so this is not Språkbanken's XML.")
            self.pieces = []
            self.expat.CharacterDataHandler = self.pieces.append
            self.tail = attributes.get("_tail", "")
            self.has_tails |= bool(self.tail)
        if self.depth > MAX_DEPTH:
            raise self.error(f"elements are nested more than {MAX_DEPTH} deep, which is the limit.")

    def end(self, name: str) -> None:
        self.depth -= 1
        if name == "token" or name == "w":
            self.expat.CharacterDataHandler = None
            word = "".join(self.pieces).strip(" \t\r\n")
            self.tokens.append((word, self.tail))
            self.tokens_seen += 1
            self.size += len(word) + 1
        if self.tokens and (name in self.document_ends or not self.depth):
            self.finished.append(self.tokens)
            self.tokens, self.size = [], 0

    def refuse_entity(self, *_: Any) -> None:
        raise self.error(
            "it defines or uses entities of its own, which are not read. Write them out."
        )

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.source.path}, line {self.expat.CurrentLineNumber}: {cause}")

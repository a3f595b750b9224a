"""Lab 02: prepare a corpus."""

import unicodedata

from sv_utils.course.checking import Case, exercise


@exercise(
    Case(("pÃ¥ sjÃ¶n",), "på sjön", "Ã and ¥ are the two bytes of å, each read as a letter."),
    Case(("5 â‚¬",), "5 €", "€ has three bytes. ‚ is in cp1252, but not in latin-1."),
    Case(("på sjön",), "på sjön", "This text is fine. Its cp1252 bytes are not valid UTF-8."),
    Case(("日本",), "日本", "This is fine too. It cannot even be written in cp1252."),
    hints=[
        'Walk the mistake backwards: text.encode("cp1252") gives the bytes of the file again.',
        "Decode those bytes as UTF-8. Put both steps in try, and catch UnicodeError.",
    ],
)
def ungarble(text: str) -> str:
    """Repair UTF-8 text that was read as cp1252. Return any other text as it is."""
    try:
        return text.encode("cp1252").decode("utf-8")
    except UnicodeError:
        return text


@exercise(
    Case((["b", "a", "b", "c"],), ["b", "a", "c"], "Keep the first copy, and keep the order."),
    Case((["på", "pa\u030a"],), ["på"], "These look the same. After NFC they are the same."),
    Case((["o\u0308l", "Öl"],), ["öl", "Öl"], "Return NFC. A capital letter is a real difference."),
    Case(([],), [], "No documents in, and none out."),
    hints=[
        'unicodedata.normalize("NFC", document) composes one document.',
        "A set forgets the order. A dict remembers it: try list(dict.fromkeys(...)).",
    ],
)
def without_copies(documents: list[str]) -> list[str]:
    """The documents in NFC and in their order, each only once."""
    composed = [unicodedata.normalize("NFC", document) for document in documents]
    return list(dict.fromkeys(composed))


@exercise(
    Case(("abcd", "abce", 2), 0.5, "They share ab and bc. With cd and ce there are four in all."),
    Case(("abc", "abc", 3), 1.0, "A text of three characters has one piece of three."),
    Case(("aaaa", "aab", 2), 0.5, "A piece counts once, however often it occurs."),
    Case(("日本語", "中国語", 2), 0.0, "No pair is shared. Pieces need no spaces."),
    Case(("ab", "abcde", 2), 0.25, "Divide by the pieces of both texts together."),
    hints=[
        "{a[i : i + size] for i in range(len(a) - size + 1)} is the set of pieces of a.",
        "For two sets, x & y holds what is in both, and x | y what is in either.",
    ],
)
def shingle_similarity(a: str, b: str, size: int) -> float:
    """Of all different pieces of `size` characters in a or b, the share that both have."""
    in_a = {a[i : i + size] for i in range(len(a) - size + 1)}
    in_b = {b[i : i + size] for i in range(len(b) - size + 1)}
    return len(in_a & in_b) / len(in_a | in_b)

"""Lab 07: preprocess to mmap."""

import re

from sv_utils.course.checking import Case, exercise
from sv_utils.course.email_pattern import EMAIL


@exercise(
    Case(
        ([3, 1, 2], 2),
        [0, 6, 8],
        "The first starts at 0. The others start where the one before ends.",
    ),
    Case(
        ([3, 1, 2], 4),
        [0, 12, 16],
        "Starts are counted in bytes, so they double when an id takes four.",
    ),
    Case(([5], 2), [0], "There is one start for each sequence, and none for the end of the file."),
    Case(
        ([400_000_000] * 3, 4), [0, 1_600_000_000, 3_200_000_000], "Past 2 GB, 32 bits are too few."
    ),
    hints=[
        "Keep a running position that begins at 0.",
        "For each length: first save the position, then add length * bytes_per_id to it.",
    ],
)
def start_bytes(lengths: list[int], bytes_per_id: int) -> list[int]:
    """Where in the .bin each sequence starts, in bytes. The lengths are in tokens."""
    starts, position = [], 0
    for length in lengths:
        starts.append(position)
        position += length * bytes_per_id
    return starts


@exercise(
    Case(("Skriv till info@example.org nu",), "Skriv till <email> nu", "The address is replaced."),
    Case(("a@example.org eller b.c@example.com",), "<email> eller <email>", "Replace every one."),
    Case(
        ("Inga adresser.",), "Inga adresser.", "A document with no address must come back as it is."
    ),
    Case(
        ("2 st  @ 5 kr\nTack",),
        "2 st  @ 5 kr\nTack",
        "A lone @ is no address. Keep all whitespace.",
    ),
    Case(("(info@example.org), tack.",), "(<email>), tack.", "Punctuation around it must stay."),
    Case(
        ("連絡はa@example.orgまで",), "連絡は<email>まで", "Keep the text that touches an address."
    ),
    Case(("Till åsa.öberg@växjö.se.",), "Till <email>.", "An address can have any letters."),
    Case(
        ("पता: सीता@डाटामेल.भारत है",),
        "पता: <email> है",
        r"Vowel marks are part of the address, and \w leaves them out. EMAIL has them.",
    ),
    hints=[
        "re.sub(pattern, replacement, document) replaces every match. The lab has imported re.",
        "The lab's EMAIL is a pattern for an address.",
    ],
)
def hide_emails(document: str) -> str:
    """Replace each e-mail address by <email>. Change nothing else."""
    return re.sub(EMAIL, "<email>", document)


@exercise(
    Case((50_257, 1), 50_304, "Round up to a multiple of 128."),
    Case((32_000, 1), 32_000, "32,000 is 250 times 128 already, so nothing is added."),
    Case((32_001, 1), 32_128, "Always round up, never to the nearest."),
    Case((32_000, 4), 32_256, "Split 4 ways, the multiple is 512."),
    hints=[
        "The multiple is 128 * parallel_size.",
        "(size + multiple - 1) // multiple is the number of multiples that you need.",
    ],
)
def padded_size(vocab_size: int, parallel_size: int) -> int:
    """The smallest multiple of 128 * parallel_size that is at least vocab_size."""
    multiple = 128 * parallel_size
    return (vocab_size + multiple - 1) // multiple * multiple

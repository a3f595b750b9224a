"""Which characters are letters, marks or spaces, by the Unicode tables of `tokenizers`."""

import json
from functools import cache
from pathlib import Path

import numpy as np

from sv_utils.kernels import Array

CODE_POINTS = 0x110000
# For each class, the code points at which membership changes. tests/unicode_classes.py writes it.
EDGES = json.loads(Path(__file__).with_name("unicode_classes.json").read_bytes())


@cache
def members(name: str) -> Array:
    """For each code point, whether it is in the class."""
    lengths = np.diff([0, *EDGES[name], CODE_POINTS])
    return np.repeat(np.arange(len(lengths)) % 2 == 1, lengths)

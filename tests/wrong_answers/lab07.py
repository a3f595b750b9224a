import re
from itertools import accumulate

import numpy as np

WRONG = {
    "start_bytes": [
        lambda lengths, size: [0, *accumulate(lengths)][:-1],
        lambda lengths, size: [size * end for end in accumulate(lengths)],
        lambda lengths, size: np.cumsum([0, *lengths[:-1]], dtype=np.int32) * np.int32(size),
    ],
    "hide_emails": [
        lambda text: re.sub(r"(?a)[\w.+-]+@[\w-]+(\.[\w-]+)+", "<email>", text),
        lambda text: re.sub(r"[\w.+-]+@[\w-]+(\.[\w-]+)+", "<email>", text),
        lambda text: " ".join("<email>" if "@" in word else word for word in text.split()),
        lambda text: re.sub(r"\S+@\S+", "<email>", text),
    ],
    "padded_size": [
        lambda size, gpus: (size // (128 * gpus) + 1) * 128 * gpus,
        lambda size, gpus: round(size / (128 * gpus)) * 128 * gpus,
    ],
}

"""Many texts in one buffer: the form in which text reaches the Numba kernels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

PADDING = b"\n" * 64  # kernels read 64 bytes at a time, and so a little past the last text


@dataclass(frozen=True)
class Spans:
    """Text `i` is `data[starts[i]:ends[i]]`, in UTF-8. The buffer ends with `PADDING`."""

    data: bytes
    starts: Array  # int32
    ends: Array  # int32

    @classmethod
    def of(cls, texts: Sequence[bytes]) -> Spans:
        lengths = np.fromiter(map(len, texts), np.int32, len(texts))
        ends = np.cumsum(lengths + 1, dtype=np.int32) - 1
        return cls(b"\n".join([*texts, PADDING]), ends - lengths, ends)

    @classmethod
    def of_strings(cls, texts: Sequence[str]) -> Spans:
        return cls.of([text.encode() for text in texts])

    @property
    def lengths(self) -> Array:
        return self.ends - self.starts

    @property
    def size(self) -> int:
        """The bytes of all the texts."""
        return int(np.add.reduce(self.lengths))

    @property
    def arrays(self) -> tuple[bytes, Array, Array]:
        """What a kernel takes."""
        return self.data, self.starts, self.ends

    def replacing(self, which: Array, others: Spans) -> Spans:
        """With `others` in place of the texts that have these numbers."""
        order = np.arange(len(self))
        order[which] = len(self) + np.arange(len(others))
        return (self + others)[order]

    def string(self, number: int) -> str:
        return self.data[self.starts[number] : self.ends[number]].decode()

    def strings(self) -> list[str]:
        return [text.decode() for text in self]

    def __len__(self) -> int:
        return len(self.starts)

    def __iter__(self) -> Iterator[bytes]:
        return map(
            self.data.__getitem__,
            map(slice, self.starts.tolist(), self.ends.tolist(), strict=True),
        )

    def __getitem__(self, which: slice | Array) -> Spans:
        return Spans(self.data, self.starts[which], self.ends[which])

    def __add__(self, other: Spans) -> Spans:
        if not len(other):
            return self
        data = self.data if other.data is self.data else self.data + other.data
        shift = len(data) - len(other.data)
        starts = np.append(self.starts, other.starts + shift)
        return Spans(data, starts, np.append(self.ends, other.ends + shift))


# The parts of some texts, and their *bounds*: text `i` has the parts `bounds[i]:bounds[i + 1]`.
Cut = tuple[Spans, Array]


def with_room(array: Array, used: int, needed: int) -> Array:
    """The array, or a larger one that begins with its first `used` items."""
    if needed <= len(array):
        return array
    larger = np.empty(max(2 * len(array), needed), array.dtype)
    larger[:used] = array[:used]
    return larger

"""The bytes of a .bin/.idx pair, and a writer for them. docs/formats.md has the table."""

import shutil
import struct
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

import numpy as np

from sv_utils.kernels import Array

MAGIC, VERSION = b"MMIDIDX\0\0", 1
HEADER = struct.Struct("<9sQBQQ")  # magic, version, dtype code, sequences, documents + 1
DTYPES: dict[int, np.dtype[Any]] = {
    code: np.dtype(name)
    for code, name in enumerate(["u1", "i1", "<i2", "<i4", "<i8", "<f8", "<f4", "<u2"], 1)
}
_PIECE = 2**20


def dtype_for(vocab_size: int) -> np.dtype[Any]:
    """Megatron's rule. Its limit is a little below the 65,536 that would fit."""
    return np.dtype("<u2" if vocab_size < 65_500 else "<i4")


def pointers(lengths: Array, itemsize: int, first: int = 0) -> Array:
    """Where in the .bin each sequence starts, in bytes. 32 bits would overflow at 2 GB."""
    sizes = lengths.astype("<i8") * itemsize
    return first + np.cumsum(sizes) - sizes


class Writer:
    """Appends documents. The three arrays of the index wait on disk, so memory stays flat."""

    def __init__(self, dtype: np.dtype[Any], data: IO[bytes], arrays: list[IO[bytes]]) -> None:
        self.dtype, self._data, self._arrays = dtype, data, arrays
        self.tokens = self.sequences = self.documents = 0

    def add(self, ids: Array, lengths: Array, document_ends: Array) -> None:
        """Sequences of these lengths. Each document ends before the sequence that it names."""
        starts = pointers(lengths, self.dtype.itemsize, self.tokens * self.dtype.itemsize)
        ends = document_ends.astype("<i8") + self.sequences
        self._data.write(ids.astype(self.dtype, copy=False).data)
        for file, array in zip(self._arrays, (lengths.astype("<i4"), starts, ends), strict=True):
            file.write(array.data)
        self.tokens += len(ids)
        self.sequences += len(lengths)
        self.documents += len(document_ends)

    def append(self, prefix: Path) -> None:
        """Add a whole dataset of the same dtype, a piece at a time."""
        before = self.tokens * self.dtype.itemsize
        with open(f"{prefix}.bin", "rb") as data, open(f"{prefix}.idx", "rb") as index:
            shutil.copyfileobj(data, self._data, _PIECE)
            *_, sequences, boundaries = HEADER.unpack(index.read(HEADER.size))
            _copy_shifted(index, self._arrays[0], "<i4", sequences, 0)
            _copy_shifted(index, self._arrays[1], "<i8", sequences, before)
            index.read(8)  # its first document begins where our last one ends
            _copy_shifted(index, self._arrays[2], "<i8", boundaries - 1, self.sequences)
            self.tokens += data.tell() // self.dtype.itemsize
        self.sequences += sequences
        self.documents += boundaries - 1


def _copy_shifted(source: IO[bytes], target: IO[bytes], dtype: str, count: int, shift: int) -> None:
    for done in range(0, count, _PIECE):
        piece = source.read(min(_PIECE, count - done) * np.dtype(dtype).itemsize)
        target.write((np.frombuffer(piece, dtype) + shift).data)


@contextmanager
def writing(prefix: Path, dtype: np.dtype[Any]) -> Iterator[Writer]:
    """Write `prefix`.bin and .idx. Use it inside `indexed.staged_datasets`."""
    with ExitStack() as stack:
        data = stack.enter_context(open(f"{prefix}.bin", "wb"))
        arrays: list[IO[bytes]] = [
            stack.enter_context(TemporaryFile(dir=prefix.parent)) for _ in range(3)
        ]
        arrays[2].write(bytes(8))  # the first document begins at sequence 0
        writer = Writer(dtype, data, arrays)
        yield writer
        code = next(code for code in DTYPES if DTYPES[code] == dtype)
        with open(f"{prefix}.idx", "wb") as index:
            index.write(HEADER.pack(MAGIC, VERSION, code, writer.sequences, writer.documents + 1))
            for array in arrays:
                array.seek(0)
                shutil.copyfileobj(array, index)

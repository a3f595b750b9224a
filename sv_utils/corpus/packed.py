"""Unpack a file, all of it or with an error.

A bz2 or xz file may hold several streams. Python's own readers take a later stream that begins
badly, or xz's padding, for the end of the file, and say nothing.
"""

import bz2
import io
import lzma
from collections.abc import Iterator
from typing import IO, Any

from xopen import xopen

_BZ2, _XZ = b"BZh", b"\xfd7zXZ\0"
_PIECE = 2**16


def unpack(raw: io.BufferedReader) -> IO[bytes]:
    """`raw` itself, if it is not packed. A name can lie, as browsers unpack .gz: the bytes tell."""
    magic = raw.peek(len(_XZ))
    if magic.startswith((_BZ2, _XZ)):
        return io.BufferedReader(_Stream(_pieces(raw, is_xz=magic.startswith(_XZ))))
    return xopen(raw, "rb", threads=0)


def _pieces(raw: IO[bytes], is_xz: bool) -> Iterator[bytes]:
    data = raw.read(_PIECE)
    while data:
        stream = lzma.LZMADecompressor(lzma.FORMAT_XZ) if is_xz else bz2.BZ2Decompressor()
        while not stream.eof:
            if stream.needs_input and not (data := data or raw.read(_PIECE)):
                raise EOFError("it ends in the middle of a stream")
            yield stream.decompress(data, _PIECE)
            data = b""
        data = stream.unused_data or raw.read(_PIECE)
        while is_xz and data.startswith(b"\0"):
            data = data.lstrip(b"\0") or raw.read(_PIECE)


class _Stream(io.RawIOBase):
    def __init__(self, pieces: Iterator[bytes]) -> None:
        self.pieces, self.rest = filter(None, pieces), b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        piece = self.rest or next(self.pieces, b"")
        size = min(len(buffer), len(piece))
        buffer[:size], self.rest = piece[:size], piece[size:]
        return size

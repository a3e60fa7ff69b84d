"""What Pillow skips or refuses in a PNG file."""

import io
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import IO

_SIGNATURE = 8
_LONGEST_TEXT = 2**20


@dataclass(frozen=True)
class Chunk:
    kind: bytes
    start: int
    end: int
    head: bytes
    """The first bytes of its contents."""


def chunks(file: IO[bytes]) -> Iterator[Chunk]:
    start = _SIGNATURE
    while file.seek(start) and len(head := file.read(18)) == 18 and head[4:8].isalpha():
        length, kind = struct.unpack_from(">I4s", head)
        if kind == b"IEND":
            return
        yield Chunk(kind, start, start := start + length + 12, head[8:])


def without_long_texts(file: IO[bytes]) -> IO[bytes]:
    """Pillow refuses a picture for a text over 1 MB, such as Photoshop's history in XMP."""
    long = [chunk for chunk in chunks(file) if _is_long_text(file, chunk)]
    if not long:
        return file
    file.seek(0)
    data = bytearray(file.read())
    for chunk in reversed(long):
        del data[chunk.start : chunk.end]
    return io.BytesIO(data)


def _is_long_text(file: IO[bytes], chunk: Chunk) -> bool:
    if chunk.kind not in (b"tEXt", b"zTXt", b"iTXt"):
        return False
    if chunk.end - chunk.start >= _LONGEST_TEXT:
        return True
    file.seek(chunk.start + 8)
    text = file.read(chunk.end - chunk.start - 12).partition(b"\0")[2]
    packed = text[2:].split(b"\0", 2)[-1] if chunk.kind == b"iTXt" else text[1:]
    with suppress(zlib.error):
        return len(zlib.decompressobj().decompress(packed, _LONGEST_TEXT)) == _LONGEST_TEXT
    return False

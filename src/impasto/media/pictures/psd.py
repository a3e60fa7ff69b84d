"""The flattened picture in a Photoshop file. Pillow refuses 16 bits, garbles a file that has
saved selections, and takes one of those for transparency."""

import struct
from dataclasses import dataclass
from typing import IO

import imagecodecs
import numpy as np
from PIL import Image

from impasto.size import Size

_MODES = {1: "L", 3: "RGB", 4: "CMYK", 8: "L"}
_RESOLUTION, _PROFILE = 1005, 1039


@dataclass(frozen=True)
class Document:
    channels: int
    size: Size
    bits: int
    mode: str | None
    """None for palettes, Lab and the like, which are left to Pillow."""
    large: bool
    """A PSB file, whose lengths have twice the bytes."""


def read_document(head: bytes) -> Document:
    version, channels, height, width, bits, mode = struct.unpack_from(">H6xHIIHH", head, 4)
    return Document(channels, (height, width), bits, _MODES.get(mode), version == 2)


def decode_document(file: IO[bytes], document: Document) -> Image.Image:
    assert document.mode
    file.seek(26)
    _, resources, layers = (_section(file, n) for n in (4, 4, 4 << document.large))
    bands = Image.getmodebands(document.mode)
    # A negative number of layers, or a block in a deep file, marks the next channel as alpha.
    marked = layers[4 << document.large :][:1] >= b"\x80" or b"8BIMMt16" in layers
    planes = _planes(file, document, bands + (marked and document.channels > bands))
    colours, alpha = planes[:bands], planes[bands:]
    # Photoshop flattens on white. Some programs do not, which shows in colours too dark for that.
    if alpha and all((plane.astype(np.int16) + alpha[0]).min() >= 250 for plane in colours):
        cover = np.maximum(alpha[0], 1) / np.float32(255)
        colours = [(255 - (255 - c) / cover).clip(0, 255).round().astype(np.uint8) for c in colours]
    if document.mode == "CMYK":
        colours = [255 - plane for plane in colours]
    image = Image.merge(document.mode, [*map(Image.fromarray, colours)])
    found = _resources(resources)
    if alpha and document.mode == "CMYK":  # Pillow has no CMYK with alpha.
        image, found[_PROFILE] = image.convert("RGB"), b""
    if alpha:
        image.putalpha(Image.fromarray(alpha[0]))
    image.info["icc_profile"] = found.get(_PROFILE)
    if _RESOLUTION in found:
        image.info["dpi"] = [dots / 65536 for dots in struct.unpack(">I4xI4x", found[_RESOLUTION])]
    return image


def _section(file: IO[bytes], length_bytes: int) -> bytes:
    start, length = file.tell() + length_bytes, int.from_bytes(file.read(length_bytes))
    if start + length > file.seek(0, 2):
        raise EOFError("the file ends early")
    file.seek(start)
    return file.read(length)


def _resources(data: bytes) -> dict[int, bytes]:
    found, start = {}, 0
    while start + 12 <= len(data):
        number, name_length = struct.unpack_from(">HB", data, start + 4)
        start += 12 + name_length // 2 * 2
        length = int.from_bytes(data[start - 4 : start])
        found[number] = data[start : start + length]
        start += length + length % 2
    return found


def _planes(file: IO[bytes], document: Document, count: int) -> list[np.ndarray]:
    """The first channels, in 8 bits."""
    (height, width), depth = document.size, document.bits // 8
    lengths = [height * width * depth] * count
    if packed := int.from_bytes(file.read(2)):
        kind = np.dtype(">u4" if document.large else ">u2")
        rows = np.frombuffer(file.read(document.channels * height * kind.itemsize), kind)
        lengths = rows.reshape(document.channels, height).sum(1)[:count].tolist()
    planes = []
    for length in lengths:
        if len(data := file.read(length)) < length:
            raise EOFError("the file ends early")
        levels = imagecodecs.packbits_decode(data, out=height * width * depth) if packed else data
        planes.append(np.frombuffer(levels, np.uint8).reshape(height, width, depth)[..., 0])
    return planes

"""JPEG XL. imagecodecs gives only the pixels, so their size and colours are read here, from the
fields of ISO/IEC 18181-1."""

from dataclasses import dataclass

import imagecodecs
import numpy as np
from PIL import Image

from impasto.media.pictures.boxes import boxes
from impasto.media.pictures.hdr import BT2020, DCI_P3, DISPLAY_P3, HLG, PQ
from impasto.size import Size

_RATIOS = [(1, 1), (12, 10), (4, 3), (3, 2), (16, 9), (5, 4), (2, 1)]
_ALPHA, _SPOT, _BLACK, _MOSAIC = 0, 2, 4, 5
_GREY, _CUSTOM, _LINEAR, _CINEMA = 1, 2, 8, 17
_D65 = [0.3127, 0.329]
_PRIMARIES = {
    1: [0.64, 0.33, 0.3, 0.6, 0.15, 0.06],
    BT2020: [0.708, 0.292, 0.17, 0.797, 0.131, 0.046],
    DCI_P3: [0.68, 0.32, 0.265, 0.69, 0.15, 0.06],
}


@dataclass
class Description:
    size: Size
    bits: int = 8
    animated: bool = False
    alpha: bool = False
    premultiplied: bool = False
    ink: bool = False
    codes: tuple[int, int] | None = None
    profile: bytes | None = None
    profile_lost: bool = False


class _Bits:
    def __init__(self, data: bytes) -> None:
        self._rest = int.from_bytes(data, "little")

    def take(self, count: int = 1) -> int:
        value, self._rest = self._rest & (1 << count) - 1, self._rest >> count
        return value

    def either(self, *ranges: tuple[int, int]) -> int:
        """Two bits choose one of four ranges, each an offset and a number of bits."""
        offset, count = ranges[self.take(2)]
        return offset + self.take(count)

    def choice(self) -> int:
        return self.either((0, 0), (1, 0), (2, 4), (18, 6))

    def size(self) -> Size:
        small, ranges = self.take(), ((1, 9), (1, 13), (1, 18), (1, 30))
        height = 8 * self.take(5) + 8 if small else self.either(*ranges)
        if ratio := self.take(3):
            return height, height * _RATIOS[ratio - 1][0] // _RATIOS[ratio - 1][1]
        return height, 8 * self.take(5) + 8 if small else self.either(*ranges)

    def depth(self) -> int:
        if not self.take():
            return self.either((8, 0), (10, 0), (12, 0), (1, 6))
        return (self.either((32, 0), (16, 0), (24, 0), (1, 6)), self.take(4))[0]

    def coordinates(self, count: int) -> list[float]:
        ranges = (0, 19), (1 << 19, 19), (1 << 20, 20), (1 << 21, 21)
        return [(n // 2 ^ -(n % 2)) / 1e6 for n in (self.either(*ranges) for _ in range(count))]


def recompressed_jpeg(data: bytes) -> bytes | None:
    """The JPEG file that this one was made from, with its profile and EXIF."""
    if data.startswith(b"\0") and any(kind == b"jbrd" for kind, _ in boxes(data)):
        return bytes(imagecodecs.jpegxl_decode_jpeg(data, numthreads=1))
    return None


def describe(data: bytes) -> Description:
    if data.startswith(b"\0"):
        skip = {b"jxlc": 0, b"jxlp": 4}
        data = b"".join(body[skip[kind] :][:4096] for kind, body in boxes(data) if kind in skip)
    bits = _Bits(data[2:4096])
    found = Description(bits.size())
    if bits.take():  # All else is as by default.
        return found
    found.animated = bool(bits.take()) and _is_animated(bits)
    found.bits = bits.depth()
    bits.take()
    for index in range(bits.either((0, 0), (1, 0), (2, 4), (1, 12))):
        kind, premultiplied = _extra_channel(bits)
        found.ink |= kind == _BLACK
        if index == 0:
            found.alpha, found.premultiplied = kind == _ALPHA, premultiplied
    lossy = bits.take()
    if not bits.take():
        _read_colours(bits, found, bool(lossy))
    return found


def decode(data: bytes, found: Description) -> Image.Image:
    """The first frame, upright."""
    pixels = imagecodecs.jpegxl_decode(data, index=0, numthreads=1)
    pixels = pixels.reshape(*pixels.shape[:2], -1)
    values = np.nan_to_num(pixels.astype(np.float32), copy=False)
    values /= 1 if pixels.dtype.kind == "f" else 2**found.bits - 1
    bands = 3 if values.shape[2] >= 3 else 1
    colour, alpha = values[..., :bands], values[..., bands : bands + found.alpha]
    if found.premultiplied:
        colour /= np.maximum(alpha, 1e-6)
    if found.profile:  # Before the cut to 8 bits, which would band a linear picture.
        deep = (colour.clip(0, 1) * 65535).round().astype(np.uint16).repeat(3 // bands, 2)
        srgb = imagecodecs.cms_profile("srgb")
        colour = imagecodecs.cms_transform(deep, found.profile, srgb, colorspace="rgb") / 65535
    levels = (np.dstack([colour, alpha]).clip(0, 1) * 255).round().astype(np.uint8)
    return Image.fromarray(levels[..., 0] if levels.shape[2] == 1 else levels)


def _is_animated(bits: _Bits) -> bool:
    """Passes over the orientation, the size to show and the preview's size, too."""
    bits.take(3)
    if bits.take():
        bits.size()
    if bits.take():
        ranges = (
            ((16, 0), (32, 0), (1, 5), (33, 9))
            if bits.take()
            else ((1, 6), (65, 8), (321, 10), (1345, 12))
        )
        bits.either(*ranges)
        if not bits.take(3):
            bits.either(*ranges)
    if not bits.take():
        return False
    bits.either((100, 0), (1001, 0), (1, 10), (1, 30))
    bits.either((1, 0), (1001, 0), (1, 8), (1, 10))
    bits.either((0, 0), (0, 3), (0, 16), (0, 32))
    bits.take()
    return True


def _extra_channel(bits: _Bits) -> tuple[int, bool]:
    """Its kind, and whether the colours are multiplied by it."""
    if bits.take():
        return _ALPHA, False
    kind = bits.choice()
    bits.depth()
    bits.either((0, 0), (3, 0), (4, 0), (1, 3))
    bits.take(8 * bits.either((0, 0), (0, 4), (16, 5), (48, 10)) + 64 * (kind == _SPOT))
    if kind == _MOSAIC:
        bits.either((1, 0), (0, 2), (3, 4), (19, 8))
    return kind, kind == _ALPHA and bool(bits.take())


def _read_colours(bits: _Bits, found: Description, lossy: bool) -> None:
    has_profile, space = bits.take(), bits.choice()
    if has_profile:
        # libjxl turns a lossy picture with a profile into linear sRGB, and leaves a lossless one.
        found.profile = _profile(_D65, _PRIMARIES[1], 1.0) if lossy else None
        found.profile_lost = not lossy
        return
    white = bits.coordinates(2) if bits.choice() == _CUSTOM else _D65
    named = 1 if space == _GREY else bits.choice()
    primaries = bits.coordinates(6) if named == _CUSTOM else _PRIMARIES[named]
    gamma = 1e7 / bits.take(24) if bits.take() else None
    transfer = 0 if gamma else bits.choice()
    gamma = gamma or {_LINEAR: 1.0, _CINEMA: 2.6}.get(transfer)
    if transfer in (PQ, HLG) or not (gamma or named == _CUSTOM):
        found.codes = transfer, DISPLAY_P3 if named == DCI_P3 else named
    else:
        found.profile = _profile(white, primaries, gamma or 2.2)


def _profile(white: list[float], primaries: list[float], gamma: float) -> bytes:
    return imagecodecs.cms_profile("rgb", whitepoint=white, primaries=primaries, gamma=gamma)

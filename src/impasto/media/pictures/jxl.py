"""JPEG XL, as imagecodecs describes and decodes it."""

from contextlib import suppress
from typing import Any

import imagecodecs
from imagecodecs import JPEGXL
from PIL import Image

from impasto.media.pictures.boxes import boxes
from impasto.media.pictures.deep import from_samples
from impasto.media.pictures.hdr import DCI_P3, DISPLAY_P3, HLG, PQ
from impasto.media.pictures.header import FIRST_FRAME, Header, UnsupportedError

_SRGB: dict[str, Any] = {"transfer": 13, "primaries": 1, "whitepoint": 1}


def recompressed_jpeg(data: bytes) -> bytes | None:
    """The JPEG that it was made from, unless a box that held its metadata has changed since."""
    if data.startswith(b"\0") and any(kind == b"jbrd" for kind, _ in boxes(data)):
        with suppress(imagecodecs.JpegxlError):
            return bytes(imagecodecs.jpegxl_decode_jpeg(data))
    return None


def read_header(data: bytes) -> Header:
    found = imagecodecs.jpegxl_info(data)
    extras, animated = found["extrachannels"], found["frames"] > 1
    height, width, *depth = found["shape"][animated:]
    if JPEGXL.CHANNEL.BLACK in extras:
        raise UnsupportedError("it is JPEG XL in CMYK; save it as TIFF")
    primaries = DISPLAY_P3 if found["primaries"] == DCI_P3 else found["primaries"]
    codes = (found["transfer"], primaries) if found["transfer"] in (PQ, HLG) else None
    # libjxl converts a lossy picture itself, and leaves a lossless one in its own colours.
    wanted = _SRGB if found["xyb"] and not codes else {}
    profile = None if codes or wanted or _SRGB.items() <= found.items() else found["iccprofile"]
    mode = "RGB" if depth == [3 + len(extras)] else "L"
    alphas = [len(mode) + n for n, kind in enumerate(extras) if kind == JPEGXL.CHANNEL.ALPHA]

    def decode() -> Image.Image:
        samples = imagecodecs.jpegxl_decode(data, index=0, **wanted)
        channels, bits = [*range(len(mode)), *alphas[:1]], found["bitspersample"]
        multiplied = extras[:1] == (JPEGXL.CHANNEL.ALPHA,) and _is_premultiplied(data)
        return from_samples(samples, mode, channels, bits, profile, premultiplied=multiplied)

    return Header((height, width), decode, codes, FIRST_FRAME if animated else None)


def _is_premultiplied(data: bytes) -> bool:
    """The one flag of ISO/IEC 18181-1 that imagecodecs does not tell, for a plain still."""
    if data.startswith(b"\0"):
        skip = {b"jxlc": 0, b"jxlp": 4}
        data = b"".join(body[skip[kind] :][:2048] for kind, body in boxes(data) if kind in skip)
    rest = int.from_bytes(data[2:2048], "little")

    def take(*counts: int) -> int:
        """A field of that many bits. Of four counts, two bits choose one."""
        nonlocal rest
        count = counts[take(2) if counts[1:] else 0]
        rest, value = divmod(rest, 1 << count)
        return value

    def skip_depth() -> int:
        return take(0, 0, 0, 6) + take(4) if take(1) else take(0, 0, 0, 6)

    side = (5,) if take(1) else (9, 13, 18, 30)
    _height, _width = take(*side), take(3) or take(*side)
    # After the orientation come the flags for a size to show, a preview and an animation.
    if take(1) or (take(1) and take(6) >> 3):
        return False
    _depth, _narrow, _extras = skip_depth(), take(1), take(0, 0, 4, 12)
    if take(1):  # The alpha is as by default.
        return False
    _kind, _depth, _shift = take(2), skip_depth(), take(0, 0, 0, 3)
    named = take(2)
    take(8 * ((0, 0, 16, 48)[named] + take((0, 4, 5, 10)[named])))
    return bool(take(1))

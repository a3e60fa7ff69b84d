"""Choosing a decoder by a file's first bytes, and saying why when none will do."""

import io
import re
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO

from PIL import Image, UnidentifiedImageError

from impasto.errors import ImpastoError, PictureError, cause
from impasto.media.pictures import boxes
from impasto.media.pictures.formats import FORMATS, require_heic
from impasto.size import Size

MAX_PIXELS = 250_000_000
# The key in `Image.info` for a picture's transfer and primaries, as ITU-T H.273 numbers them.
COLOUR_CODES = "colour_codes"

# Only the formats named: some of Pillow's others run outside programs.
_PILLOW_FORMATS = list(dict.fromkeys(f.name for f in FORMATS.values() if f.name != "HEIF"))
_AVIF = re.compile(rb"....ftyp(avi[fs]|m[is]f1(....){1,6}avi[fs])", re.DOTALL)
_HEIC = re.compile(rb"....ftyp(he[iv][cxms]|m[is]f1)", re.DOTALL)
_TIFF = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_PNG = b"\x89PNG"
_VIDEO = re.compile(
    rb"....(ftyp(?!crx |M4A )|moov|mdat|wide)"  # MP4, MOV and 3GP, but not Canon's raw or sound
    rb"|\x1aE\xdf\xa3|RIFF....AVI |FLV\x01|OggS|YUV4MPEG|DKIF"
    rb"|\x30\x26\xb2\x75|\x06\x0e\x2b\x34|\0\0\x01[\xb3\xba]"  # WMV, MXF and MPEG
    rb"|(....)?G(.{187}|.{191})G(.{187}|.{191})G",  # TS and MTS
    re.DOTALL,
)


@dataclass(frozen=True)
class Header:
    size: Size
    decode: Callable[[], Image.Image]


def read_header(file: IO[bytes], name: object) -> Header:
    """Of a seekable file, which must stay open until its pixels are decoded."""
    file.seek(0)
    head = file.read(512)
    file.seek(0)
    if not head:
        raise PictureError(f"cannot read {name}: the file is empty")
    if _AVIF.match(head):
        header = _avif(file.read())
    elif _HEIC.match(head):
        require_heic(f"reading {name}")
        header = _heic(file.read())
    elif _VIDEO.match(head) and not head.startswith(b"GIF8"):
        raise PictureError(f"cannot read {name}: it is a video, and a picture is needed here")
    elif head.startswith(_TIFF):
        header = _tiff(file)
    else:
        header = _png(file) if head.startswith(_PNG) else _by_pillow(file)
    check_size(header.size, name)
    # Pillow refuses at twice its setting. The other decoders keep to the same limit.
    pixels = header.size[0] * header.size[1]
    if Image.MAX_IMAGE_PIXELS is not None and pixels > 2 * Image.MAX_IMAGE_PIXELS:
        raise _too_large(name, pixels)
    return header


def check_size(size: Size, name: object) -> None:
    if size[0] * size[1] > MAX_PIXELS:
        raise _too_large(name, size[0] * size[1])
    if not size[0] * size[1]:
        raise PictureError(f"cannot read {name}: it has no pixels")


@contextmanager
def decoding(name: object) -> Iterator[None]:
    try:
        yield
    except (ImpastoError, MemoryError, ImportError):
        raise
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        pixels = re.search(r"\d+", str(error))
        raise _too_large(name, int(pixels[0]) if pixels else 0) from error
    except UnidentifiedImageError as error:
        raise PictureError(f"cannot read {name}: not a picture, or a damaged one") from error
    except Exception as error:  # A damaged file makes decoders raise errors of every type.
        damaged = "" if getattr(error, "errno", None) else "truncated or damaged: "
        raise PictureError(f"cannot read {name}: {damaged}{cause(error)}") from error


def _too_large(name: object, pixels: int) -> PictureError:
    if pixels > MAX_PIXELS:
        return PictureError(
            f"cannot read {name}: over the limit of {MAX_PIXELS // 10**6} megapixels"
        )
    return PictureError(
        f"cannot read {name}: over Pillow's size limit; to raise it, "
        f"set PIL.Image.MAX_IMAGE_PIXELS = {MAX_PIXELS:_}"
    )


def _by_pillow(file: IO[bytes], codes: tuple[int, int] | None = None) -> Header:
    image = Image.open(file, formats=_PILLOW_FORMATS)
    image.info[COLOUR_CODES] = codes
    return Header(image.size[::-1], lambda: image)


def _png(file: IO[bytes]) -> Header:
    """Pillow skips the cICP chunk, and widens deep grey with alpha out of its profile's reach."""
    codes, grey_with_alpha, start = None, False, 8
    while file.seek(start) and len(chunk := file.read(18)) == 18 and chunk[4:8] != b"IDAT":
        length, kind = struct.unpack_from(">I4s", chunk)
        if kind == b"cICP":
            codes = chunk[9], chunk[8]
        grey_with_alpha |= kind == b"IHDR" and chunk[17] == 4
        start += length + 12
    header = _by_pillow(file, codes)
    return Header(header.size, lambda: header.decode().convert("LA")) if grey_with_alpha else header


def _avif(data: bytes) -> Header:
    boxes.check_whole(data)
    return _by_pillow(io.BytesIO(data), boxes.colour_codes(data))


def _heic(data: bytes) -> Header:
    import pillow_heif

    boxes.check_whole(data)
    heif = pillow_heif.open_heif(io.BytesIO(data))

    def decode() -> Image.Image:
        image: Image.Image = heif.to_pillow()
        # libheif also knows the codes that a grid inherits, but hides any beside a profile.
        nclx = image.info.get("nclx_profile")
        image.info[COLOUR_CODES] = (
            (nclx["transfer_characteristics"], nclx["color_primaries"])
            if nclx
            else boxes.colour_codes(data)
        )
        return image

    return Header(heif.size[::-1], decode)


def _tiff(file: IO[bytes]) -> Header:
    from impasto.media.pictures import tiff  # Its libraries are slow to import.

    page = tiff.first_page(file)
    if not tiff.is_beyond_pillow(page):
        return _by_pillow(file)
    return Header((page.imagelength, page.imagewidth), lambda: tiff.decode_page(page))

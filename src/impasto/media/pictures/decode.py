"""Choosing a decoder by a file's first bytes, and saying why when none will do."""

import io
import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import IO

from PIL import AvifImagePlugin, Image, UnidentifiedImageError, WebPImagePlugin

from impasto.errors import ImpastoError, PictureError, cause
from impasto.media.pictures import boxes, jpeg, png
from impasto.media.pictures.formats import FORMATS, require_heic
from impasto.media.pictures.raw import RAW_START, has_raw_name, raw_error
from impasto.size import Size

MAX_PIXELS = 250_000_000
# The key in `Image.info` for a picture's transfer and primaries, as ITU-T H.273 numbers them.
COLOUR_CODES = "colour_codes"

# Named, or Pillow would import all its other plugins to find these.
_LATE_PLUGINS = AvifImagePlugin, WebPImagePlugin
# Only the formats named: some of Pillow's others run outside programs.
_PILLOW_FORMATS = list(dict.fromkeys(f.name for f in FORMATS.values() if f.name != "HEIF"))
_AVIF = re.compile(rb"....ftyp(avi[fs]|m[is]f1(....){1,6}avi[fs])", re.DOTALL)
_HEIC = re.compile(rb"....ftyp(he[iv][cxms]|m[is]f1)", re.DOTALL)
_TIFF = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_PNG, _JPEG, _PSD = b"\x89PNG", b"\xff\xd8\xff", b"8BPS"
_JXL = (b"\xff\x0a", b"\0\0\0\x0cJXL ")
_VIDEO = re.compile(
    rb"....(ftyp(?!M4A )|moov|mdat|wide)"  # MP4, MOV and 3GP, but not sound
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
    # Some services give a JPEG under its raw file's name.
    if RAW_START.match(head) or (has_raw_name(name) and not head.startswith((_JPEG, _PNG))):
        raise raw_error(name)
    if _AVIF.match(head):
        header = _avif(file.read())
    elif _HEIC.match(head):
        require_heic(f"reading {name}")
        header = _heic(file.read())
    elif _VIDEO.match(head) and not head.startswith(b"GIF8"):
        raise PictureError(f"cannot read {name}: it is a video, and a picture is needed here")
    elif head.startswith(_TIFF):
        header = _tiff(file, name)
    elif head.startswith(_JXL):
        header = _jxl(file.read(), name)
    elif head.startswith(_PSD):
        header = _psd(file, head, name)
    elif head.startswith(_JPEG):
        header = _jpeg(file)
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
    except ImpastoError, MemoryError, ImportError:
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
    image = Image.open(file, formats=[*_PILLOW_FORMATS, "PSD"])
    image.info[COLOUR_CODES] = codes
    return Header(image.size[::-1], lambda: image)


def _jpeg(file: IO[bytes]) -> Header:
    header = _by_pillow(file)

    def decode() -> Image.Image:
        image = header.decode()
        try:
            image.load()
        except OSError:
            file.seek(0)
            with suppress(OSError):
                if whole := jpeg.decode_unended(file.read(), len(image.getbands())):
                    return whole
            raise
        return image

    return Header(header.size, decode)


def _png(file: IO[bytes]) -> Header:
    """Pillow skips the cICP chunk, and widens deep grey with alpha out of its profile's reach."""
    heads = {chunk.kind: chunk.head for chunk in png.chunks(file)}
    codes = (heads[b"cICP"][1], heads[b"cICP"][0]) if b"cICP" in heads else None
    header = _by_pillow(png.without_long_texts(file), codes)
    grey_with_alpha = heads[b"IHDR"][9] == 4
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


def _tiff(file: IO[bytes], name: object) -> Header:
    from impasto.media.pictures import tiff  # Its libraries are slow to import.

    page, count = tiff.main_page(file, name)
    if tiff.is_beyond_pillow(page):
        header = Header((page.imagelength, page.imagewidth), lambda: tiff.decode_page(page))
    else:
        header = _by_pillow(tiff.starting_at(page, file))
    which = "first" if page.index == 0 else "main one"
    return _noting(header, count > 1, f"{name} has {count} pages, and gives only the {which}")


def _jxl(data: bytes, name: object) -> Header:
    from impasto.media.pictures import jxl

    found = jxl.describe(data)
    if found.ink:
        raise PictureError(f"cannot read {name}: it is JPEG XL in CMYK; save it as TIFF")

    def decode() -> Image.Image:
        image = jxl.decode(data, found)
        image.info[COLOUR_CODES] = found.codes
        return image

    check_size(found.size, name)
    if original := jxl.recompressed_jpeg(data):
        return _jpeg(io.BytesIO(original))
    header = _noting(
        Header(found.size, decode), found.animated, f"{name} gives only its first frame"
    )
    return _noting(header, found.profile_lost, f"{name} is taken as sRGB: its profile is not read")


def _psd(file: IO[bytes], head: bytes, name: object) -> Header:
    from impasto.media.pictures import psd

    document = psd.read_document(head)
    if document.mode and document.bits in (8, 16):
        return Header(document.size, lambda: psd.decode_document(file, document))
    if document.bits > 8:
        raise PictureError(
            f"cannot read {name}: it is a {document.bits}-bit Photoshop file; save it as TIFF"
        )
    return _by_pillow(file)


def _noting(header: Header, needed: bool, notice: str) -> Header:
    """The notice comes with the pixels, and not when only the size is asked for."""

    def decode() -> Image.Image:
        logging.getLogger("impasto").warning("%s", notice)
        return header.decode()

    return Header(header.size, decode) if needed else header

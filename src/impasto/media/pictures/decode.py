"""Choosing a decoder by a file's first bytes, and saying why when none will do."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import IO

from PIL import AvifImagePlugin, Image, UnidentifiedImageError, WebPImagePlugin

from impasto.errors import ImpastoError, PictureError, cause, require
from impasto.media.pictures import boxes, jpeg, png
from impasto.media.pictures.formats import FORMATS, require_heic
from impasto.media.pictures.header import FIRST_FRAME, Codes, Header, UnsupportedError
from impasto.media.pictures.raw import RAW_START, has_raw_name, raw_error
from impasto.size import Size

MAX_PIXELS = 250_000_000

# Named, or Pillow would import all its other plugins to find these.
_LATE_PLUGINS = AvifImagePlugin, WebPImagePlugin
# Only the formats named: some of Pillow's others run outside programs.
_PILLOW_FORMATS = list(dict.fromkeys(f.name for f in FORMATS.values() if f.name != "HEIF"))
_AVIF = re.compile(rb"....ftyp(avi[fs]|m[is]f1(....){1,6}avi[fs])", re.DOTALL)
_HEIC = re.compile(rb"....ftyp(he[iv][cxms]|m[is]f1)", re.DOTALL)
_TIFF = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_PNG, _JPEG, _PSD = b"\x89PNG", b"\xff\xd8\xff", b"8BPS"
_JXL = (b"\xff\x0a", b"\0\0\0\x0cJXL ")
_EXR, _DPX = b"v/1\x01", (b"SDPX", b"XPDS")
# It has no signature, but its header has few valid kinds and depths.
_TGA = re.compile(rb"(?s).(\0[\x02\x03\n\v]|\x01[\x01-\x03\t-\v]).{13}[\x08\x0f\x10\x18\x20]")
_VIDEO = re.compile(
    rb"....(ftyp(?!M4A )|moov|mdat|wide)"  # MP4, MOV and 3GP, but not sound
    rb"|\x1aE\xdf\xa3|RIFF....AVI |FLV\x01|OggS|YUV4MPEG|DKIF"
    rb"|\x30\x26\xb2\x75|\x06\x0e\x2b\x34|\0\0\x01[\xb3\xba]"  # WMV, MXF and MPEG
    rb"|(....)?G(.{187}|.{191})G(.{187}|.{191})G",  # TS and MTS
    re.DOTALL,
)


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
    header = _by_content(file, head, name)
    check_size(header.size, name)
    check_size(header.stored or header.size, name)
    # Pillow refuses at twice its setting. The other decoders keep to the same limit.
    pixels = header.size[0] * header.size[1]
    if Image.MAX_IMAGE_PIXELS is not None and pixels > 2 * Image.MAX_IMAGE_PIXELS:
        raise _too_large(name, pixels)
    return header


def _by_content(file: IO[bytes], head: bytes, name: object) -> Header:
    """The readers that are imported here are slow to import."""
    if _AVIF.match(head):
        boxes.check_whole(data := file.read())
        return _by_pillow(file, boxes.colour_codes(data))
    if _HEIC.match(head):
        require_heic(f"reading {name}")
        return _heic(file.read())
    if head.startswith(_TIFF):
        return _tiff(file, name)
    if head.startswith(_JXL):
        return _jxl(file.read(), name)
    if head.startswith(_PSD):
        from impasto.media.pictures import psd

        return psd.read_header(file)
    if head.startswith((_EXR, *_DPX)) or _TGA.match(head):
        from impasto.media.pictures import renders

        if head.startswith(_DPX):
            require(f"reading {name}", "video", "av")
            return renders.read_dpx(file.read())
        return (renders.read_exr if head.startswith(_EXR) else renders.read_tga)(file.read())
    if _VIDEO.match(head) and not head.startswith(b"GIF8"):
        raise UnsupportedError("it is a video, and a picture is needed here")
    if head.startswith(_JPEG):
        return _jpeg(file)
    return _png(file) if head.startswith(_PNG) else _by_pillow(file)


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
    except UnsupportedError as error:
        raise PictureError(f"cannot read {name}: {error}") from error
    except UnidentifiedImageError as error:
        raise PictureError(f"cannot read {name}: not a picture, or a damaged one") from error
    except Exception as error:  # A damaged file makes decoders raise errors of every type.
        damaged = "" if isinstance(error, OSError) and error.errno else "truncated or damaged: "
        raise PictureError(f"cannot read {name}: {damaged}{cause(error)}") from error


def _too_large(name: object, pixels: int) -> PictureError:
    limit = f"the limit of {MAX_PIXELS // 10**6} megapixels"
    if pixels <= MAX_PIXELS:
        limit = f"Pillow's size limit; to raise it, set PIL.Image.MAX_IMAGE_PIXELS = {MAX_PIXELS:_}"
    return PictureError(f"cannot read {name}: over {limit}")


def _by_pillow(file: IO[bytes], codes: Codes | None = None) -> Header:
    image = Image.open(file, formats=_PILLOW_FORMATS)
    # The other frames of these are pages, previews and gain maps.
    animated = image.format not in ("TIFF", "MPO") and getattr(image, "is_animated", False)
    return Header(image.size[::-1], lambda: image, codes, FIRST_FRAME if animated else None)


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
    if heads[b"IHDR"][9] == 4:  # Grey with alpha.
        return replace(header, decode=lambda: header.decode().convert("LA"))
    return header


def _heic(data: bytes) -> Header:
    import pillow_heif

    boxes.check_whole(data)
    heif = pillow_heif.open_heif(io.BytesIO(data))
    # libheif also knows the codes that a grid inherits, but hides any beside a profile.
    nclx = heif.info.get("nclx_profile")
    codes = nclx and (nclx["transfer_characteristics"], nclx["color_primaries"])
    return Header(heif.size[::-1], heif.to_pillow, codes or boxes.colour_codes(data))


def _tiff(file: IO[bytes], name: object) -> Header:
    from impasto.media.pictures import tiff

    page, count = tiff.main_page(file, name)
    if tiff.is_beyond_pillow(page):
        header = Header((page.imagelength, page.imagewidth), lambda: tiff.decode_page(page))
    else:
        header = _by_pillow(tiff.starting_at(page, file))
    notice = f"has {count} pages, and gives only the {'main one' if page.index else 'first'}"
    return replace(header, notice=notice) if count > 1 else header


def _jxl(data: bytes, name: object) -> Header:
    from impasto.media.pictures import jxl

    header = jxl.read_header(data)
    check_size(header.size, name)
    original = jxl.recompressed_jpeg(data)
    return _jpeg(io.BytesIO(original)) if original else header

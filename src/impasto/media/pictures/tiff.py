"""A TIFF file's main page, and those that Pillow misreads: deep, planar or with more channels."""

import io
import struct
from contextlib import suppress
from itertools import chain, islice
from typing import IO

import numpy as np
import tifffile
from PIL import ExifTags, Image
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, PLANARCONFIG, RESUNIT

from impasto.media.pictures.deep import from_samples
from impasto.media.pictures.raw import raw_error

_MODES: dict[int, str] = {
    PHOTOMETRIC.MINISWHITE: "L",
    PHOTOMETRIC.MINISBLACK: "L",
    PHOTOMETRIC.RGB: "RGB",
    PHOTOMETRIC.SEPARATED: "CMYK",
    PHOTOMETRIC.CIELAB: "LAB",
}
_UNITS_PER_INCH: dict[int, float] = {RESUNIT.INCH: 1, RESUNIT.CENTIMETER: 2.54}
_THUMBNAIL_SIDE = 320


def main_page(file: IO[bytes], name: object) -> tuple[tifffile.TiffPage, int]:
    """The first that is no thumbnail, if all its pixels are in the file; and how many there are."""
    tiff = tifffile.TiffFile(file, name="picture")
    if not tiff.pages:
        raise EOFError("the file ends early")
    found = [tiff.pages.first]
    with suppress(Exception):  # Damage further on leaves the pages before it.
        for other in chain(tiff.pages.first.pages or [], islice(tiff.pages, 1, None)):
            found.append(other.aspage())
    sensor = PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW
    if any("DNGVersion" in page.tags or page.photometric in sensor for page in found):
        raise raw_error(name)
    pages = [page for page in found if not (page.is_reduced or page.is_mask)]
    pages = pages or [max(found, key=lambda page: page.size)]
    page = pages[1] if pages[1:] and _is_thumbnail(*pages[:2]) else pages[0]
    ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=False))
    if max(ends, default=0) > tiff.filehandle.size:
        raise EOFError("the file ends early")
    return page, len(pages)


def _is_thumbnail(small: tifffile.TiffPage, large: tifffile.TiffPage) -> bool:
    """Not every writer marks one."""
    scale = small.imagewidth / large.imagewidth
    same_shape = abs(scale * large.imagelength - small.imagelength) <= 2
    return same_shape and scale <= 0.5 and max(small.shaped[2:4]) <= _THUMBNAIL_SIDE


def starting_at(page: tifffile.TiffPage, file: IO[bytes]) -> IO[bytes]:
    """The file with that page as its first. Pillow cannot seek to one that lies within another."""
    if page.offset == page.parent.pages.first.offset:
        return file
    file.seek(0)
    data, layout = bytearray(file.read()), page.parent.tiff
    struct.pack_into(layout.offsetformat, data, layout.offsetsize, page.offset)
    return io.BytesIO(data)


def is_beyond_pillow(page: tifffile.TiffPage) -> bool:
    if page.photometric not in _MODES:
        return False
    # Only RGB565 has a tuple of depths.
    if np.max(page.bitspersample) > 8:
        return True
    planar = page.planarconfig == PLANARCONFIG.SEPARATE and page.compression != COMPRESSION.JPEG
    return planar or (bool(page.extrasamples) and page.photometric != PHOTOMETRIC.RGB)


def decode_page(page: tifffile.TiffPage) -> Image.Image:
    """In 8-bit sRGB, with the orientation and the print resolution attached."""
    planes = page.asarray(squeeze=False, maxworkers=1)[:, 0]
    samples = np.moveaxis(planes, 0, 2).reshape(page.imagelength, page.imagewidth, -1)
    mode, bits = _MODES[page.photometric], page.bitspersample
    if samples.dtype == np.int32 and np.abs(samples).max() < 2**17:
        bits = 16  # Pillow stores 16-bit levels in signed 32-bit words.
    elif samples.dtype.kind == "i":
        samples = samples.view(f"u{samples.itemsize}")  # As ImageMagick does.
    image = from_samples(
        samples,
        mode,
        range(Image.getmodebands(mode) + _has_alpha(page)),
        bits,
        page.iccprofile,
        premultiplied=page.extrasamples[:1] == (EXTRASAMPLE.ASSOCALPHA,),
        inverted=page.photometric == PHOTOMETRIC.MINISWHITE,
    )
    image.getexif()[ExifTags.Base.Orientation] = int(page.tags.valueof("Orientation", 1))
    units = _UNITS_PER_INCH.get(page.resolutionunit, 0)
    image.info["dpi"] = tuple(units * dots for dots in page.resolution)
    return image


def _has_alpha(page: tifffile.TiffPage) -> bool:
    # Beside colour, an unspecified channel is a saved selection, as a rule.
    if page.extrasamples[:1] == (EXTRASAMPLE.UNSPECIFIED,):
        return page.samplesperpixel == 2
    return page.samplesperpixel > Image.getmodebands(_MODES[page.photometric])

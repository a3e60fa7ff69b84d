"""Photoshop files, through psd-tools."""

from typing import IO

import imagecodecs
import numpy as np
from PIL import Image, ImageChops
from psd_tools import PSDImage
from psd_tools.api.layers import AdjustmentLayer
from psd_tools.constants import ColorMode, Compression, Resource
from psd_tools.psd.header import FileHeader

from impasto.media.pictures.header import Header, UnsupportedError

_UNCOMPOSED = (
    "it has no flattened picture, and {} cannot be drawn; save it with Maximize Compatibility"
)


def read_header(file: IO[bytes]) -> Header:
    found = FileHeader.read(file)
    if found.depth > 16:
        raise UnsupportedError(f"it is a {found.depth}-bit Photoshop file; save it as TIFF")
    file.seek(0)
    return Header((found.height, found.width), lambda: _decode(PSDImage.open(file)))


def _decode(document: PSDImage) -> Image.Image:
    image = _flattened(document) if document.has_preview() else _composed(document)
    image.info["icc_profile"] = document.image_resources.get_data(Resource.ICC_PROFILE)
    if dots := document.image_resources.get_data(Resource.RESOLUTION_INFO):
        image.info["dpi"] = dots.horizontal / 2**16, dots.vertical / 2**16
    return image


def _flattened(document: PSDImage) -> Image.Image:
    _check_whole(document)
    document.max_alloc_bytes = "unlimited"  # Its size is checked already.
    # Pillow has no CMYK with alpha, so that must become RGB first.
    ink = document.color_mode == ColorMode.CMYK
    image = document.composite(apply_icc=ink)
    if ink or not image.has_transparency_data:
        return image
    # Photoshop flattens on white. Some programs do not, which shows in colours too dark for that.
    alpha, bands = image.getchannel("A"), range(len(image.mode) - 1)
    colours = [*filter(None, map(document.topil, bands))]
    too_dark = any(any(ImageChops.add(band, alpha).histogram()[:250]) for band in colours)
    return Image.merge(image.mode, [*colours, alpha]) if too_dark else image


def _check_whole(document: PSDImage) -> None:
    """psd-tools would fill in what is missing with black."""
    stored, count = document.low_level.image_data, document.channels * document.height
    if stored.compression == Compression.RLE:
        rows = np.frombuffer(stored.data, f">u{2 * document.version}", count)
        if rows.nbytes + rows.sum() > len(stored.data):
            raise EOFError("the file ends early")
    elif stored.compression != Compression.RAW:
        imagecodecs.deflate_decode(stored.data, out=2 * count * document.width)


def _composed(document: PSDImage) -> Image.Image:
    if not len(document):
        raise UnsupportedError(_UNCOMPOSED.format("its layers"))
    for layer in document.descendants():
        # psd-tools would pass over many of these without a word.
        if layer.is_visible() and (isinstance(layer, AdjustmentLayer) or layer.has_effects()):
            raise UnsupportedError(_UNCOMPOSED.format(f"its layer {layer.name!r}"))
    try:
        return document.composite(apply_icc=document.color_mode == ColorMode.CMYK)
    except ImportError as error:
        raise UnsupportedError(_UNCOMPOSED.format("its shapes or gradients")) from error

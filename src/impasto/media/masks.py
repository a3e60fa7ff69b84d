"""Masks as the share that each style has of each pixel."""

import os
from collections.abc import Sequence
from functools import reduce

import numpy as np
from PIL import Image, ImageChops, ImageFilter

from impasto.errors import PictureError
from impasto.media.read import Source, read_picture

_FEATHER = 0.005


def read_masks(sources: Sequence[Source], size: tuple[int, int]) -> list[Image.Image]:
    """Greyscale weights at `size` that add up to at most white.

    Edges between two masks cross-fade. The outer edge fades inwards only, so the photo is
    untouched wherever every mask is black.
    """
    masks = [_read_mask(source, size) for source in sources]
    if not masks:
        return []
    blur = ImageFilter.GaussianBlur(_FEATHER * max(size))
    union = reduce(ImageChops.add, masks)
    near_edge = ImageChops.subtract(union, union.filter(blur), scale=0.5)
    cover = ImageChops.subtract(union, near_edge)
    if len(masks) == 1:
        return [cover]
    soft = [np.asarray(mask.filter(blur)) for mask in masks]
    scale = np.asarray(cover) / np.maximum(np.sum(soft, 0, dtype=np.float32), 1)
    return [Image.fromarray((part * scale + 1e-3).astype(np.uint8)) for part in soft]


def _read_mask(source: Source, size: tuple[int, int]) -> Image.Image:
    picture = read_picture(source)
    mask = picture.rgb.convert("L")
    if picture.alpha is not None:
        mask = ImageChops.multiply(mask, picture.alpha)
    # A smaller or larger copy of the same frame is fine, give or take its rounding.
    slack = max(sum(size), sum(mask.size)) + 0.02 * mask.width * size[1]
    if abs(mask.width * size[1] - mask.height * size[0]) > slack:
        name = source if isinstance(source, str | os.PathLike) else "the mask"
        raise PictureError(
            f"cannot use {name}: at {mask.width} × {mask.height} it has another shape "
            f"than the photo's {size[0]} × {size[1]}"
        )
    return mask.resize(size, Image.Resampling.BILINEAR)

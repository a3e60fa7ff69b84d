"""Masks as the share that each style has of each pixel."""

import logging
import os
from collections.abc import Sequence
from functools import reduce

import numpy as np
from PIL import Image, ImageChops, ImageFilter

from impasto.errors import PictureError
from impasto.media.pictures.read import Source, read_picture
from impasto.size import Size, spelled

# Fainter than this, a mask changes nothing that can be seen.
_FAINTEST = 3
_BAND = 32


def read_masks(
    sources: Sequence[Source], size: Size, feather: float = 0.0, invert: bool = False
) -> list[Image.Image]:
    """Greyscale weights at `size` that add up to at most white.

    Over about `feather` pixels, edges between two masks cross-fade and the outer edge fades
    inwards, so the photo is untouched wherever every mask is black.
    """
    masks = [read_mask(source, size, invert) for source in sources]
    shares = feathered(masks, feather)
    if feather and masks:
        cover = reduce(ImageChops.add, shares)
        if any(_peak(ImageChops.darker(cover, mask)) < _peak(mask) / 2 for mask in masks):
            logging.getLogger("impasto").warning(
                "a feather of %g px is too wide for the mask, so little or none of it is painted",
                feather,
            )
    return shares


def feathered(masks: Sequence[Image.Image], feather: float) -> list[Image.Image]:
    """The same, for masks that are read already."""
    if not masks:
        return []
    cover = reduce(ImageChops.add, masks)
    blur = ImageFilter.GaussianBlur(min(feather, max(cover.size)) / 2)
    if feather:
        cover = _faded_inwards(cover, blur)
    if len(masks) == 1:
        return [cover]
    return _shared(cover, [mask.filter(blur) for mask in masks] if feather else masks)


def _faded_inwards(mask: Image.Image, blur: ImageFilter.Filter) -> Image.Image:
    """Each band of levels fades from its own outline, so that a soft edge leaves no ring."""
    counts, faded = mask.histogram(), Image.new("L", mask.size)
    # Bands that have the same outline are one.
    floors = [
        n
        for n in range(0, 256, _BAND)
        if not n or any(counts[max(_FAINTEST, n - _BAND + 1) : n + 1])
    ]
    for floor, ceiling in zip(floors, [*floors[1:], 255], strict=True):
        inside = mask.point([255 * (n > max(floor, _FAINTEST - 1)) for n in range(256)])
        fade = inside.filter(blur).point([max(0, 2 * n - 255) for n in range(256)])
        band = mask.point([min(max(n, floor), ceiling) - floor for n in range(256)])
        faded = ImageChops.add(faded, ImageChops.multiply(band, fade))
    return faded


def _peak(mask: Image.Image) -> int:
    return int(np.asarray(mask).max())


def _shared(cover: Image.Image, claims: Sequence[Image.Image]) -> list[Image.Image]:
    """Each takes its part of what the earlier ones left, so that rounding loses nothing."""
    left = np.array(cover)
    unmet = sum(np.asarray(claim, np.uint16) for claim in claims)
    shares = []
    for claim in map(np.asarray, claims):
        share = (left.astype(np.uint16) * claim // np.maximum(unmet, 1)).astype(np.uint8)
        left -= share
        unmet -= claim
        shares.append(Image.fromarray(share))
    return shares


def read_mask(
    source: Source, size: Size, invert: bool = False, owner: str = "photo"
) -> Image.Image:
    picture = read_picture(source)
    name = source if isinstance(source, str | os.PathLike) else "the mask"
    mask = picture.alpha or picture.rgb.convert("L")
    mask = ImageChops.invert(mask) if invert else mask
    if not any(mask.histogram()[_FAINTEST:]):
        blank = (("black", "white"), ("transparent", "opaque"))[bool(picture.alpha)][invert]
        raise PictureError(f"cannot use {name}: it selects nothing, as it is {blank} all over")
    # A smaller or larger copy of the same frame is fine, give or take its rounding.
    slack = max(sum(size), sum(mask.size)) + 0.02 * mask.width * size[0]
    if abs(mask.width * size[0] - mask.height * size[1]) > slack:
        raise PictureError(
            f"cannot use {name}: at {spelled(picture.size)} it has another shape "
            f"than the {owner}'s {spelled(size)}"
        )
    return mask.resize(size[::-1], Image.Resampling.BILINEAR)

"""Painting at any size: compose the picture at one size, then add finer strokes level by level."""

import math

from torch import Tensor

from impasto.ops.colour import Palette
from impasto.ops.resample import Size, resize, scaled, size_of
from impasto.ops.tiles import strips

LONG_SIDE, SHORT_SIDE = 512, 192
LARGEST_STEP = 4


def base_size(size: Size, brush: float) -> Size:
    """Where the painting is composed: 512 px, or more if a panorama would be a sliver."""
    return scaled(size, min(1, max(LONG_SIDE / max(size), SHORT_SIDE / min(size))) / brush)


def finer_sizes(base: Size, size: Size) -> list[Size]:
    """The levels above `base`, in even ratios, ending at `size`."""
    ratio = max(size) / max(base)
    count = max(0, math.ceil(math.log(ratio, LARGEST_STEP) - 1e-9))
    return [scaled(size, ratio ** (level / count - 1)) for level in range(1, count + 1)]


def pin_coarse(fine: Tensor, coarse: Tensor) -> Tensor:
    """Change `fine` in place so that it shrinks to `coarse`, keeping only its own detail."""
    for channel, wanted in zip(fine.split(1, 1), coarse.split(1, 1), strict=True):
        channel += resize(wanted - resize(channel, size_of(coarse)), size_of(fine))
    return fine


def underpainting(photo: Tensor, coarse: Tensor) -> Tensor:
    """Turn `photo` in place into the enlarged painting with the photo's finest detail on it."""
    source, target = Palette.sampled(photo), Palette.sampled(coarse)
    width = photo.shape[3]
    # Only the contrast is matched here: pinning brings the mean.
    matrix = target.root() @ source.whitening()[0]
    for rows in strips(size_of(photo)):
        photo[:, :, rows] = (matrix @ photo[:, :, rows].flatten(2)).unflatten(2, (-1, width))
    return pin_coarse(photo, coarse)

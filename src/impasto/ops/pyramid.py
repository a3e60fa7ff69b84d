"""Painting at any size: compose the picture at one size, then add finer strokes level by level."""

import math

from torch import Tensor

from impasto.ops.colour import Palette, add_mixed
from impasto.ops.resample import resize, size_of, with_height
from impasto.ops.tiles import strips
from impasto.size import Size, scaled

LONG_SIDE, SHORT_SIDE = 512, 192
LARGEST_STEP = 4
_LONGEST_SKETCH = 4096


def base_size(size: Size, brush: float) -> Size:
    """Where the painting is composed: 512 px, or more if a panorama would be a sliver."""
    return scaled(size, min(1, max(LONG_SIDE / max(size), SHORT_SIDE / min(size))) / brush)


def sketch_size(size: Size, brush: float) -> Size:
    """The same for a picture in patches, whose photo is enlarged by up to two to get there."""
    fit = min(max(LONG_SIDE / max(size), SHORT_SIDE / min(size)), _LONGEST_SKETCH / max(size))
    return scaled(size, min(2, min(2, fit) / brush))


def doublings(base: Size, size: Size) -> list[tuple[float, Size]]:
    """The scales and sizes above `base`: each twice the last, until one ends at `size`. Unless
    `base` is large, there is always the first, since a smaller picture is best shrunk from that."""
    ratio = max(size) / max(base)
    if ratio <= 1 and math.prod(base) > (2 * LONG_SIDE) ** 2:
        return []
    whole = [2.0**n for n in range(1, max(2, math.ceil(math.log2(ratio) - 1e-9)))]
    return [(scale, scaled(base, scale)) for scale in whole] + [(ratio, size)] * (ratio > 2)


def finer_sizes(base: Size, size: Size) -> list[Size]:
    """The levels above `base`, in even ratios, ending at `size`."""
    ratio = max(size) / max(base)
    count = max(0, math.ceil(math.log(ratio, LARGEST_STEP) - 1e-9))
    return [scaled(size, ratio ** (level / count - 1)) for level in range(1, count + 1)]


def pin_coarse(
    fine: Tensor, coarse: Tensor, matrix: Tensor | None = None, share: float = 1
) -> Tensor:
    """Change `fine` in place so that it shrinks to `coarse`, keeping only its own detail, whose
    colours go through the `matrix`. It goes only that `share` of the way."""
    height, width = size_of(fine)
    own = resize(fine, size_of(coarse))
    gap = coarse - own if matrix is None else add_mixed(coarse.clone(), own, -matrix)
    gap = resize(share * gap, (gap.shape[2], width))
    for rows in strips((height, width)):
        strip, broad = fine[:, :, rows], with_height(gap, height, rows)
        if matrix is None:
            strip += broad
        else:
            strip.copy_(add_mixed(broad, strip, matrix))
    return fine


def underpainting(photo: Tensor, coarse: Tensor) -> Tensor:
    """Turn `photo` in place into the enlarged painting with the photo's finest detail on it."""
    source, target = Palette.sampled(photo), Palette.sampled(coarse)
    # Only the contrast is matched here: pinning brings the mean.
    return pin_coarse(photo, coarse, target.root() @ source.whitening()[0])

"""Laying painted pictures over the photo: strength, masks and the photo's own colours."""

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from impasto.media.read import Picture
from impasto.media.tensors import to_array, to_tensor
from impasto.media.write import Result
from impasto.ops.colour import with_luminance
from impasto.ops.resample import resize
from impasto.ops.tiles import strips


def blank(photo: Picture, bits: int) -> Result:
    """The photo as a result, to be painted over."""
    pixels = np.array(photo.rgb, f"uint{bits}")
    if bits == 16:
        pixels *= 257
    return Result(pixels, photo.alpha, photo.dpi)


def lay(
    canvas: Result,
    photo: Image.Image,
    painted: Tensor,
    strength: float,
    mask: Image.Image | None,
    luminance_only: bool,
) -> None:
    """Add the painting's difference from the photo to the canvas, where the mask lets it."""
    size, bits = (photo.height, photo.width), 8 * canvas.pixels.itemsize
    painted = resize(painted, size)
    for rows in strips(size):
        box = (0, rows.start, photo.width, rows.stop)
        strip = painted[:, :, rows].cpu()
        if luminance_only or mask or strength < 1:
            under = to_tensor(photo.crop(box))
            strip = (with_luminance(under, strip) if luminance_only else strip).clamp(0, 1)
            weight = strength * to_tensor(mask.crop(box)) if mask else strength
            so_far = torch.from_numpy(canvas.pixels[rows]).permute(2, 0, 1) / (2**bits - 1)
            strip = so_far + weight * (strip - under)
        canvas.pixels[rows] = to_array(strip, bits)

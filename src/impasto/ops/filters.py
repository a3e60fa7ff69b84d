"""Blurs, and what they tell of a picture's strokes."""

from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor

from impasto.ops.resample import mix_rows

_OCTAVES = (0.8, 2.0, 5.0)


def gaussian(pictures: Tensor, deviation: float) -> Tensor:
    """With the edge repeated. A wide one is taken at a smaller size."""
    height, width = pictures.shape[2:]
    if (shrink := min(int(deviation / 1.4), height, width)) > 1:
        small = gaussian(F.avg_pool2d(pictures, shrink, ceil_mode=True), 0.9 * deviation / shrink)
        return F.interpolate(small, scale_factor=shrink, mode="bilinear")[..., :height, :width]
    offsets = torch.arange(-round(2.5 * deviation), round(2.5 * deviation) + 1)
    taps = torch.softmax(-0.5 * (offsets / deviation) ** 2, 0)
    for length in (height, width):
        rows = torch.arange(length)[:, None] + offsets
        pictures = mix_rows(pictures, rows, taps.expand(length, -1)).mT
    return pictures.contiguous()


def energy(band: Tensor, deviation: float) -> Tensor:
    """The local mean square, as one channel."""
    return gaussian(band.square().mean(1, keepdim=True), deviation)


def contrast(pictures: Tensor) -> Tensor:
    """The energy of the finest strokes."""
    return energy(pictures - gaussian(pictures, 1.5), 1.5)


def octaves(pictures: Tensor) -> list[Tensor]:
    """The three finest bands."""
    blurred = [pictures, *(gaussian(pictures, deviation) for deviation in _OCTAVES)]
    return [finer - coarser for finer, coarser in pairwise(blurred)]


def direction(pictures: Tensor) -> Tensor:
    """cos 2θ and sin 2θ of the edges nearby, shorter where they disagree or are faint."""
    tones = F.pad(gaussian(pictures.mean(1, keepdim=True), 0.6), (1, 1, 1, 1), "replicate")
    across, down = (
        tones[..., 1:-1, 2:] - tones[..., 1:-1, :-2],
        tones[..., 2:, 1:-1] - tones[..., :-2, 1:-1],
    )
    products = [across**2 + down**2, across**2 - down**2, 2 * across * down]
    strength, turned = gaussian(torch.cat(products, 1), 2).split([1, 2], 1)
    return torch.div(turned, strength + 0.05 * strength.mean() + 4e-5)


def steepened(pictures: Tensor, blurred: Tensor, amount: float) -> Tensor:
    """An unsharp mask held within the colours two pixels around, so that it leaves no halo."""
    low = high = F.pad(pictures, (2, 2, 2, 2), "replicate")
    for axis, step in ((2, 1), (2, 1), (2, 2), (3, 1), (3, 1), (3, 2)):
        length = low.shape[axis] - step
        low = torch.minimum(low.narrow(axis, 0, length), low.narrow(axis, step, length))
        high = torch.maximum(high.narrow(axis, 0, length), high.narrow(axis, step, length))
    return blurred.lerp(pictures, 1 + amount).clamp_(low, high)

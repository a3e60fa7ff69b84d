"""Blurs, and what they tell of a picture's strokes."""

import torch
import torch.nn.functional as F
from torch import Tensor

from impasto.ops.resample import mix_rows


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


def contrast_of(pictures: Tensor) -> Tensor:
    """The local RMS of marks a few pixels wide. It is never below a level of 255."""
    return (energy(pictures - gaussian(pictures, 3), 1.5) + 255**-2).sqrt_()

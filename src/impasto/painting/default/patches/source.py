"""Squares of a picture as short vectors, such that a match's cost is the product of two.

A squared distance splits into colour, contrast and pattern, and its pattern part grows with the
source's contrast. So plain PatchMatch prefers smooth patches, and washes out. Here the pattern is
compared at the picture's own contrast:

    cost = colour × |Δ mean|² + contrast × (Δ deviation)² + 2 |p|² (1 − cos(p, q))
"""

import math
from functools import cache

import torch
import torch.nn.functional as F
from torch import Tensor

from impasto.ops.resample import channels_last, size_of
from impasto.painting.default.patches.settings import SIDE, Settings

# One level of 255: below it, differences are noise.
_FLOOR = 1 / 255
_FORBIDDEN = 1e3
_PATTERN, _MEAN, _DEVIATION = slice(0, 18), slice(18, 21), 21
WIDTH = 24


@cache
def _kernels() -> tuple[Tensor, Tensor]:
    """For a square's 18 broadest cosine waves and its mean colour; and the taper that they use."""
    along = (torch.arange(SIDE) + 0.5) / SIDE
    taper = torch.sin(math.pi * along).outer(torch.sin(math.pi * along))
    taper /= taper.sum()

    def waves(most: int) -> Tensor:
        orders = [(u, total - u) for total in range(most + 1) for u in range(total + 1)]
        found = [(math.pi * u * along).cos().outer((math.pi * v * along).cos()) for u, v in orders]
        # Made orthonormal under the taper. The first is flat, so the others ignore the mean.
        basis: Tensor = torch.linalg.qr((torch.stack(found) * taper.sqrt()).flatten(1).T).Q
        return basis.T[1:].view(-1, 1, SIDE, SIDE) * taper.sqrt()

    grey, *hues = F.normalize(torch.tensor([[1.0, 1, 1], [1, 0, -1], [1, -2, 1]])) / 3**0.5
    patterns = [waves(4) * grey.view(3, 1, 1), *(waves(1) * hue.view(3, 1, 1) for hue in hues)]
    return torch.cat([*patterns, torch.eye(3).view(3, 3, 1, 1) * taper]), taper[None, None]


def _measured(picture: Tensor, stride: int) -> Tensor:
    """Rows × columns × WIDTH: each square's pattern, mean colour and deviation, and two spare."""
    kernel, taper = (part.to(picture) for part in _kernels())
    kernel = F.pad(kernel, (0, 0, 0, 0, 0, 0, 0, WIDTH - len(kernel)))
    found = F.conv2d(channels_last(picture), kernel, stride=stride)[0].permute(1, 2, 0)
    squares = picture.square().mean(1, keepdim=True)
    for taps in (taper.sum(2, keepdim=True), taper.sum(3, keepdim=True)):
        squares = F.conv2d(squares, taps, stride=[stride if n > 1 else 1 for n in taps.shape[2:]])
    variance = squares[0, 0] - _energy(found[..., _MEAN]) / 3
    found[..., _DEVIATION] = variance.clamp_min_(0).sqrt_()
    return found.contiguous()


def _energy(vectors: Tensor) -> Tensor:
    lengths: Tensor = torch.linalg.vector_norm(vectors, dim=-1)
    return lengths.square_()


class Source:
    """Every square of a picture. A place is row × width + column of its top left corner."""

    def __init__(self, picture: Tensor, weights: Tensor | None, settings: Settings) -> None:
        """`weights`, of any size, say how much each part should give. Where 0, it gives nothing."""
        self.size = height, width = size_of(picture)
        inside = height - SIDE + 1, width - SIDE + 1
        weights = picture.new_ones(1, 1, 1, 1) if weights is None else weights
        weights = F.interpolate(weights, self.size)[0, 0]
        # A square is used only if all its corners may be.
        for axis, length in enumerate(inside):
            weights = weights.narrow(axis, 0, length).minimum(
                weights.narrow(axis, SIDE - 1, length)
            )
        weights = weights if weights.any() else weights + 1
        self.weights = F.pad(weights / weights.sum(), (0, SIDE - 1, 0, SIDE - 1))
        found = _measured(F.pad(picture, (0, SIDE - 1, 0, SIDE - 1)), 1)
        found[..., _PATTERN] *= (_energy(found[..., _PATTERN]) + _FLOOR**2).rsqrt_()[..., None]
        own = settings.contrast * found[..., _DEVIATION].square()
        own += settings.colour / 3 * _energy(found[..., _MEAN])
        found[..., -2] = own.masked_fill_(self.weights == 0, _FORBIDDEN)
        found[..., -1] = 1
        self.vectors = found.view(-1, WIDTH)


def wanted_by(picture: Tensor, settings: Settings) -> Tensor:
    """Rows × columns × WIDTH: for each cell, what a source's vector is multiplied by."""
    stride, margin = settings.stride, (SIDE - settings.stride) // 2
    below, right = (margin + -side % stride for side in size_of(picture))
    found = _measured(F.pad(picture, (margin, right, margin, below), "replicate"), stride)
    energy, deviation = _energy(found[..., _PATTERN]), found[..., _DEVIATION].clone()
    colour = settings.colour / 3 * _energy(found[..., _MEAN])
    found[..., -1] = (
        2 * energy + settings.contrast * deviation.square() + colour + (2 * _FLOOR) ** 2
    )
    found[..., -2] = 1
    found[..., _PATTERN] *= -2 * energy.sqrt_()[..., None]
    found[..., _MEAN] *= -2 * settings.colour / 3
    found[..., _DEVIATION] = -2 * settings.contrast * deviation
    return found

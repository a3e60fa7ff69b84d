"""The paintings of a blend as one source of patches."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import torch.nn.functional as F
from torch import Tensor

from impasto.ops.resample import halve, size_of
from impasto.painting.default.patches.settings import SIDE, Settings
from impasto.painting.default.patches.source import Source
from impasto.painting.seeing.study import Study
from impasto.size import Size, scaled

_MOST_PIXELS = 12e6


@dataclass(frozen=True)
class Atlas:
    """One painting above the other. Patches are sought at half its size, and laid at full size."""

    pixels: Tensor
    """H × W × 3."""
    weights: Tensor
    """At half that size: how much each place should give."""
    scale: float
    """Of its pixels, beside the composed picture's."""

    @staticmethod
    def of(studies: Sequence[Study], shares: Sequence[float], scale: float) -> Atlas:
        sizes = [scaled(size_of(study.picture), scale / 2) for study in studies]
        height, width = sum(size[0] for size in sizes), max(size[1] for size in sizes)
        pixels = studies[0].picture.new_zeros(2 * height, 2 * width, 3)
        weights, top = pixels.new_zeros(1, 1, height, width), 0
        for study, share, (rows, columns) in zip(studies, shares, sizes, strict=True):
            painting = study.at((2 * rows, 2 * columns))[0].permute(1, 2, 0)
            pixels[2 * top : 2 * (top + rows), : 2 * columns] = painting
            usable = F.interpolate(study.usable, (rows, columns))
            # No patch may reach from one painting into the next.
            usable[:, :, : SIDE if top else 0] = 0
            weights[..., top : top + rows, :columns] = usable * (share / (usable.sum() + 1))
            top += rows
        return Atlas(pixels, weights, scale)

    @property
    def searched_size(self) -> Size:
        return size_of(self.weights)

    @cached_property
    def source(self) -> Source:
        return Source(halve(self.pixels[None].permute(0, 3, 1, 2)), self.weights, Settings())


def largest_scale(studies: Sequence[Study]) -> float:
    """Beyond it, the paintings have no more pixels to give."""
    heights, widths = zip(*(size_of(study.picture) for study in studies), strict=True)
    room: float = (_MOST_PIXELS / sum(heights) / max(widths)) ** 0.5
    return max(1.0, min(room, *(study.largest_scale for study in studies)))

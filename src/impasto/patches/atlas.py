"""The paintings of a blend as one source of patches."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
import torch.nn.functional as F
from torch import Tensor

from impasto.ops.resample import halve, size_of
from impasto.patches.settings import SIDE, Settings
from impasto.patches.source import Source
from impasto.scene.study import Study
from impasto.size import Size, scaled

_MOST_PIXELS = 12e6


@dataclass(frozen=True)
class Atlas:
    """One painting above the other. Patches are sought at half its size, and laid at full size."""

    pixels: Tensor
    """H × W × 3."""
    weights: Tensor
    """At half that size: how much each place should give."""

    @staticmethod
    def of(studies: Sequence[Study], shares: Sequence[float], scale: float) -> "Atlas":
        sizes = [scaled(size_of(study.picture), scale / 2) for study in studies]
        width, pixels, weights = max(size[1] for size in sizes), [], []
        for study, share, size in zip(studies, shares, sizes, strict=True):
            painting = study.at((2 * size[0], 2 * size[1]))[0].permute(1, 2, 0)
            usable = F.interpolate(study.usable, size)
            pixels.append(F.pad(painting, (0, 0, 0, 2 * (width - size[1]))))
            weights.append(F.pad(usable * (share / (usable.sum() + 1)), (0, width - size[1])))
        # No patch may reach from one painting into the next.
        for above in weights[:-1]:
            above[:, :, -SIDE:] = 0
        return Atlas(torch.cat(pixels).contiguous(), torch.cat(weights, 2))

    @property
    def searched_size(self) -> Size:
        return size_of(self.weights)

    @cached_property
    def source(self) -> Source:
        return Source(halve(self.pixels.permute(2, 0, 1)[None]), self.weights, Settings())


def largest_scale(studies: Sequence[Study]) -> float:
    """Beyond it, the paintings have no more pixels to give."""
    heights, widths = zip(*(size_of(study.picture) for study in studies), strict=True)
    room: float = (_MOST_PIXELS / sum(heights) / max(widths)) ** 0.5
    return max(1.0, min(room, *(study.largest_scale for study in studies)))

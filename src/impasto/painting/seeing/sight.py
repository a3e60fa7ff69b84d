"""What is seen in a photo. It depends on neither the painting nor the size of the result."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from impasto.networks.dino import Dino
from impasto.ops.filters import gaussian
from impasto.ops.lab import to_lab
from impasto.ops.nearest import soft_nearest
from impasto.ops.resample import averaged, resize, size_of
from impasto.ops.statistics import as_map, as_rows
from impasto.painting.seeing.regions import Regions, regions_of
from impasto.painting.seeing.tokens import tokens_for, tokens_of
from impasto.size import scaled, with_area

_MOST_PIXELS = 512 * 512
# How near a token must be to count as like a pixel, in CIELAB.
_NEAR_COLOUR = 12


@dataclass(frozen=True)
class Sight:
    picture: Tensor
    lab: Tensor
    tokens: Tensor
    regions: Regions

    @staticmethod
    def of(picture: Tensor, dino: Dino) -> Sight:
        size = min(size_of(picture), with_area(size_of(picture), _MOST_PIXELS))
        picture = resize(picture, size).clamp(0, 1)
        tokens = tokens_of(dino, picture, tokens_for(picture))
        lab, regions = to_lab(picture), regions_of(tokens, picture)
        return Sight(picture, lab, tokens, replace(regions, sky=_by_colour(regions.sky, lab)))

    def by_pixel(self, values: Tensor) -> Tensor:
        """A row for each token, as a map at a quarter of the size. Each pixel takes the mean of the
        tokens of its colour and kind. By meaning or by place, a plain backdrop would take after
        whatever is beside it, which paints a halo."""
        cells, size = size_of(self.tokens), scaled(size_of(self.lab), 1 / 4)
        kinds = [2 * getattr(self.regions, name) for name in ("sky", "subject", "skin", "hair")]
        traits = resize(torch.cat([self.lab / _NEAR_COLOUR, *kinds], 1), size)
        keys, squares = (as_rows(averaged(x, cells)) for x in (traits, traits**2))
        # A token that straddles an outline speaks for neither side.
        trust = -((squares - keys**2).sum(1, keepdim=True) + 0.1).log()
        return as_map(soft_nearest(as_rows(traits), keys, values, trust), size).contiguous()


def _by_colour(sky: Tensor, lab: Tensor) -> Tensor:
    """Tokens stop short of what stands against a sky, and miss a mast in it. Colour does not."""
    near = gaussian(sky, 24)
    gap = (gaussian(sky * lab, 24) / (near + 1e-4) - lab) / _NEAR_COLOUR
    alike: Tensor = (2 - 2 * gap.norm(dim=1, keepdim=True)).clamp(0, 1) * (8 * near).clamp(max=1)
    return alike.maximum(sky * (2 - gap[:, :1]).clamp(0, 1))

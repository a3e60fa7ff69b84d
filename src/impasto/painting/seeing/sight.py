"""What is seen in a photo. It holds for any painting, size or setting."""

from dataclasses import dataclass
from functools import cached_property

import torch
import torch.nn.functional as F
from torch import Tensor

from impasto.networks.dino import Dino
from impasto.ops.lab import to_lab
from impasto.ops.nearest import principal_axes, soft_nearest
from impasto.ops.resample import averaged, resize, size_of
from impasto.ops.statistics import as_map, as_rows
from impasto.painting.seeing.regions import Regions, regions_of
from impasto.painting.seeing.tokens import meanings, tokens_for, tokens_of
from impasto.size import scaled, with_area

_MOST_PIXELS = 512 * 512
# How near a token must be to count as like a pixel: in cosine, and in CIELAB.
_MEANING, _COLOUR = 0.2, 12.0
# A token is plain below this deviation in CIELAB, and shares with plain ones this many cells away.
_PLAIN, _REACH = 4.0, 6.0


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
        return Sight(picture, to_lab(picture), tokens, regions_of(tokens, picture))

    @cached_property
    def token_colours(self) -> Tensor:
        return as_rows(averaged(self.lab, size_of(self.tokens)))

    @cached_property
    def meanings(self) -> Tensor:
        """A plain token takes on the meaning of whatever is beside it, which would paint a halo
        around that. So it is averaged with the plain ones of its colour."""
        own, plain = meanings(self.tokens), (-self._variances / (2 * _PLAIN**2)).exp()
        axes = (torch.arange(n, device=own.device) / _REACH for n in size_of(self.tokens))
        traits = torch.cat([torch.cartesian_prod(*axes), self.token_colours / (2 * _PLAIN)], 1)
        return F.normalize(own.lerp(soft_nearest(traits, traits, own, (plain + 1e-3).log()), plain))

    def by_pixel(self, values: Tensor) -> Tensor:
        """A row for each token, as a map at a quarter of the size. Each pixel takes the mean of the
        tokens that are like it, and least from those that straddle an outline."""
        cells, size = size_of(self.tokens), scaled(size_of(self.lab), 1 / 4)
        tokens = self.meanings @ principal_axes(self.meanings, 28) / _MEANING**0.5
        keys = torch.cat([tokens, self.token_colours / _COLOUR], 1)
        pixels = torch.cat(
            [resize(as_map(tokens, cells), size), resize(self.lab, size) / _COLOUR], 1
        )
        means = soft_nearest(as_rows(pixels), keys, values, -(self._variances + 20).log())
        return as_map(means, size).contiguous()

    @cached_property
    def _variances(self) -> Tensor:
        squares = as_rows(averaged(self.lab.square(), size_of(self.tokens)))
        return (squares - self.token_colours.square()).sum(1, keepdim=True).clamp_min(0)

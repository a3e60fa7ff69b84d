"""Some of a painting's features at one size, and what counts in a match with them."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from impasto.losses.nearest import Bank
from impasto.networks.thin import STRIDES, Thin
from impasto.ops.colour import luminance
from impasto.ops.filters import contrast_of
from impasto.ops.nearest import sampled
from impasto.ops.resample import averaged, resize, size_of
from impasto.ops.statistics import as_rows
from impasto.painting.default.aim import Aim
from impasto.painting.default.match import Match
from impasto.painting.seeing.study import Study
from impasto.runtime.blocks import features_of
from impasto.size import Size, scaled

_KEYS = 1024
# Beside the cosine of two features, these count in a match: that the places suit each other,
_MEANING_WEIGHT = 0.65
# that they are about as busy, each within its own picture,
_BUSY_WEIGHT = 0.08
# and that the paint is calm, if it is for plain skin.
_SKIN_WEIGHT = 0.15


@dataclass(frozen=True)
class Samples:
    bank: Bank
    places: Tensor
    """Where each lies in the painting, across and down from −1 to 1."""
    busy: Tensor
    """Each one's rank among them, from 0 for the calmest to 1."""

    def offers(self, match: Match) -> Tensor:
        """A row for each, whose product with a place's `wants` is added to their cosine."""
        suits = F.grid_sample(match.offers, self.places[None, None], "bilinear", "border", False)
        return torch.cat([as_rows(suits), self.busy, -_BUSY_WEIGHT * self.busy**2], 1)


def wants(aim: Aim, match: Match, cells: Size) -> Tensor:
    busy, skin = averaged(aim.busy, cells), resize(aim.scene.sight.regions.skin, cells)
    rough = 2 * _BUSY_WEIGHT * busy - _SKIN_WEIGHT * skin * (1 - busy)
    suits = _MEANING_WEIGHT * resize(match.wants, cells)
    return torch.cat([suits, rough, torch.ones_like(rough)], 1)


def samples_of(study: Study, zoom: float, thin: Thin) -> dict[str, Samples]:
    """For each layer."""
    painting = study.at(scaled(size_of(study.picture), zoom))
    # A small copy has few strokes, so its mirror image offers more.
    flips = [(), (3,)] if zoom < 1 else [()]
    maps = [features_of(thin, painting.flip(axes), STRIDES) for axes in flips]
    contrast, samples = contrast_of(luminance(painting)), {}
    for layer in STRIDES:
        upright = [found[layer].flip(axes) for found, axes in zip(maps, flips, strict=True)]
        size = size_of(upright[0])
        # Raised to a power, since a feature also sees what lies around it.
        usable = (study.usable_at(size) ** 4 + 1e-9).flatten()
        some = sampled(usable.repeat(len(flips)), _KEYS).unique()
        cells = some % len(usable)
        places = torch.cartesian_prod(*((2 * torch.arange(n) + 1) / n - 1 for n in size))
        ranks = as_rows(averaged(contrast, size))[cells].argsort(0).argsort(0) / len(some)
        bank = Bank.of(torch.cat([*map(as_rows, upright)])[some].float())
        samples[layer] = Samples(bank, places.to(painting)[cells].flip(1), ranks)
    return samples

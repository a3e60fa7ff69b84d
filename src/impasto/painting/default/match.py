"""Which parts of a painting suit each part of a photo."""

from dataclasses import dataclass

import torch
from torch import Tensor

from impasto.ops.filters import contrast_of
from impasto.ops.nearest import principal_axes
from impasto.ops.resample import averaged, size_of
from impasto.ops.statistics import as_map, as_rows
from impasto.painting.seeing.sight import Sight
from impasto.painting.seeing.study import Study
from impasto.painting.seeing.tokens import meanings

# Costs are in units of the cosine between two tokens. These are for a unit of each CIELAB axis.
_COLOUR_COSTS = 0.003, 0.009, 0.009
# For anything but sky in a sky, and for a face anywhere but on one.
_OUT_OF_PLACE_COST = 0.3
_TEMPERATURE = 0.04
_ROUNDS = 8
_RANK = 16


@dataclass(frozen=True)
class Match:
    """An unbalanced transport between tokens: much used parts get dearer, but none has to be used.
    So a sky takes sky, and lettering goes nowhere."""

    colours: Tensor
    """Over the photo: the CIELAB of the paint that each part takes, and then the part's own."""
    contrast: Tensor
    """Over the photo: the usual contrast of that paint's marks, from 0 to 1."""
    usage: Tensor
    """Over the painting: each part's share of the picture."""
    wants: Tensor
    offers: Tensor
    """Over the photo and the painting. Their product says how well two places suit."""

    @staticmethod
    def between(sight: Sight, study: Study) -> Match:
        here, there = size_of(sight.tokens), size_of(study.tokens)
        own, offered = as_rows(averaged(sight.lab, here)), as_rows(averaged(study.lab, there))
        usable = as_rows(averaged(study.usable, there))[:, 0] ** 2 + 1e-9
        usable /= usable.sum()
        # Halfway to the painting's mean, so that dark looks for dark in a pale work.
        sought = own + (usable @ offered - own.mean(0)) / 2
        affinity = meanings(sight.tokens) @ meanings(study.tokens).T
        affinity -= _misfits(sight, study, sought, offered)
        price = torch.zeros_like(usable)
        for _ in range(_ROUNDS):
            plan = (affinity / _TEMPERATURE - price + usable.log()).softmax(1)
            price = (price + (plan.mean(0) / usable + 1e-3).log()) / 2
        affinity -= _TEMPERATURE * price
        affinity -= affinity.mean(1, keepdim=True)
        offers = principal_axes(affinity, _RANK)
        # A mean of inverses, so that an outline or two do not make smooth paint count as rough.
        calm = as_rows(averaged(contrast_of(study.lab[:, :1] / 100) ** -2, there))
        found = [plan @ offered, own, plan @ calm.log() / -2, affinity @ offers]
        colours, contrast, wants = sight.by_pixel(torch.cat(found, 1)).split([6, 1, _RANK], 1)
        usage = as_map(plan.mean(0), there)
        return Match(colours, contrast.exp(), usage, wants, as_map(offers, there))


def _misfits(sight: Sight, study: Study, sought: Tensor, offered: Tensor) -> Tensor:
    ours, theirs = sight.regions, study.regions
    sky, face = (as_rows(averaged(x, size_of(sight.tokens))) for x in (ours.sky, ours.face))
    wrong = sky @ (1 - as_rows(theirs.sky)).T + (1 - face) @ as_rows(theirs.face).T
    costs = sought.new_tensor(_COLOUR_COSTS)
    # A sky may be of any colour, and is better all of one.
    return _OUT_OF_PLACE_COST * wrong + (1 - sky / 2) * torch.cdist(sought * costs, offered * costs)

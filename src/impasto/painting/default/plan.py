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

# These three are in units of the cosine between two tokens.
_COLOUR_COSTS = 0.003, 0.009, 0.009
"""For a unit of each of CIELAB's axes. By meaning alone, a lake would become a field."""
_TEMPERATURE = 0.04
_OUT_OF_PLACE = 0.3
"""For anything but sky in a sky, and for a face anywhere but on one."""
_SPREAD, _ROUNDS = 0.5, 8
"""How firmly the plan spreads over the painting: 1 would use all of it evenly."""
_TOWARDS = 0.5, 0.25, 0.25
"""How far colours are first moved to the painting's, so that dark looks for dark in a pale work."""
_RANK = 16


@dataclass(frozen=True)
class Plan:
    """An unbalanced transport between tokens: much used parts get dearer, but none has to be used.
    So a sky takes sky, and lettering goes nowhere."""

    colours: Tensor
    """Over the photo: the CIELAB of the paint that each part takes, and then its own."""
    contrast: Tensor
    """Over the photo: the usual contrast of that paint's marks, from 0 to 1."""
    usage: Tensor
    """Over the painting: each part's share of the picture."""
    wants: Tensor
    offers: Tensor
    """Over the photo and the painting. Their product says how well two places suit."""

    @staticmethod
    def between(sight: Sight, study: Study) -> Plan:
        there = size_of(study.tokens)
        own, offered = sight.token_colours, as_rows(averaged(study.lab, there))
        usable = as_rows(averaged(study.usable, there))[:, 0] ** 2 + 1e-9
        usable /= usable.sum()
        mean = usable @ offered
        gain = ((usable @ (offered - mean) ** 2).sqrt() / (own.std(0, False) + 3)).clamp(0.3, 1.5)
        sought = own.lerp((own - own.mean(0)) * gain + mean, own.new_tensor(_TOWARDS))
        affinity = sight.meanings @ meanings(study.tokens).T
        affinity -= _misfits(sight, study, sought, offered)
        price = torch.zeros_like(usable)
        for _ in range(_ROUNDS):
            plan = (affinity / _TEMPERATURE - price + usable.log()).softmax(1)
            price = _SPREAD * (price + (plan.mean(0) / usable + 1e-3).log())
        affinity -= _TEMPERATURE * price
        affinity -= affinity.mean(1, keepdim=True)
        offers = principal_axes(affinity, _RANK)
        # A mean of inverses, so that an outline or two do not make smooth paint count as rough.
        calm = as_rows(averaged(contrast_of(study.lab[:, :1] / 100) ** -2, there))
        taken = sight.by_pixel(
            torch.cat([plan @ offered, own, (plan @ calm).log() / -2, affinity @ offers], 1)
        )
        colours, contrast, wants = taken.split([6, 1, _RANK], 1)
        return Plan(
            colours, contrast.exp(), as_map(plan.mean(0), there), wants, as_map(offers, there)
        )


def _misfits(sight: Sight, study: Study, sought: Tensor, offered: Tensor) -> Tensor:
    ours, theirs = sight.regions, study.regions
    sky, face = (as_rows(averaged(x, size_of(sight.tokens))) for x in (ours.sky, ours.face))
    figures = as_rows(theirs.person.maximum(theirs.animal))
    wrong = sky @ (1 - as_rows(theirs.sky) + figures).T + (1 - face) @ as_rows(theirs.face).T
    costs = sought.new_tensor(_COLOUR_COSTS)
    # A sky may be of any colour, and is better all of one.
    return _OUT_OF_PLACE * wrong + (1 - 0.7 * sky) * torch.cdist(sought * costs, offered * costs)

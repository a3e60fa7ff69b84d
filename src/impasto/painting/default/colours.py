"""The two sets of colours that a picture lies between: the painting's, and the photo's own."""

import torch
import torch.nn.functional as F
from torch import Tensor

from impasto.ops.filters import gaussian
from impasto.ops.guided import guided
from impasto.ops.nearest import sampled, soft_nearest
from impasto.ops.resample import resize, size_of
from impasto.ops.statistics import as_map, as_rows
from impasto.ops.transport import transported
from impasto.painting.default.match import Match
from impasto.painting.seeing.sight import Sight
from impasto.painting.seeing.study import Study
from impasto.size import span

_SAMPLES = 2048
# Parts that are matched one by one would lose their order from dark to light, and so their shapes.
_OWN_LIGHT = 0.25
# How much stays of the differences within one part, along each CIELAB axis.
_OWN_DETAIL = 1, 0.7, 0.7
# A grey is picked as often as if it had this chroma. Stronger colours come more often.
_GREY_CHROMA = 20
# How far a colour may lie from the painting's, along each CIELAB axis, and count as that one.
_NEAR = 20, 6, 6
_SKIN_HUE = 10, 18
# Steps and overlapping patches both dull a picture, so it starts with more contrast and chroma.
_VIVID = 1.12


def natural(sight: Sight, study: Study) -> Tensor:
    """The photo's own colours as far as the painting's medium has them, as CIELAB. Under an
    engraving, that is only their lightness, between its ink and its paper."""
    paint = _paint(study, study.usable_at(size_of(study.lab)))
    ink, colourful = _one_ink(paint, sight.lab[:, :1])
    # Colours can be mixed darker, but a pale pen could not have made a black mass.
    darkest = paint[0].min() / (2 + 2 * colourful)
    light = darkest.lerp(paint[0].max().clamp(min=92), sight.lab[:, :1] / 100)
    # Painters model a face more firmly than a soft light does.
    shading = light - gaussian(light, span(size_of(light)) / 60)
    light += sight.regions.face * shading / 4
    # Plain grey would look violet beside warm paint, so a grey photo's skin is warmed.
    lacking = 1 - _one_ink(sight.lab[0, :, ::4, ::4].flatten(1), light)[1]
    warmth = lacking * sight.regions.skin * paint.new_tensor(_SKIN_HUE).view(2, 1, 1)
    return torch.cat([light, ink.lerp(sight.lab[:, 1:] + warmth, colourful)], 1)


def tinted(sight: Sight, study: Study, match: Match, own: Tensor) -> Tensor:
    """The photo in the colours of the paint that each part takes. `own` are its `natural` ones."""
    photo, small, sky = (
        resize(x, size_of(match.colours)) for x in (sight.lab, own, sight.regions.sky)
    )
    size, usage = size_of(study.lab), match.usage + match.usage.mean() / 5
    chroma = study.lab[:, 1:].norm(dim=1) + _GREY_CHROMA
    paint = _paint(study, resize(usage, size).clamp_min(0) * study.usable_at(size) * chroma)
    # Averages are dull, so go on to the spread of the painting's real colours.
    taken, since = match.colours.chunk(2, 1)
    parts = taken + photo.new_tensor(_OWN_DETAIL).view(3, 1, 1) * (photo - since)
    parts[:, :1].lerp_(small[:, :1], _OWN_LIGHT)
    moved = transported(parts, paint)
    hues, kept = moved[:, 1:], _nearest_hues(torch.cat([moved[:, :1], photo[:, 1:]], 1), paint)
    # A lake must not turn green for want of dark blue. Only a sky may take the opposite hue.
    turned = (0.5 - F.cosine_similarity(hues, kept)).clamp(0, 1) * (1 - sky)
    hues = hues.lerp(kept, turned * (2 * kept.norm(dim=1) / _GREY_CHROMA).clamp(max=1))
    middle = moved[:, 0].mean()
    lift = (small[:, 0].mean() - middle).clamp_min(0) / 5
    light = (middle.lerp(moved[:, :1], _VIVID) + lift).clamp(max=paint[0].quantile(0.97))
    moved = torch.cat([light, _VIVID * hues], 1)
    # The change follows only the photo's clear edges, so that its noise is not enlarged.
    light, hues = (own + guided(sight.picture, moved - small, 4, 1e-3)).split([1, 2], 1)
    ink, colourful = _one_ink(paint, light)
    return torch.cat([light, ink.lerp(hues, colourful.sqrt())], 1)


def _paint(study: Study, weights: Tensor) -> Tensor:
    """3 × N of the painting's colours."""
    return study.lab[0].flatten(1)[:, sampled(weights, _SAMPLES)]


def _nearest_hues(lab: Tensor, paint: Tensor) -> Tensor:
    near, known = lab.new_tensor(_NEAR), paint[:, ::8].T
    return as_map(soft_nearest(as_rows(lab) / near, known / near, known[:, 1:]), size_of(lab))


def _one_ink(colours: Tensor, light: Tensor) -> tuple[Tensor, Tensor]:
    """The hues for that `light`, if these 3 × N colours were shades of one ink on one paper; and
    how far they are from being so, from 0 to 1 for full colour."""
    mean = colours.mean(1, keepdim=True)
    shades, hues = (colours - mean).split([1, 2])
    slope = hues @ shades.T / (shades @ shades.T + 1)
    spread = (hues - slope * shades).norm(dim=0).quantile(0.9)
    within = (light - mean[0]).clamp(shades.min(), shades.max())
    return mean[1:, None] + slope[..., None] * within, ((spread - 3) / 9).clamp(0, 1)

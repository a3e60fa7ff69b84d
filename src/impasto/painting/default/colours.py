"""The colours that a picture takes: the painting's, but for people and animals."""

import torch
from torch import Tensor

from impasto.ops.filters import gaussian
from impasto.ops.guided import guided
from impasto.ops.nearest import drawn
from impasto.ops.resample import resize, size_of
from impasto.ops.transport import transported
from impasto.painting.default.plan import Plan
from impasto.painting.seeing.sight import Sight
from impasto.painting.seeing.study import Study
from impasto.size import span

_SAMPLES = 4096
# Shares that stay of the photo's own hues and order of light, and of an even use of the painting.
_OWN_HUES, _OWN_LIGHT, _EVEN_USE = 0.75, 0.4, 0.18
_DARKEST, _LIGHTEST = 10.0, 90.0
_SKIN = 10.0, 18.0
# A grey is picked as often as if it had this chroma.
_GREY = 20
# The photo's last say in the order of light, and how much a face's shading is deepened.
_ORDER, _MODELLING = 0.1, 0.5


def tinted(sight: Sight, study: Study, plan: Plan) -> Tensor:
    """The photo in the colours of the paint that each part takes, as CIELAB."""
    moved, since = plan.colours.chunk(2, 1)
    keep = sight.lab.new_tensor([1, _OWN_HUES, _OWN_HUES]).view(3, 1, 1)
    lab = keep * sight.lab + guided(sight.picture, moved - keep * since, 4, 1e-3)
    size = size_of(study.lab)
    usage = resize(plan.usage, size).clamp_min(0) + _EVEN_USE * plan.usage.mean()
    paint = study.lab[0].flatten(1)[:, drawn(usage * study.usable_at(size), _SAMPLES)]
    # Parts that are matched one by one lose their order from dark to light, and so their shapes.
    low, high = paint[0].quantile(paint.new_tensor([0.01, 0.99]))
    lab[:, 0].lerp_(low + (high - low) / 100 * sight.lab[:, 0], _OWN_LIGHT)
    # Averages are dull. So go on to the painting's real colours: the strong ones first, and those
    # of a lightness that the picture has.
    ours, theirs = (_spread_of_light(x[0].flatten()) for x in (lab[0], paint))
    chroma = paint[1:].norm(dim=0) + _GREY
    liked = ((ours / theirs) ** 0.3)[paint[0].clamp(0, 100).long()] * chroma
    light, hues = transported(lab, paint[:, drawn(liked, _SAMPLES)]).split([1, 2], 1)
    ink, colourful = _one_ink(paint, light)
    return _legible(torch.cat([light, ink.lerp(hues, colourful.sqrt())], 1), sight.lab)


def _spread_of_light(light: Tensor) -> Tensor:
    """How common each whole lightness is, give or take a few."""
    levels = torch.arange(101, device=light.device)[:, None]
    gaps = (light[:: len(light) // 512 | 1] - levels) ** 2
    return (-gaps.clamp_(max=2e3) / 72).exp().mean(1) + 2e-3


def _legible(lab: Tensor, photo: Tensor) -> Tensor:
    """A dim or flat painting must not leave the picture much murkier than the photo."""
    (spread, mean), (wanted, middle) = (torch.std_mean(x[:, 0], correction=0) for x in (lab, photo))
    gain = ((wanted / (spread + 1e-3)) ** 0.25).clamp(1, 1.5)
    shades = (lab[:, :1] - mean).lerp((photo[:, :1] - middle) * spread / (wanted + 5), _ORDER)
    light = (
        mean
        + 0.2 * (middle - mean).clamp_min(0)
        + shades * gain * spread / (shades.std(correction=0) + 1e-3)
    )
    return torch.cat([light, gain.sqrt() * lab[:, 1:]], 1)


def natural(sight: Sight, study: Study) -> Tensor:
    """The photo's own colours as far as the painting's medium has them, as CIELAB. Under an
    engraving, that is only their lightness, between its ink and its paper."""
    paint = study.lab[0].flatten(1)[:, drawn(study.usable_at(size_of(study.lab)), _SAMPLES)]
    darkest, lightest = paint[0].quantile(paint.new_tensor([0.005, 0.995]))
    ink, colourful = _one_ink(paint, sight.lab[:, :1])
    # A pale pen could not have made a black mass.
    low = darkest.lerp(darkest.clamp(max=_DARKEST), 0.5 + colourful / 2)
    high = lightest.clamp(min=_LIGHTEST)
    light = low + (high - low) * (sight.lab[:, :1].clamp_min(0) / 100) ** 0.94
    # Painters model a face more firmly than a soft light does.
    light += (
        _MODELLING
        * sight.regions.face
        * (light - gaussian(light, 0.5 + span(size_of(light)) / 85)).clamp_(-20, 12)
    )
    # Plain grey would look violet beside warm paint, so a grey photo's skin is warmed.
    lacking = 1 - _one_ink(sight.lab[0, :, ::4, ::4].flatten(1), light)[1]
    hues = sight.lab[:, 1:] + lacking * sight.regions.skin * paint.new_tensor(_SKIN).view(2, 1, 1)
    return torch.cat([light, ink.lerp(hues, colourful)], 1)


def _one_ink(colours: Tensor, light: Tensor) -> tuple[Tensor, Tensor]:
    """The hues for that `light`, if these 3 × N colours were shades of one ink on one paper; and
    how far they are from being so, from 0 to 1 for full colour."""
    mean = colours.mean(1, keepdim=True)
    shades, hues = (colours - mean).split([1, 2])
    slope = hues @ shades.T / (shades @ shades.T + 1)
    spread = (hues - slope * shades).norm(dim=0).quantile(0.9)
    within = (light - mean[0]).clamp(shades.min(), shades.max())
    return mean[1:, None] + slope[..., None] * within, ((spread - 3) / 9).clamp(0, 1)

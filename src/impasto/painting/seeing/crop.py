"""Where to cut a photo for a print of another shape."""

import torch

from impasto.ops.resample import resize
from impasto.ops.tiles import Region
from impasto.painting.seeing.regions import Regions
from impasto.size import Size

_STEPS = 256


def crop_around(regions: Regions, whole: Size, size: Size) -> Region:
    """The part of that `size` which keeps most of the subject, heads first, and centres it."""
    heads = regions.face.maximum(regions.hair)
    worth = regions.subject + 5 * regions.person.maximum(regions.animal) + 60 * heads
    worth = resize(worth, (_STEPS, _STEPS))[0, 0].clamp_min(0).cpu().double() + 1e-3
    places, parts = (torch.arange(_STEPS) + 0.5) / _STEPS, []
    for profile, length, kept in zip((worth.sum(1), worth.sum(0)), whole, size, strict=True):
        starts = torch.linspace(0, length - kept, _STEPS + 1).round()[:, None]
        along = (places * length - starts) / kept
        # Full weight in the middle, falling towards the edges, so that nothing is cut close.
        weights = (4 * along * (1 - along)).clamp_min(0) ** 0.3
        start = int(starts[(weights * profile).sum(1).argmax()])
        parts.append(slice(start, start + kept))
    return parts[0], parts[1]

"""Where to cut a photo for a print of another shape."""

import torch
import torch.nn.functional as F

from impasto.ops.resample import averaged
from impasto.ops.tiles import Region
from impasto.painting.seeing.regions import Regions
from impasto.size import Size

_STEPS = 256  # Each side is measured in so many.


def crop_around(regions: Regions, whole: Size, size: Size) -> Region:
    """The part of that `size` which cuts no head, keeps most of the subject, and centres it."""
    maps = regions.subject, regions.person.maximum(regions.animal), regions.face
    subject, figures, faces = (averaged(x.cpu(), (_STEPS, _STEPS))[0, 0].double() for x in maps)
    worth = subject + 5 * figures + 60 * faces + 1e-3
    # Hair, a hat or an animal's head is what a figure has above the middle of all that worth.
    heads = faces.maximum(figures * (worth.sum(1).cumsum(0) < worth.sum() / 2)[:, None])
    places, parts = (torch.arange(_STEPS) + 0.5) / _STEPS, []
    for axis, length, kept in zip((1, 0), whole, size, strict=True):
        starts = torch.linspace(0, length - kept, _STEPS + 1).round()[:, None]
        along = (places * length - starts) / kept
        centred = (along * (1 - along)).clamp_min(0).sqrt().double() @ worth.sum(axis)
        # How surely an edge at each step cuts a head. It is blurred, to leave some room.
        cuts = F.avg_pool1d(heads.amax(axis)[None], 16, 1, 8)[0]
        edges = (torch.cat([starts, starts + kept], 1) * _STEPS / length).round().long()
        start = int(starts[(centred * (1 - cuts[edges] / 2).prod(1) ** 2).argmax()])
        parts.append(slice(start, start + kept))
    return parts[0], parts[1]

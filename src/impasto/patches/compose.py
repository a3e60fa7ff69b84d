"""Repainting a composed picture with whole patches, coarse to fine.

This is texture optimisation (Kwatra and others, 2005), steered as by Elad and Milanfar (2017).
"""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from impasto.ops.filters import contrast, direction, energy, gaussian, octaves
from impasto.ops.resample import resize, size_of
from impasto.patches.guide import Guide
from impasto.patches.index import LEVELS, SIDE, STRIDE, Level, PaintingIndex
from impasto.patches.search import Search, doubled
from impasto.patches.vote import vote
from impasto.size import Size

# For each level, coarsest first.
_ROUNDS, _JUMPS = (3, 3, 3, 2), (512, 768, 512, 256)
_COVER = 3
# What is broader than this blur is always steered towards the aim, and in the end set so far.
_BROAD, _TONE_HOLD = 12.0, 0.7
# In plain areas the patches are steered away from the aim's own texture, and towards theirs.
_PLAIN_HOLD = -0.4
_OCTAVE_GAIN, _MOST_GAIN = 1.1, 1.8
_LATTICE = 8


def repaint(
    guide: Guide,
    photo: Tensor,
    index: PaintingIndex,
    seed: int,
    on_level: Callable[[float, float, Tensor], None],
) -> Tensor:
    generator, (height, width) = torch.Generator().manual_seed(seed), size_of(photo)
    field: Tensor | None = None
    for number in range(index.first_level, LEVELS):
        level, shrink = index.levels[number], 2 ** (LEVELS - 1 - number)
        size = -(-height // shrink), -(-width // shrink)
        picture = aim = resize(guide.aim, size)
        plain, search = resize(photo, size), Search(level, generator)
        edges = contrast(plain).sqrt()
        hold = edges / (edges + 0.6 * edges.mean() + 0.004) + _PLAIN_HOLD
        free = (1 - hold) * (1 - 0.9 * resize(guide.calm, size))
        cells = [-(-side // STRIDE) for side in size]
        flow = F.interpolate(direction(plain), cells, mode="bilinear")[0].permute(1, 2, 0)
        if field is not None:
            field = doubled(field, index.levels[number - 1], level, size)
            # Calm areas start afresh at each level, so no whole motif is carried into them.
            afresh = level.anywhere(field.numel(), generator).view(field.shape)
            field = afresh.where(F.interpolate(guide.calm, cells)[0, 0] > 0.5, field)
        for step in range(_ROUNDS[number]):
            if field is not None:
                gap = aim - _voted(level, field, size)
                picture = aim - free * (gap - gaussian(gap, _BROAD))
            wanted = torch.cat([level.describe(picture), level.direction_weight * flow], 2)
            field = search.improve(
                field, wanted, _JUMPS[number] if not step or number == index.first_level else 0
            )
            field = search.improve(field, wanted)
        on_level(2**number, 2 ** (LEVELS - 1), picture)
    assert field is not None
    return _finished(_voted(level, field, size), guide, index)


def _voted(level: Level, field: Tensor, size: Size) -> Tensor:
    """Averaging the overlaps dulls them, so the patches' own contrast is put back."""
    inset = (SIDE - _COVER * STRIDE) // 2 * (level.width + 1)
    picture, wanted = vote(level.pixels, field + inset, STRIDE, _COVER, size).split(3, 1)
    fine = picture - gaussian(picture, 1.5)
    gain = (gaussian(wanted, 4.2) / (energy(fine, 4.5) + 1e-6)).sqrt_().clamp_(1, 1.5)
    return torch.addcmul(picture, fine, gain - 1)


def _finished(picture: Tensor, guide: Guide, index: PaintingIndex) -> Tensor:
    """Edges come back from the aim, each octave gets the painting's contrast, and calm areas
    keep only strokes that are as quiet as the painting's usual ones."""
    gap = guide.aim - picture
    picture = picture + torch.lerp(
        _TONE_HOLD * gaussian(gap, _BROAD), gaussian(gap, 0.8).lerp_(gap, 0.8), guide.edges
    )
    lively = 1 - guide.calm
    for band, spread in zip(octaves(picture), index.octave_spreads, strict=True):
        found = ((band.square() * lively).mean() / (lively.mean() + 1e-3)).sqrt()
        picture = picture + band * (
            (_OCTAVE_GAIN * spread / (found + 1e-4)).clamp(1, _MOST_GAIN) - 1
        )
    picture = _without_lattice(picture, lively * (1 - guide.edges))
    strokes = picture - guide.aim
    strokes -= gaussian(strokes, 2.5)
    quiet = guide.aim + strokes * index.quieting(energy(strokes, 1.2), guide.loudness)
    return picture.lerp_(quiet, guide.calm).clamp_(0, 1)


def _without_lattice(picture: Tensor, free: Tensor) -> Tensor:
    """Straight strokes tend to line up with the network's strides and the patches' cells.
    What repeats at that period is measured and taken out where they are `free` of the photo."""
    height, width = size_of(picture)
    if min(height, width) < 16 * _LATTICE:
        return picture
    detail = picture - gaussian(picture, 3)
    whole = (detail * free)[0, :, : height - height % _LATTICE, : width - width % _LATTICE]
    cell = whole.unflatten(2, (-1, _LATTICE)).unflatten(1, (-1, _LATTICE)).mean((1, 3))
    lattice = cell.repeat(1, height // _LATTICE + 1, width // _LATTICE + 1)[:, :height, :width]
    # Taken from the strokes only: a plain area has none to take.
    strength = energy(detail, 3).sqrt_()
    total = max(float((strength * free).mean()), 0.4 * float(strength.mean()), 1e-4)
    return torch.addcmul(picture, lattice, strength * free, value=-1 / total)

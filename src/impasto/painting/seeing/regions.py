"""Where a picture has people, animals, sky and the like, by the probes on its tokens."""

from dataclasses import dataclass, fields

import torch
import torch.nn.functional as F
from torch import Tensor

from impasto.ops.filters import gaussian
from impasto.ops.guided import guided
from impasto.ops.resample import averaged, size_of
from impasto.weights.networks import read_probes, shipped

_SEAM_BLUR = 0.8  # Neighbouring tokens answer separately, and this hides the seams.
_LIKELY = 0.15  # Cells with this chance or more join into patches.
_USUALLY_SURE = 0.85  # A patch counts only if a whole cell of it is this likely.
# Cloth passes for people, and a plain backdrop for sky. Faces and signatures seldom fill a cell.
_SURE = {"person": 0.93, "sky": 0.9, "face": 0.75, "lettering": 0.6}
_PARTS = {"skin": ["face"], "person": ["skin", "hair"], "subject": ["person", "animal"]}


@dataclass(frozen=True)
class Regions:
    """Each is 1 × 1 × H × W, from 0 to 1."""

    person: Tensor
    """Whole people, with their clothes."""
    face: Tensor
    skin: Tensor
    """All bare skin, faces included."""
    hair: Tensor
    """On people's heads."""
    animal: Tensor
    sky: Tensor
    subject: Tensor
    """The main people, pets or things."""
    surround: Tensor
    """In a picture of an artwork, what is not paint: frame, mat, wall and label."""
    lettering: Tensor
    """Text, signatures, seals and watermarks."""


NAMES = [field.name for field in fields(Regions)]


def probed(tokens: Tensor) -> Regions:
    """The share of each token's cell that each region takes."""
    return Regions(*averaged(_chances(tokens), size_of(tokens)).split(1, 1))


def coarse_regions(tokens: Tensor) -> Regions:
    """On the probes' own grid, finer than the tokens'. A region that is absent is exactly 0."""
    return Regions(*_chances(tokens).split(1, 1))


def regions_of(tokens: Tensor, picture: Tensor) -> Regions:
    """At the size of `picture`, whose tokens these are, and along its edges."""
    chances = decided(_chances(tokens))
    regions = picture.new_zeros(1, len(NAMES), *size_of(picture))
    if len(present := chances[0].flatten(1).any(1).nonzero()[:, 0]):
        cell = picture.shape[2] / tokens.shape[2]
        regions[:, present] = guided(picture, chances[:, present], max(1, cell / 3), 3e-4)
    return Regions(*decided(regions).split(1, 1))


def decided(shares: Tensor) -> Tensor:
    """Pushed away from a half, towards 0 and 1."""
    return (2 * shares - 0.5).clamp_(0, 1)


def reached(seeds: Tensor, within: Tensor) -> Tensor:
    """1 on the connected parts of `within` that touch a seed."""
    found = seeds.float()
    while not torch.equal(found, grown := F.max_pool2d(found, 3, 1, 1) * within):
        found = grown
    return found


def _chances(tokens: Tensor) -> Tensor:
    """A channel for each of `NAMES`."""
    probes = read_probes(shipped("probes"), tokens.device)
    chances = gaussian(probes(tokens.float()), _SEAM_BLUR).sigmoid_()
    chances *= _certain(chances, probes.split)
    for whole, parts in _PARTS.items():
        chances[:, NAMES.index(whole)].clamp_(min=chances[:, [*map(NAMES.index, parts)]].amax(1))
    return chances


def _certain(chances: Tensor, split: int) -> Tensor:
    """1 on and beside each patch that is sure somewhere, as in Canny's hysteresis."""
    likely = F.max_pool2d(chances, split) > _LIKELY
    best = F.max_pool2d(F.avg_pool2d(chances, split, 1), split, ceil_mode=True)
    bars = best.new_tensor([_SURE.get(name, _USUALLY_SURE) for name in NAMES]).view(-1, 1, 1)
    return F.interpolate(F.max_pool2d(reached(best > bars, likely), 3, 1, 1), scale_factor=split)

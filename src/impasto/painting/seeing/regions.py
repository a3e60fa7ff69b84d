"""Where a picture has people, animals, sky and the like, by the probes on its tokens."""

from dataclasses import dataclass, fields

import torch
import torch.nn.functional as F
from torch import Tensor

from impasto.ops.filters import gaussian
from impasto.ops.guided import guided
from impasto.ops.resample import resize, size_of
from impasto.weights.networks import read_probes, shipped

_OUTLINED = 6  # The first so many regions get the picture's own edges.
# A patch counts only if a cell of it is this likely. A signature seldom fills a cell.
_SURE = {"person": 0.93, "face": 0.75, "sky": 0.9, "surround": 0.97, "lettering": 0.6}
_PARTS_OF_WHOLES = (
    ("face", "skin"),
    ("skin", "person"),
    ("hair", "person"),
    ("person", "subject"),
    ("animal", "subject"),
)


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
_SKY = NAMES.index("sky")


def probed(tokens: Tensor) -> Regions:
    """The share of each token's cell that each region takes."""
    chances = _chances(tokens)
    return Regions(*F.avg_pool2d(chances, chances.shape[2] // tokens.shape[2]).split(1, 1))


def coarse_regions(tokens: Tensor) -> Regions:
    """On the probes' own grid, which is finer than the tokens'. A region that the picture lacks
    is exactly 0."""
    return Regions(*_chances(tokens).split(1, 1))


def regions_of(tokens: Tensor, picture: Tensor) -> Regions:
    """At the size of `picture`, whose tokens these are, and along its edges."""
    chances, size = decided(_chances(tokens), 2), size_of(picture)
    cell = size[0] / tokens.shape[2]
    chances[:, _SKY : _SKY + 1] = _spread(chances[:, _SKY : _SKY + 1], picture)
    regions = picture.new_zeros(1, len(NAMES), *size)
    present = chances[0].flatten(1).any(1).nonzero()[:, 0]
    if len(outlined := present[present < _OUTLINED]):
        regions[:, outlined] = guided(picture, chances[:, outlined], max(1, 0.3 * cell), 3e-4)
    regions[:, _OUTLINED:] = resize(chances[:, _OUTLINED:], size)
    return Regions(*decided(regions, 2).split(1, 1))


def decided(shares: Tensor, steepness: float) -> Tensor:
    """Pushed away from a half, towards 0 and 1."""
    return (shares - 0.5).mul_(steepness).add_(0.5).clamp_(0, 1)


def _spread(sky: Tensor, picture: Tensor) -> Tensor:
    """The probes stop up to a cell short of what stands against a sky. Its colour does not."""
    colours = resize(picture, size_of(sky))
    near, sums = gaussian(torch.cat([sky, sky * colours], 1), 4).split([1, 3], 1)
    distance = (colours - sums / (near + 1e-6)).norm(dim=1, keepdim=True)
    return sky.maximum((2 - distance / 0.04).clamp(0, 1) * (12 * near - 0.3).clamp(0, 1))


def _chances(tokens: Tensor) -> Tensor:
    """A channel for each of `NAMES`."""
    probes = read_probes(shipped("probes"), tokens.device)
    # Neighbouring tokens answer separately, and the blur hides the seams between them.
    chances = gaussian(probes(tokens.float()), 0.8).sigmoid_()
    chances *= _certain(chances, probes.split)
    for part, whole in _PARTS_OF_WHOLES:
        chances[:, NAMES.index(whole)].clamp_(min=chances[:, NAMES.index(part)])
    return chances


def _certain(chances: Tensor, split: int) -> Tensor:
    """1 on and beside each patch that is sure somewhere, as in Canny's hysteresis."""
    likely = F.max_pool2d(chances, split) > 0.15
    best = F.max_pool2d(F.avg_pool2d(chances, split, 1), split, ceil_mode=True)
    sure = best > best.new_tensor([_SURE.get(name, 0.85) for name in NAMES]).view(-1, 1, 1)
    kept, grown = sure.float(), F.max_pool2d(sure.float(), 3, 1, 1)
    while not torch.equal(kept, grown * likely):
        kept = grown * likely
        grown = F.max_pool2d(kept, 3, 1, 1)
    return F.interpolate(grown, scale_factor=split)

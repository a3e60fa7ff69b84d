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
_PARTS = (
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


def chances(tokens: Tensor) -> Tensor:
    """A channel for each of `NAMES`, on the probes' grid, which is finer than the tokens'."""
    probes = read_probes(shipped("probes"), tokens.device)
    # Neighbouring tokens answer separately, and the blur hides the seams between them.
    found = gaussian(probes(tokens.float()), 0.8).sigmoid_()
    for part, whole in _PARTS:
        within = found[:, NAMES.index(whole)]
        within.clamp_(min=found[:, NAMES.index(part)])
    return found


def probed(tokens: Tensor) -> Regions:
    """The share of each token's cell that each region takes."""
    fine = chances(tokens)
    return Regions(*F.avg_pool2d(fine, fine.shape[2] // tokens.shape[2]).split(1, 1))


def regions_of(tokens: Tensor, picture: Tensor) -> Regions:
    """At the size of `picture`, whose tokens these are, and along its edges."""
    fine, size = decided(chances(tokens), 2), size_of(picture)
    cell = size[0] / tokens.shape[2]
    outlined = guided(picture, fine[:, :_OUTLINED], max(1.0, 0.3 * cell), 3e-4)
    rest = resize(fine[:, _OUTLINED:], size)
    return Regions(*decided(torch.cat([outlined, rest], 1), 2).split(1, 1))


def decided(shares: Tensor, steepness: float) -> Tensor:
    """Pushed away from a half, towards 0 and 1."""
    return (shares - 0.5).mul_(steepness).add_(0.5).clamp_(0, 1)

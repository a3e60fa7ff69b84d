"""Pulling each feature towards its nearest in the painting, after Kolkin and others (2022)."""

from dataclasses import dataclass, field

import torch
import torch.nn.functional as F
from torch import Tensor

from impasto.networks.vgg import stride
from impasto.ops.nearest import best_matches, principal_axes
from impasto.ops.statistics import as_rows

SPACING = 4
"""The early layers are averaged over squares of this many pixels."""
KEYS = 2048
_AXES = 39
# What a key pays for being near many queries. Without it, a few dull places would serve for all.
_HUB_PRICE = 0.3


def spacing(layer: str) -> int:
    return max(SPACING, stride(layer))


def pooled(features: Tensor, layer: str) -> Tensor:
    side = spacing(layer) // stride(layer)
    return (F.avg_pool2d(features, side, ceil_mode=True) if side > 1 else features).float()


@dataclass(frozen=True)
class Steering:
    """What else counts in a match: the product of a place's `wants` with a key's `offers`."""

    wants: Tensor
    offers: Tensor
    matches: dict[tuple[int, int], Tensor] = field(default_factory=dict)
    """By the corner of each block of the picture. They last until they are cleared."""


@dataclass(frozen=True)
class Bank:
    """Some of a painting's features at one layer."""

    directions: Tensor
    axes: Tensor
    keys: Tensor

    @staticmethod
    def of(rows: Tensor) -> Bank:
        axes = principal_axes(rows - rows.mean(0), _AXES)
        return Bank(F.normalize(rows, dim=1), axes, _shortened(rows, axes))

    @torch.no_grad()
    def nearest(
        self, features: Tensor, corner: tuple[int, int], steering: Steering | None
    ) -> Tensor:
        """As rows, the direction of each feature's nearest. They lie at that `corner` of a map."""
        if steering and corner in steering.matches:
            return steering.matches[corner]
        queries, keys = _shortened(as_rows(features), self.axes), self.keys
        if steering:
            wants = steering.wants[..., corner[0] :, corner[1] :]
            wants = as_rows(wants[..., : features.shape[2], : features.shape[3]])
            queries, keys = torch.cat([queries, wants], 1), torch.cat([keys, steering.offers], 1)
        hubs = (queries[:: len(queries) // 256 | 1] @ keys.T).amax(0)
        keys = torch.cat([keys, -_HUB_PRICE * hubs[:, None]], 1)
        found = self.directions[best_matches(F.pad(queries, (0, 1), value=1), keys)]
        if steering:
            steering.matches[corner] = found
        return found


def _shortened(rows: Tensor, axes: Tensor) -> Tensor:
    """With the picture's own mean taken out, or all of a photo would pick the same few places."""
    along = rows @ axes
    return F.normalize(along - along.mean(0), dim=1)


def cosines(rows: Tensor, targets: Tensor) -> Tensor:
    """Of each row with a unit target."""
    found: Tensor = torch.linalg.vecdot(rows, targets) * (rows.square().sum(1) + 1e-6).rsqrt()
    return found

"""Pulling each feature towards its nearest in the painting, after Kolkin and others (2022)."""

from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from impasto.networks.vgg import stride
from impasto.ops.nearest import best_matches, principal_axes

SPACING = 4
"""The early layers are averaged over squares of this many pixels."""
KEYS = 2048
_AXES = 39
# What a key pays for being near many queries. Without it, a few dull places would serve for all.
_HUB_PRICE = 0.3


def pooled(features: Tensor, layer: str) -> Tensor:
    side = SPACING // stride(layer)
    return (F.avg_pool2d(features, side, ceil_mode=True) if side > 1 else features).float()


@dataclass(frozen=True)
class Bank:
    """Some of a painting's features at one layer."""

    rows: Tensor
    axes: Tensor
    keys: Tensor

    @staticmethod
    def of(rows: Tensor) -> Bank:
        axes = principal_axes(rows - rows.mean(0), _AXES)
        along = rows @ axes
        return Bank(rows, axes, F.normalize(along - along.mean(0)))

    @torch.no_grad()
    def nearest(
        self, rows: Tensor, steering: tuple[Tensor, Tensor] | None = None, spread: float = 1
    ) -> Tensor:
        """Each row's nearest, by cosine. To that, `steering` adds the product of two more rows: one
        for each of these, and one for each of the bank's. At a `spread` of 1 the rows' own mean is
        taken out, so that they pick from all of the painting; at 0, the painting's."""
        along, keys = rows @ self.axes, self.keys
        queries = F.normalize(along - (self.rows.mean(0) @ self.axes).lerp(along.mean(0), spread))
        if steering:
            queries, keys = torch.cat([queries, steering[0]], 1), torch.cat([keys, steering[1]], 1)
        hubs = (queries[:: len(queries) // 256 | 1] @ keys.T).amax(0)
        keys = torch.cat([keys, -_HUB_PRICE * hubs[:, None]], 1)
        return self.rows[best_matches(F.pad(queries, (0, 1), value=1), keys)]


class _Cosines(torch.autograd.Function):
    """Autograd would take six passes over the rows on the way back."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, targets: Tensor) -> Tensor:
        inverse = (torch.linalg.vector_norm(rows, dim=1, keepdim=True) ** 2 + 1e-6).rsqrt_()
        found: Tensor = (rows * targets).sum(1, keepdim=True) * inverse
        ctx.save_for_backward(rows, targets, found, inverse)
        return found[:, 0]

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        rows, targets, found, inverse = ctx.saved_tensors
        return targets.addcmul(rows, -found * inverse).mul_(gradient[:, None] * inverse), None


def cosines(rows: Tensor, targets: Tensor) -> Tensor:
    """Of each row with its fixed target, times that target's length."""
    found: Tensor = _Cosines.apply(rows, targets)
    return found

"""Statistics of feature maps. All come back in float32, whatever the features' type."""

from typing import Any

import torch
from torch import Tensor

from impasto.size import Size


def positions(features: Tensor) -> Tensor:
    """N × C × H × W as N × HW × C, which for channels-last tensors is no copy."""
    return features.permute(0, 2, 3, 1).flatten(1, 2)


def as_rows(maps: Tensor) -> Tensor:
    """One picture's C × H × W as HW × C."""
    return positions(maps)[0]


def as_map(rows: Tensor, size: Size) -> Tensor:
    return rows.reshape(1, *size, -1).permute(0, 3, 1, 2)


class _Gram(torch.autograd.Function):
    """Autograd would take two products on the way back; symmetry makes it one."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor) -> Tensor:
        ctx.save_for_backward(rows)
        return (rows.mT @ rows).float() / rows.shape[1]

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        rows: Tensor = ctx.saved_tensors[0]
        return rows @ ((gradient + gradient.mT) / rows.shape[1]).to(rows.dtype)


def gram(features: Tensor) -> Tensor:
    """F Fᵀ / M for each picture, where F is channels × M positions."""
    matrix: Tensor = _Gram.apply(positions(features))
    return matrix


def channel_mean(features: Tensor) -> Tensor:
    return features.mean((2, 3), dtype=torch.float32)


def mean_and_deviation(features: Tensor) -> tuple[Tensor, Tensor]:
    variance, mean = torch.var_mean(features.float(), (2, 3), correction=0)
    return mean, (variance + 1e-6).sqrt()


def moments(matrix: Tensor, mean: Tensor) -> Tensor:
    """Channel means, then deviations, from a Gram matrix and the means."""
    variance = matrix.diagonal(dim1=1, dim2=2) - mean.square()
    return torch.cat([mean, (variance.clamp_min(0) + 1e-6).sqrt()], 1)

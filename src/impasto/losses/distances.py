"""Distances between pictures' features and colours. Each gives one value for each picture."""

import torch
import torch.nn.functional as F
from torch import Tensor

from impasto.ops.colour import Palette, colour_quantiles
from impasto.ops.statistics import channel_mean

# Keeps a relative distance finite for a flat painting, whose statistics are nearly zero.
TINY = 1e-3
_EVENNESS = 0.2


def relative_distance(value: Tensor, target: Tensor) -> Tensor:
    """‖value − target‖ / ‖target‖. Not squared, so layers need no weights of their own."""
    distance: Tensor = (value - target).flatten(1).norm(dim=1)
    size: Tensor = target.flatten(1).norm(dim=1)
    return distance / (size + TINY)


def gram_weights(target: Tensor, evenness: float = _EVENNESS) -> Tensor:
    """Wᵢⱼ = (dᵢdⱼ)^−½, where d is the target's diagonal plus its mean / `evenness`.

    W stops a few loud channels from deciding the whole picture.
    """
    energy = target.diagonal(dim1=1, dim2=2)
    scale = (energy + energy.mean(1, keepdim=True) / evenness + TINY).rsqrt()
    return scale[:, :, None] * scale[:, None, :]


def gram_distance(matrix: Tensor, target: Tensor, evenness: float = _EVENNESS) -> Tensor:
    """‖W∘(G − A)‖ / ‖W∘A‖. Gatys and others (2016) square the plain difference."""
    weight = gram_weights(target, evenness)
    return relative_distance(matrix * weight, target * weight)


def sampled_distance(first: Tensor, second: Tensor, target: Tensor, trust: float) -> Tensor:
    """The relative distance of a whole picture's statistic, from those of two patches of it.

    The patches' mean is off by sampling error, which their difference measures. Left in, that
    error rewards a dull picture that is the same everywhere; `trust` of it is taken out.
    """
    squared = ((first + second) / 2 - target).flatten(1).square().sum(1)
    error = (first - second).flatten(1).square().sum(1) / 4
    size: Tensor = target.flatten(1).norm(dim=1)
    return (torch.maximum(squared - trust * error, squared / 10) + 1e-12).sqrt() / (size + TINY)


def centred(features: Tensor) -> Tensor:
    return features.float() - channel_mean(features)[..., None, None]


def content_sums(features: Tensor, target: Tensor) -> Tensor:
    """Σ F², Σ F P and each channel's Σ F, for a centred target P. They add up over blocks."""
    values = features.float()
    products = [values.square().sum((1, 2, 3)), (values * target).sum((1, 2, 3))]
    return torch.cat([torch.stack(products, 1), values.sum((2, 3))], 1)


def cosine_distance(sums: Tensor, count: int, energy: Tensor) -> Tensor:
    """From `content_sums` over `count` positions, and the target's Σ P²."""
    spread = (sums[:, 0] - sums[:, 2:].square().sum(1) / count).clamp_min(0) + TINY
    return 1 - sums[:, 1] * (spread * (energy + TINY)).rsqrt()


def content_distance(features: Tensor, target: Tensor) -> Tensor:
    """1 − the cosine between feature maps with each channel centred.

    Unlike Gatys's squared difference, it does not ask for the photo's contrast or colours.
    """
    target, count = centred(target), features[0, 0].numel()
    return cosine_distance(content_sums(features, target), count, target.square().sum((1, 2, 3)))


def palette_distance(palette: Palette, target: Palette) -> Tensor:
    """‖Δ mean‖² + ‖Δ covariance‖ of RGB."""
    spread: Tensor = (palette.covariance - target.covariance).flatten(1).norm(dim=1)
    return (palette.mean - target.mean).square().sum(1) + spread


def quantile_distance(pictures: Tensor, target: Tensor) -> Tensor:
    """The sliced Wasserstein distance to the colours whose `colour_quantiles` are `target`."""
    return (colour_quantiles(pictures, target.shape[2]) - target).abs().mean((1, 2))


def grid_pattern(pictures: Tensor, period: int) -> Tensor:
    """The RMS of whatever repeats every `period` pixels, which must divide both sides."""
    detail = pictures - F.avg_pool2d(pictures, period + 1, 1, period // 2, count_include_pad=False)
    cell = F.pixel_unshuffle(detail, period).mean((2, 3))
    return (cell.square().mean(1) + 1e-12).sqrt()


def roughness(pictures: Tensor) -> Tensor:
    """The mean squared difference of neighbouring pixels, down plus across."""
    down, across = (pictures.diff(dim=axis).square().sum((1, 2, 3)) for axis in (2, 3))
    return (down + across) / pictures[0].numel()


def total_variation(pictures: Tensor) -> Tensor:
    """The mean difference of neighbouring pixels, down plus across. A sharp edge costs no more
    than a soft one. Differences of a few levels count as their squares."""
    steps = (pictures.diff(dim=axis).square().mean(1) for axis in (2, 3))
    down, across = ((step + 0.02**2).sqrt().sum((1, 2)) for step in steps)
    return (down + across) / pictures[0, 0].numel()

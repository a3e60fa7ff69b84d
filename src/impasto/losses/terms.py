"""Losses on one VGG layer, each written as a function of sums over positions.

Sums add up across blocks, which is what lets a print-size gradient be exact in little memory.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from impasto.blend import StyleBlend
from impasto.losses.distances import (
    TINY,
    centred,
    content_sums,
    cosine_distance,
    gram_distance,
    relative_distance,
)
from impasto.losses.nearest import KEYS, Bank, cosines, pooled
from impasto.networks.vgg import Vgg
from impasto.ops.colour import weighted_sum
from impasto.ops.feature_patches import patch_error, pooled_bank
from impasto.ops.histograms import channel_quantiles, match_histograms
from impasto.ops.nearest import sampled
from impasto.ops.statistics import as_rows, channel_mean, gram, moments
from impasto.ops.tiles import Region
from impasto.runtime.blocks import features_of

_MRF_SIDE, _MRF_STRIDE, _MRF_PATCHES = 3, 2, 2048
_QUANTILES = 1024


@dataclass(frozen=True)
class Term:
    layer: str
    weight: float
    sums: Callable[[Tensor, Region], Tensor]
    """From the features of a region, and where it lies in the whole map."""
    loss: Callable[[Tensor, int], Tensor]
    """From the sums over all regions, and the number of positions."""

    def __call__(self, features: Tensor) -> Tensor:
        """Weighted, on a whole map."""
        whole = slice(None), slice(None)
        return self.weight * self.loss(self.sums(features, whole), _count(features))


def _count(features: Tensor) -> int:
    return features.shape[2] * features.shape[3]


def content_cosine(layer: str, weight: float, target: Tensor) -> Term:
    """1 − the cosine with the target, each channel centred."""
    target = centred(target)
    energy = target.square().sum()
    return Term(
        layer,
        weight,
        lambda features, region: content_sums(features, target[..., *region]),
        lambda total, count: cosine_distance(total, count, energy)[0],
    )


class _SumOfSquares(torch.autograd.Function):
    """Autograd would take three passes over a large map on the way back."""

    @staticmethod
    def forward(ctx: Any, values: Tensor) -> Tensor:
        ctx.save_for_backward(values)
        return (values * values).sum().float()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        values: Tensor = ctx.saved_tensors[0]
        return values * (2 * gradient).to(values.dtype)


def content_squared(layer: str, weight: float, target: Tensor) -> Term:
    """½ Σ (F − P)², as in Gatys, Ecker and Bethge (2016)."""

    def sums(features: Tensor, region: Region) -> Tensor:
        total: Tensor = _SumOfSquares.apply(features - target[..., *region].to(features.dtype))
        return total

    return Term(layer, weight, sums, lambda total, _: total / 2)


def content_relative(layer: str, weight: float, target: Tensor) -> Term:
    """Σ (F − P)² / Σ P²: the same, but in units that every layer shares."""
    return content_squared(
        layer, 2 * weight / (float(target.float().square().sum()) + TINY), target
    )


def _gram_and_mean(features: Tensor) -> Tensor:
    return torch.cat([gram(features), channel_mean(features)[:, None]], 1)


def _covariance(matrix: Tensor, mean: Tensor) -> Tensor:
    return matrix - mean[:, :, None] * mean[:, None, :]


def statistic_term(
    kind: str,
    layer: str,
    weight: float,
    styles: Sequence[Tensor],
    shares: Sequence[float],
    squared: bool,
) -> Term:
    """The distance between Gram matrices (Gatys), means and deviations (Li and others, 2017) or
    centred covariances (CORAL; Peng and Saenko, 2018).

    `squared` gives Σ (G − A)² / (4 N² M²), and the same mean square for the other two.
    """
    measure = gram if kind == "gram" else _gram_and_mean

    def statistic(values: Tensor) -> Tensor:
        if kind == "gram":
            return values
        return (moments if kind == "meanvar" else _covariance)(values[:, :-1], values[:, -1])

    target = weighted_sum([statistic(measure(style)) for style in styles], shares)

    def loss(total: Tensor, count: int) -> Tensor:
        value = statistic(total / count)
        if squared:
            return (value - target).square().mean() / 4
        if kind == "meanvar":
            return relative_distance(value, target)[0]
        return gram_distance(value, target)[0]

    return Term(layer, weight, lambda features, _: measure(features) * _count(features), loss)


def _error_term(
    layer: str, weight: float, error: Callable[[Tensor], Tensor], energy: Tensor, squared: bool
) -> Term:
    """`error` gives a sum of squares and how many values it covers."""

    def loss(total: Tensor, count: int) -> Tensor:
        mean = total[0] / total[1].detach()
        return mean if squared else (mean / (energy + TINY) + 1e-8).sqrt()

    return Term(layer, weight, lambda features, _: error(features), loss)


def histogram_term(
    layer: str, weight: float, styles: Sequence[Tensor], shares: Sequence[float], squared: bool
) -> Term:
    """The distance from features to their histogram-matched copy, which is held constant."""
    quantiles = weighted_sum([channel_quantiles(style, _QUANTILES) for style in styles], shares)

    def error(features: Tensor) -> Tensor:
        total = (features.float() - match_histograms(features, quantiles)).square().sum()
        return torch.stack([total, total.new_tensor(features.numel())])

    return _error_term(layer, weight, error, quantiles.square().mean(), squared)


def mrf_term(
    layer: str, weight: float, styles: Sequence[Tensor], shares: Sequence[float], squared: bool
) -> Term:
    """The distance from each 3 × 3 patch to its nearest in the painting."""
    bank = pooled_bank(styles, shares, _MRF_SIDE, _MRF_PATCHES)
    energy = bank.float().square().mean()
    return _error_term(layer, weight, lambda f: patch_error(f, bank, _MRF_STRIDE), energy, squared)


def nearest_in(bank: Bank, layer: str, weight: float) -> Term:
    """1 − the mean cosine of each feature with its nearest in the bank."""

    def sums(features: Tensor, _: Region) -> Tensor:
        found = as_rows(pooled(features, layer))
        errors = 1 - cosines(found, F.normalize(bank.nearest(found)))
        return torch.stack([errors.sum(), errors.new_tensor(len(errors))])

    return Term(layer, weight, sums, lambda total, _: total[0] / total[1].detach())


def nearest_term(
    layer: str, weight: float, styles: Sequence[Tensor], shares: Sequence[float], squared: bool
) -> Term:
    """With a bank that each painting fills by its share."""
    each = [as_rows(pooled(style, layer)) for style in styles]
    offered = [
        rows[sampled(rows.new_ones(len(rows)), max(1, round(share * min(KEYS, len(rows)))))]
        for rows, share in zip(each, shares, strict=True)
    ]
    return nearest_in(Bank.of(torch.cat(offered)), layer, weight)


def style_terms(
    vgg: Vgg,
    kind: str,
    layers: Mapping[str, float],
    styles: StyleBlend,
    weight: float = 1.0,
    squared: bool = False,
) -> list[Term]:
    """One term for each layer. Their weights are scaled to add up to `weight`."""
    found = [features_of(vgg, painting, layers) for painting in styles.paintings]
    make, total = STYLE_TERMS[kind], sum(layers.values())
    return [
        make(name, weight * share / total, [maps[name] for maps in found], styles.shares, squared)
        for name, share in layers.items()
    ]


STYLE_TERMS: Mapping[str, Callable[[str, float, Sequence[Tensor], Sequence[float], bool], Term]] = {
    "histogram": histogram_term,
    "mrf": mrf_term,
    "nearest": nearest_term,
    **{kind: partial(statistic_term, kind) for kind in ("gram", "meanvar", "coral")},
}

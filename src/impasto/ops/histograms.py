"""Per-channel histogram matching (Risser, Wilmot and Barnes, 2017)."""

import torch
from torch import Tensor

from impasto.ops.resample import averaged


def channel_quantiles(features: Tensor, count: int) -> Tensor:
    """C × count: each channel's sorted values, averaged in `count` runs."""
    return averaged(features.flatten(2).float().sort(2).values, (features.shape[1], count))[0]


@torch.no_grad()
def match_histograms(features: Tensor, quantiles: Tensor) -> Tensor:
    """Give each value the target's value of the same rank."""
    values = features[0].flatten(1).float().contiguous()
    ranks = torch.arange(values.shape[1], device=values.device)
    wanted = quantiles[:, (2 * ranks + 1) * quantiles.shape[1] // (2 * len(ranks))]
    order = values.argsort(dim=1, stable=True)
    return torch.empty_like(values).scatter_(1, order, wanted).view(features.shape)

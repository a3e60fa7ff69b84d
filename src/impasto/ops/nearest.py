"""Finding the best of many vectors, and shortening them for it."""

import torch
import torch.nn.functional as F
from torch import Tensor

# Scores at a time, so that they stay in cache.
_SCORES, _GROUP = 1 << 19, 32


def best_matches(queries: Tensor, keys: Tensor) -> Tensor:
    """For each row of `queries`, the row of `keys` with which it has the largest product."""
    count = len(keys)
    keys = torch.cat([keys, keys[:1].expand(-count % _GROUP, -1)])
    found = []
    for part in queries.split(max(1, _SCORES // len(keys))):
        # A maximum is ten times as quick as its index, so the index is sought among few.
        scores = (part @ keys.T).view(len(part), -1, _GROUP)
        column = scores.amax(1).argmax(1)
        row = scores[torch.arange(len(part), device=part.device), :, column].argmax(1)
        found.append(row * _GROUP + column)
    best = torch.cat(found)
    return best.where(best < count, 0)


def soft_nearest(
    queries: Tensor, keys: Tensor, values: Tensor, priors: Tensor | float = 0
) -> Tensor:
    """For each query, the mean of the keys' `values`, weighted by exp(prior − distance² / 2)."""
    offsets = (priors - keys.square().sum(1, keepdim=True) / 2).T
    means = []
    for part in queries.split(max(1, _SCORES // len(keys))):
        scores = torch.addmm(offsets, part, keys.T)
        # Clamped, since the tiniest floats are a hundred times as slow to multiply.
        weights = scores.sub_(scores.amax(1, keepdim=True)).clamp_(min=-30).exp_()
        means.append(weights @ values / weights.sum(1, keepdim=True))
    return torch.cat(means)


def principal_axes(rows: Tensor, count: int) -> Tensor:
    """Orthonormal columns that span most of the rows' energy, by a step of subspace iteration."""
    some = rows[:: max(1, len(rows) // 1000)]
    start = some[:: max(1, len(some) // count)][:count].T
    # On the CPU, since Apple's MPS has no QR.
    axes: Tensor = torch.linalg.qr((some.T @ (some @ start)).cpu()).Q.to(rows.device)
    return F.pad(axes, (0, count - axes.shape[1]))


def sampled(weights: Tensor, count: int, phase: float = 0.5) -> Tensor:
    """Indices spread evenly over the weights' total, so each comes about as often as it weighs."""
    totals = weights.flatten().cpu().double().cumsum(0)
    # Golden steps, which do not fall into line with a picture's rows.
    marks = (phase + torch.arange(count, dtype=torch.float64) * 0.6180339887498949) % 1
    return torch.searchsorted(totals, marks * totals[-1], right=True).to(weights.device)

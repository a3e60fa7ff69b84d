"""Moving a picture's colours onto a given set of colours."""

import torch
from torch import Tensor

from impasto.ops.colour import Palette

_KNOTS, _TABLE = 17, 256
# A steeper curve turns noise into specks, and a flatter one wipes out shapes.
_SLOPES = 0.35, 3.0


def curved(values: Tensor, sample: Tensor, target: Tensor) -> Tensor:
    """Each row of `values` through the rising curve, of bounded slope, that gives that row of
    `sample` the quantiles of that row of `target`."""
    ranks = torch.linspace(0.01, 0.99, _KNOTS, device=values.device)
    knots, wanted = (x.quantile(ranks, dim=1).T.contiguous() for x in (sample, target))
    steps = knots.diff()
    rises = wanted.diff().clamp(_SLOPES[0] * steps, _SLOPES[1] * steps)
    curve = torch.cat([knots[:, :1], rises], 1).cumsum(1)
    shifts = curve + (wanted - curve).mean(1, keepdim=True) - knots
    # The shifts on an even grid, where a value finds its own without a search.
    low, span = knots[:, :1], knots[:, -1:] - knots[:, :1] + 1e-6
    grid = low + span * torch.linspace(0, 1, _TABLE, device=values.device)
    below = (torch.searchsorted(knots, grid) - 1).clamp(0, _KNOTS - 2)
    along = ((grid - knots.gather(1, below)) / (steps.gather(1, below) + 1e-6)).clamp(0, 1)
    table = shifts.gather(1, below).lerp(shifts.gather(1, below + 1), along)
    places = ((values - low) * ((_TABLE - 1) / span)).round_().clamp_(0, _TABLE - 1)
    return values + table.gather(1, places.long())


def transported(picture: Tensor, colours: Tensor) -> Tensor:
    """Sliced transport (Pitié and others, 2007) onto 3 × N colours, along the channels and then
    along the colours' own principal axes."""
    pixels = picture[0].flatten(1)
    step = pixels.shape[1] // 4096 | 1
    for axes in (torch.eye(3, device=picture.device), Palette.of(colours[None]).axes()[0]):
        values = axes @ pixels
        pixels = axes.T @ curved(values, values[:, ::step], axes @ colours)
    return pixels.view(picture.shape)

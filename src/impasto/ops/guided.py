"""The guided filter (He, Sun and Tang, 2010), fitted at a reduced size (He and Sun, 2015)."""

import torch
import torch.nn.functional as F
from torch import Tensor

from impasto.ops.filters import gaussian
from impasto.ops.resample import resize, size_of
from impasto.size import scaled


def guided(guide: Tensor, values: Tensor, deviation: float, plain: float) -> Tensor:
    """`values` of any size, smoothed over `deviation` pixels of the RGB `guide`, but not across
    its edges. Where the guide's variance is below `plain`, it has no edge."""
    shrink = max(1.0, deviation / 2)
    size = scaled(size_of(guide), 1 / shrink)
    small, values = resize(guide, size), resize(values, size)

    def around(maps: Tensor) -> Tensor:
        return gaussian(maps, deviation / shrink)

    both = torch.cat([small, values], 1)
    means, products = around(both)[0], around((small[:, :, None] * both[:, None]).flatten(1, 2))
    covariance = products[0].unflatten(0, (3, -1)) - means[:3, None] * means
    own = covariance[:, :3] + plain * torch.eye(3, device=guide.device)[..., None, None]
    # The inverse of each 3 × 3 matrix by cross products, which is far quicker than a solver.
    adjugate = torch.linalg.cross(own.roll(-1, 0), own.roll(-2, 0), dim=1)
    slopes = (adjugate[:, :, None] * covariance[:, 3:]).sum(1) / (own[0] * adjugate[0]).sum(0)
    offsets = means[3:] - (slopes * means[:3, None]).sum(0)
    fitted = around(torch.cat([offsets[None], slopes]))
    result, *slope = F.interpolate(fitted, size_of(guide), mode="bilinear").chunk(4)
    for channel, factor in zip(guide.split(1, 1), slope, strict=True):
        result.addcmul_(channel, factor)
    return result

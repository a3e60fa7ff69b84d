"""Keeps a painting network from using the picture's edge as a landmark.

Left free, it finds the edge through its padding and paints there whatever a crop lacks. That is
much of a crop, but on a whole picture it is a band along the sides.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from impasto.networks.generated import instance_norm, rescale, scale_and_shift
from impasto.networks.style_model import StyleModel
from impasto.ops.colour import Palette
from impasto.ops.resample import BORDER

_CELL, _LARGEST_MIDDLE = 4, 112


def paint_with_edge_loss(
    network: StyleModel, photos: Tensor, noise: Tensor, weight: float
) -> tuple[Tensor, dict[str, Tensor]]:
    """The painted crops, and how much their middles change when painted on their own."""
    source = Palette.of(photos)
    if not weight:
        return network(photos, source, noise, instance_norm), {}
    moments: dict[str, tuple[Tensor, Tensor]] = {}

    def measure(name: str, features: Tensor, gain: Tensor, bias: Tensor) -> Tensor:
        mean = features.mean((0, 2, 3), dtype=torch.float32)
        centred = features - mean[:, None, None]
        moments[name] = mean, centred.square().mean((0, 2, 3))
        return reuse(name, features, gain, bias)

    def reuse(name: str, features: Tensor, gain: Tensor, bias: Tensor) -> Tensor:
        return rescale(features, *scale_and_shift(*moments[name], gain, bias))

    painted = network(photos, source, noise, measure)
    side = photos.shape[2]
    margin = max(side // 5, (side - _LARGEST_MIDDLE) // 2) // network.multiple * network.multiple
    alone = network(_inset(photos, margin), source, _inset(noise, margin), reuse)
    # What lies within the mirrored frame is never shown.
    change = _inset(alone - _inset(painted, margin), min(BORDER, margin // 2))
    return painted, {"edge": weight * F.avg_pool2d(change, _CELL).abs().mean()}


def _inset(pictures: Tensor, margin: int) -> Tensor:
    height, width = pictures.shape[2:]
    return pictures[..., margin : height - margin, margin : width - margin]

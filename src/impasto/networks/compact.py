"""The compact painting network: a small U whose fourteen kernels all come from outside."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from impasto.networks.generated import (
    Conv,
    Norm,
    Weights,
    convolve,
    double,
    fold,
    instance_norm,
    is_large,
    unfold,
)
from impasto.ops.tiles import spans


@dataclass(frozen=True)
class Layer:
    """Convolve, normalise, then in this order: add noise, double, add a skip, and a ReLU."""

    name: str
    conv: Conv
    stride: int = 1
    noise: int = 0
    """The side of its spots: noise at a layer's own scale gives flat areas broad strokes too."""
    doubles: bool = False
    skip: str = ""
    relu: bool = True


# Its input is the photo and one channel of noise, with each 2 × 2 pixels in the channels.
GRAPH = (
    Layer("down2", Conv(16, 32)),
    Layer("down4", Conv(32, 48), stride=2, noise=4),
    Layer("down8", Conv(48, 64), stride=2, noise=8),
    Layer("deep1a", Conv(64, 64)),
    Layer("deep1b", Conv(64, 64), skip="down8", relu=False),
    Layer("deep2a", Conv(64, 64)),
    Layer("deep2b", Conv(64, 64), skip="deep1b", relu=False),
    Layer("up4", Conv(64, 48), doubles=True, skip="down4"),
    Layer("mid4a", Conv(48, 48)),
    Layer("mid4b", Conv(48, 48), skip="up4", relu=False),
    Layer("up2", Conv(48, 32), doubles=True, skip="down2"),
    Layer("mid2", Conv(32, 32)),
    Layer("up1", Conv(32, 16), relu=False),
)
# After a last doubling and ReLU. It has no norm, so it can run in bands that stay in cache.
OUTPUT = Layer("output", Conv(16, 3), relu=False)
MULTIPLE = 8
# How far from a pixel the inputs that decide it can lie, rounded up to MULTIPLE.
REACH = 80
_BAND_ROWS = 24


def run_graph[T](features: T, execute: Callable[[Layer, T, T | None], T]) -> T:
    """Each executor gives one layer's result from its input and its skip."""
    skipped, kept = {layer.skip for layer in GRAPH}, dict[str, T]()
    for layer in GRAPH:
        features = execute(layer, features, kept.pop(layer.skip, None))
        if layer.name in skipped:
            kept[layer.name] = features
    return features


def paint(weights: Weights, white: Tensor, noise: Tensor, norm: Norm = instance_norm) -> Tensor:
    """Whitened photos and one channel of unit noise in; paintings in whitened colours out."""
    count = len(weights["output.kernel"])

    def execute(layer: Layer, features: Tensor, skip: Tensor | None) -> Tensor:
        kernel, gain, bias = (weights[f"{layer.name}.{k}"] for k in ("kernel", "gain", "bias"))
        features = convolve(features, kernel, layer.stride)
        features = norm(layer.name, features, gain.flatten(), bias.flatten())
        if layer.noise:
            spots = F.avg_pool2d(noise, layer.noise) * layer.noise
            amounts = weights[f"{layer.name}.noise"][..., None, None].to(spots.dtype)
            features = features + fold(spots * amounts, count)
        features = double(features) if layer.doubles else features
        features = features if skip is None else features.add_(skip)
        return features.relu_() if layer.relu else features

    source = F.pixel_unshuffle(fold(torch.cat([white, noise], 1), count), 2)
    return unfold(_finish(weights, run_graph(source, execute)), count)


def _finish(weights: Weights, half: Tensor) -> Tensor:
    kernels = weights["output.kernel"] * weights["output.gain"][..., None, None, None]

    def band(part: Tensor) -> Tensor:
        return convolve(double(part).relu_(), kernels, bias=weights["output.bias"])

    if not is_large(half):
        return band(half)
    bands = spans(half.shape[2], _BAND_ROWS, margin=1, multiple=1)
    return torch.cat(
        [band(half[:, :, rows.read])[:, :, _doubled(rows.inside())] for rows in bands], 2
    )


def _doubled(rows: slice) -> slice:
    return slice(2 * rows.start, 2 * rows.stop)

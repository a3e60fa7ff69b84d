"""The compact painting network: a small U whose fourteen kernels all come from outside."""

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

LAYERS = {
    "down2": Conv(16, 32),
    "down4": Conv(32, 48),
    "down8": Conv(48, 64),
    "deep1a": Conv(64, 64),
    "deep1b": Conv(64, 64),
    "deep2a": Conv(64, 64),
    "deep2b": Conv(64, 64),
    "up4": Conv(64, 48),
    "mid4a": Conv(48, 48),
    "mid4b": Conv(48, 48),
    "up2": Conv(48, 32),
    "mid2": Conv(32, 32),
    "up1": Conv(32, 16),
    "output": Conv(16, 3),
}
# Layers that also take noise at their own scale, so that flat areas get broad strokes too.
NOISY = {"down4": 4, "down8": 8}
MULTIPLE = 8
# How far from a pixel the inputs that decide it can lie, rounded up to MULTIPLE.
REACH = 80
_BAND_ROWS = 24


def paint(weights: Weights, white: Tensor, noise: Tensor, norm: Norm = instance_norm) -> Tensor:
    """Whitened photos and one channel of unit noise in; paintings in whitened colours out."""
    count = len(weights["output.kernel"])

    def layer(name: str, features: Tensor, stride: int = 1) -> Tensor:
        features = convolve(features, weights[f"{name}.kernel"], stride)
        gain, bias = weights[f"{name}.gain"].flatten(), weights[f"{name}.bias"].flatten()
        features = norm(name, features, gain, bias)
        if name in NOISY:
            coarse = F.avg_pool2d(noise, NOISY[name]) * NOISY[name]
            amounts = weights[f"{name}.noise"][..., None, None].to(coarse.dtype)
            features = features + fold(coarse * amounts, count)
        return features

    def residual(name: str, features: Tensor) -> Tensor:
        return features + layer(f"{name}b", layer(f"{name}a", features).relu_())

    source = fold(torch.cat([white, noise], 1), count)
    half = layer("down2", F.pixel_unshuffle(source, 2)).relu_()
    quarter = layer("down4", half, 2).relu_()
    eighth = residual("deep2", residual("deep1", layer("down8", quarter, 2).relu_()))
    quarter = residual("mid4", double(layer("up4", eighth)).add_(quarter).relu_())
    half = layer("mid2", double(layer("up2", quarter)).add_(half).relu_()).relu_()
    return unfold(_finish(weights, layer("up1", half)), count)


def _finish(weights: Weights, half: Tensor) -> Tensor:
    """The only step at full size. It has no norm, so it can run in bands that stay in cache."""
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

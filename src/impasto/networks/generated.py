"""Convolutions whose weights differ from picture to picture, as a meta network makes them."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from impasto.ops.resample import channels_last

Weights = dict[str, Tensor]
"""A painting network's tensors by name, with one row for each picture, or one for all."""

Norm = Callable[[str, Tensor, Tensor, Tensor], Tensor]
"""(layer name, features, gain, bias) → normalised features. Tiles and video supply their own."""

EPSILON = 1e-4
CACHE_VALUES = 1 << 20


@dataclass(frozen=True)
class Conv:
    inputs: int
    outputs: int
    side: int = 3

    @property
    def shape(self) -> tuple[int, int, int, int]:
        return self.outputs, self.inputs, self.side, self.side

    @property
    def fan_in(self) -> int:
        return self.inputs * self.side**2


def fold(batch: Tensor, count: int) -> Tensor:
    """Lay `count` pictures side by side in the channels, so one grouped call serves them all.

    With one set of weights nothing moves, and the batch shares its norms' statistics.
    """
    if count > 1:
        batch = batch.reshape(-1, count * batch.shape[1], *batch.shape[2:])
    return channels_last(batch)


def unfold(folded: Tensor, count: int) -> Tensor:
    return folded if count == 1 else folded.reshape(-1, folded.shape[1] // count, *folded.shape[2:])


def convolve(
    folded: Tensor, kernels: Tensor, stride: int = 1, bias: Tensor | None = None
) -> Tensor:
    """Convolve each folded picture with its own kernel. Zero padding would darken the edges."""
    offsets = None if bias is None else bias.flatten().to(folded.dtype)
    weight, margin = kernels.flatten(0, 1).to(folded.dtype), kernels.shape[-1] // 2

    def padded(part: Tensor) -> Tensor:
        part = F.pad(part, (margin,) * 4, "replicate") if margin else part
        return F.conv2d(part, weight, offsets, stride, groups=len(kernels))

    if margin != 1 or not is_large(folded):
        return padded(folded)
    # Padding copies the whole map; it is cheaper to let zeros in and redo the four edges.
    result = F.conv2d(folded, weight, offsets, stride, 1, groups=len(kernels))
    for axis in (2, 3):
        result.narrow(axis, 0, 1).copy_(padded(folded.narrow(axis, 0, 2)).narrow(axis, 0, 1))
        if (folded.shape[axis] - 1) % stride == 0:
            last = padded(folded.narrow(axis, -1 - stride, 1 + stride)).narrow(axis, -1, 1)
            result.narrow(axis, -1, 1).copy_(last)
    return result


def is_large(features: Tensor) -> bool:
    """Whether this is plain painting of a map too large for the CPU's cache."""
    if torch.is_grad_enabled() or torch.compiler.is_compiling() or not features.is_cpu:
        return False
    return features.numel() > CACHE_VALUES and min(features.shape[2:]) > 2


def double(features: Tensor) -> Tensor:
    return F.interpolate(features, scale_factor=2.0, mode="bilinear")


def scale_and_shift(
    mean: Tensor, variance: Tensor, gain: Tensor, bias: Tensor
) -> tuple[Tensor, Tensor]:
    """A norm with known statistics, as one factor and one offset for each channel."""
    scale = gain * (variance + EPSILON).rsqrt()
    return scale, bias - mean * scale


def rescale(features: Tensor, scale: Tensor, shift: Tensor, in_place: bool = False) -> Tensor:
    scale, shift = (vector[:, None, None].to(features.dtype) for vector in (scale, shift))
    return torch.addcmul(shift, features, scale, out=features if in_place else None)


def instance_norm(name: str, folded: Tensor, gain: Tensor, bias: Tensor) -> Tensor:
    # For a batch of one this is instance norm, and unlike that it has a channels-last kernel.
    return F.batch_norm(folded, None, None, gain, bias, training=True, eps=EPSILON)

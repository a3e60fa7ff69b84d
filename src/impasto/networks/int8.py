"""A frozen 3×3 convolution and ReLU in 8-bit integers, forward and back.

On an x86 CPU without bfloat16 instructions this is the fastest way through VGG. Its rounding
is small beside the noise of a training batch.
"""

from functools import cached_property
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

# AVX2 adds pairs of products in 16 bits, which 8-bit weights would overflow.
WEIGHT_LEVELS = 63
_GEOMETRY = ([1, 1], [0, 0], [1, 1], 1)  # stride, padding, dilation, groups


class _Kernel:
    def __init__(self, weight: Tensor) -> None:
        self.scales = weight.abs().amax((1, 2, 3)).clamp_min(1e-12) / WEIGHT_LEVELS
        self.zeros = torch.zeros(len(weight), dtype=torch.int64)
        levels = (weight / self.scales.view(-1, 1, 1, 1)).round().to(torch.int8).contiguous()
        self.sums = levels.sum((1, 2, 3)) * self.scales
        self.packed = torch.ops.onednn.qconv_prepack(levels, self.scales, 1.0, 0, *_GEOMETRY, None)

    def __call__(self, levels: Tensor, step: float, bias: Tensor, activation: str) -> Tensor:
        result: Tensor = torch.ops.onednn.qconv2d_pointwise(
            *(levels, step, 0, self.packed, self.scales, self.zeros, bias),
            *(*_GEOMETRY, 1.0, 0, torch.float32, activation, [], ""),
        )
        return result


def _quantise(values: Tensor, step: float, zero: int) -> Tensor:
    return torch.add(values.new_tensor(zero + 0.5), values, alpha=1 / step).to(torch.uint8)


class _Convolve(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, features: Tensor, layer: "Int8Layer", padding: str) -> Tensor:
        step = max(features.permute(0, 2, 3, 1).max().item(), 1e-12) / 255
        levels = F.pad(_quantise(features, step, 0), (1, 1, 1, 1), padding)
        result = layer.ahead(levels, step, layer.bias, "relu")
        ctx.layer = layer
        ctx.save_for_backward(result)
        return result

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        gradient = torch.ops.aten.threshold_backward(gradient, ctx.saved_tensors[0], 0)
        low, high = gradient.permute(0, 2, 3, 1).aminmax()
        step = max(-low.item(), high.item(), 1e-30) / 127
        # The padding counts as constant: its gradient would add half the work on small maps.
        levels = F.pad(_quantise(gradient, step, 128), (1, 1, 1, 1), value=128)
        # The offset goes in as a bias, since a zero point makes oneDNN repack on every call.
        return ctx.layer.back(levels, step, -128 * step * ctx.layer.back.sums, "none"), None, None


class Int8Layer:
    """Takes non-negative features of one picture, since one step size serves the whole tensor."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        self._weight, self.bias = weight, bias
        self.ahead = _Kernel(weight)

    @cached_property
    def back(self) -> _Kernel:
        return _Kernel(self._weight.transpose(0, 1).flip(2, 3))

    def __call__(self, features: Tensor, padding: str) -> Tensor:
        result: Tensor = _Convolve.apply(features, self, padding)
        return result

"""Convolutions in 8-bit integers, and VGG's layer in them, forward and back.

On an x86 CPU this is the fastest way through VGG. Its rounding is small beside the noise of a
training batch.
"""

from functools import cached_property
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

# AVX2 adds pairs of products in 16 bits, which 8-bit weights would overflow.
WEIGHT_LEVELS = 63


class Kernel:
    """Convolves bytes. `sums` is what it gives where all of them are 1."""

    def __init__(self, weight: Tensor, groups: int = 1) -> None:
        self.side, self._groups = weight.shape[-1], groups
        self._scales = weight.abs().amax((1, 2, 3)).clamp_min(1e-12) / WEIGHT_LEVELS
        self._zeros = torch.zeros(len(weight), dtype=torch.int64)
        levels = (weight / self._scales.view(-1, 1, 1, 1)).round().to(torch.int8).contiguous()
        self.sums = levels.sum((1, 2, 3)) * self._scales
        self._packed = torch.ops.onednn.qconv_prepack(
            levels, self._scales, 1.0, 0, [1, 1], [0, 0], [1, 1], groups, None
        )

    def __call__(
        self,
        levels: Tensor,
        factor: Tensor | float,
        offset: Tensor,
        dtype: torch.dtype,
        stride: int = 1,
        margin: int = 0,
        onto: tuple[Tensor, float] | None = None,
        activation: str = "none",
    ) -> Tensor:
        """convolution × factor + offset. `onto` is bytes to add and overwrite, and their factor.

        Signed values need their zero in `offset`: a zero point makes oneDNN repack on every call.
        """
        inputs = (levels, 1.0, 0, self._packed, self._scales * factor, self._zeros)
        geometry = ([stride] * 2, [margin] * 2, [1, 1], self._groups)
        output = (1.0, 0, None if dtype == torch.uint8 else dtype)
        convolve = torch.ops.onednn.qconv2d_pointwise
        if onto:
            added = (onto[1], 0, "sum", 1.0)
            result: Tensor = convolve.binary(
                *inputs, onto[0], offset, *geometry, *output, *added, activation, [], ""
            )
        else:
            result = convolve(*inputs, offset, *geometry, *output, activation, [], "")
        return result


def to_bytes(values: Tensor) -> Tensor:
    """Cut to whole numbers. Only by way of 16 bits does torch convert many at a time."""
    return values.to(torch.int16).to(torch.uint8)


def _quantise(values: Tensor, step: float, zero: int) -> Tensor:
    if values.dtype == torch.bfloat16:
        # From 128 up it holds no halves, so adding one before the cut would not round.
        return to_bytes(torch.add(values.new_tensor(zero), values, alpha=1 / step).round_())
    return to_bytes(torch.add(values.new_tensor(zero + 0.5), values, alpha=1 / step))


class _Convolve(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, features: Tensor, layer: Int8Layer, padding: str) -> Tensor:
        step = max(features.permute(0, 2, 3, 1).max().item(), 1e-12) / 254
        levels, margin = _quantise(features, step, 0), int(padding == "constant")
        levels = levels if margin else F.pad(levels, (1, 1, 1, 1), padding)
        result = layer.ahead(levels, step, layer.bias, features.dtype, 1, margin, activation="relu")
        ctx.layer = layer
        ctx.save_for_backward(result)
        return result

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        gradient = torch.ops.aten.threshold_backward(gradient, ctx.saved_tensors[0], 0)
        low, high = gradient.permute(0, 2, 3, 1).aminmax()
        step = max(-low.item(), high.item(), 1e-30) / 126
        # The padding counts as constant: its gradient would add half the work on small maps.
        levels = F.pad(_quantise(gradient, step, 128), (1, 1, 1, 1), value=128)
        offset = -128 * step * ctx.layer.back.sums
        return ctx.layer.back(levels, step, offset, gradient.dtype), None, None


class Int8Layer:
    """Takes non-negative features of one picture, since one step size serves the whole tensor."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        self._weight, self.bias = weight, bias
        self.ahead = Kernel(weight)

    @cached_property
    def back(self) -> Kernel:
        return Kernel(self._weight.transpose(0, 1).flip(2, 3))

    def __call__(self, features: Tensor, padding: str) -> Tensor:
        result: Tensor = _Convolve.apply(features, self, padding)
        return result

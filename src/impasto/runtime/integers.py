"""The compact painting network in 8-bit integers, for the fine strokes of large pictures.

Once a norm's statistics are known it is a factor and an offset, so a layer's convolution, norm,
skip and ReLU become one call that reads and writes bytes. The ReLU is the bytes' floor.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import torch
import torch.nn.functional as F
from torch import Tensor

from impasto.networks import compact
from impasto.networks.int8 import Kernel, to_bytes
from impasto.networks.style_model import StyleModel
from impasto.ops.colour import Palette, affine
from impasto.ops.tiles import spans
from impasto.runtime.statistics import SharedNorm

# How many deviations of a typical channel, and of the whitened photo, the bytes span.
_SPREAD, _INPUT_SPREAD = 14.0, 5.0
_INPUT_STEP = _INPUT_SPREAD / 127
_MEASURED_POSITIONS = 6_000
_BAND_ROWS = 48
# What zero padding spoils in these layers stays within the picture's frame.
_LAST_LAYERS = ("mid2", "up1")


@dataclass(frozen=True)
class Levels:
    """Features as bytes, each standing for (byte − zero) × step."""

    values: Tensor
    step: float
    zero: int

    def padded(self, margin: int) -> Levels:
        """With that much of the edge repeated. On bytes `F.pad` takes four times as long."""
        count, channels, height, width = self.values.shape
        rows = self.values.new_empty(count, height + 2 * margin, width + 2 * margin, channels)
        rows[:, margin:-margin, margin:-margin] = self.values.permute(0, 2, 3, 1)
        for axis in (1, 2):
            rows.narrow(axis, 0, margin).copy_(rows.narrow(axis, margin, margin))
            rows.narrow(axis, -margin, margin).copy_(rows.narrow(axis, -2 * margin, margin))
        return replace(self, values=rows.permute(0, 3, 1, 2))


class Int8Model:
    """Paints like a compact `StyleModel` of one style, to within its rounding."""

    multiple, reach = compact.MULTIPLE, compact.REACH

    def __init__(self, model: StyleModel) -> None:
        self._model = model
        self._weights = {name: weight[0] for name, weight in model.weights.items()}

    def __reduce__(self) -> tuple[type[Int8Model], tuple[StyleModel]]:
        # Packed kernels cannot be pickled, and a painter may be sent to another process.
        return Int8Model, (self._model,)

    def __call__(self, photos: Tensor, source: Palette, noise: Tensor, norm: SharedNorm) -> Tensor:
        # Rows first, and then by halves, which is cheaper than pooling each from the noise.
        spots = {4: F.avg_pool2d(noise.unflatten(2, (-1, 4)).sum(3), (1, 4))}
        spots[8] = F.avg_pool2d(spots[4], 2, divisor_override=2)

        def execute(layer: compact.Layer, features: Levels, skip: Levels | None) -> Levels:
            name, kernel = layer.name, self._kernels[layer.name]
            margin = int(name in _LAST_LAYERS)
            stride = 2 if layer is compact.GRAPH[0] else layer.stride
            if not margin:
                features = features.padded((kernel.side - 1) // 2)
            gain, bias = self._weights[f"{name}.gain"], self._weights[f"{name}.bias"]
            scale, shift = norm.factors(name, lambda: _sample(kernel, features, stride), gain, bias)
            onto = None if layer.doubles else skip
            if layer.noise:
                size = float(self._weights[f"{name}.noise"].abs().max()) * _INPUT_SPREAD
                onto = _convolve(
                    self._kernels[f"{name}.noise"], _noise_levels(spots[layer.noise]), size, True
                )
            size, signed = (
                float(gain.square().mean().sqrt()) * _SPREAD,
                layer.doubles or not layer.relu,
            )
            result = _convolve(kernel, features, size, signed, scale, shift, onto, stride, margin)
            return self._double(layer, result, skip) if layer.doubles else result

        return self._finish(compact.run_graph(_input_levels(photos, source, noise), execute))

    def _double(self, layer: compact.Layer, low: Levels, skip: Levels | None) -> Levels:
        """Doubling bilinearly is repeating each pixel, and then a blur."""
        repeated = replace(low, values=F.interpolate(low.values, scale_factor=2.0))
        margin, blur = int(layer.name == "up2"), self._kernels[f"{layer.name}.blur"]
        repeated = repeated if margin else repeated.padded(1)
        return _convolve(blur, repeated, 127 * low.step, not layer.relu, onto=skip, margin=margin)

    def _finish(self, half: Levels) -> Tensor:
        """Full size is held as 2 × 2 blocks in the channels, in bands that stay in cache."""
        count, _, height, width = half.values.shape
        double, output = self._kernels["double"], self._kernels["output"]
        bias = self._model.palette.colour(self._weights["output.bias"].view(1, 3, 1, 1)).flatten()
        bias = bias.repeat_interleave(4)
        # From signed bytes to ones of half the step, which start at zero.
        offset = -2 * half.zero * double.sums
        # Two neighbours move as one double, which halves the slow, strided copy.
        painted = torch.empty(count, 3, height, 2, width, dtype=torch.float64)
        for rows in spans(height, _BAND_ROWS, margin=1, multiple=1):
            blocks = double(half.values[:, :, rows.read], 2.0, offset, torch.uint8, margin=1)
            colours = output(blocks, half.step / 2, bias, torch.float32)[:, :, rows.inside()]
            pairs = colours.permute(0, 2, 3, 1).view(torch.float64).unflatten(3, (3, 2))
            painted[:, :, rows.own] = pairs.permute(0, 3, 1, 4, 2)
        return painted.view(torch.float32).flatten(2, 3)

    @cached_property
    def _kernels(self) -> dict[str, Kernel]:
        weights = {
            n.name: self._weights[f"{n.name}.kernel"] for n in (*compact.GRAPH, compact.OUTPUT)
        }
        # On the pixels themselves, at twice the stride, so that they need not be unshuffled.
        weights["down2"] = F.pixel_shuffle(weights["down2"], 2)
        weights["double"] = _doubling_into_blocks(weights["output"].shape[1])
        colours = self._model.palette.root()[0] * self._weights["output.gain"]
        weights["output"] = _on_blocks(torch.einsum("co,oihw->cihw", colours, weights["output"]))
        kernels = {name: Kernel(weight) for name, weight in weights.items()}
        taps = torch.tensor([0.25, 0.5, 0.25])
        for layer in compact.GRAPH:
            name, channels = layer.name, layer.conv.outputs
            if layer.noise:
                kernels[f"{name}.noise"] = Kernel(self._weights[f"{name}.noise"].view(-1, 1, 1, 1))
            if layer.doubles:
                kernels[f"{name}.blur"] = Kernel(
                    taps.outer(taps).repeat(channels, 1, 1, 1), channels
                )
        return kernels


def _convolve(
    kernel: Kernel,
    features: Levels,
    size: float,
    signed: bool,
    scale: Tensor | float = 1.0,
    shift: Tensor | float = 0.0,
    onto: Levels | None = None,
    stride: int = 1,
    margin: int = 0,
) -> Levels:
    """convolution × scale + shift, which reaches `size`, added in place `onto` other features.
    Unless it is `signed`, a ReLU follows."""
    shift = shift - features.zero * features.step * kernel.sums * scale
    if onto:
        size = (size**2 + ((255 - onto.zero) * onto.step) ** 2) ** 0.5
        shift = shift - onto.zero * onto.step
    zero = 128 if signed else 0
    step = max(size, 1e-6) / (255 - zero)
    added = (onto.values, onto.step / step) if onto else None
    factor, offset = features.step * scale / step, shift / step + zero
    values = kernel(features.values, factor, offset, torch.uint8, stride, margin, added)
    return Levels(values, step, zero)


def _sample(kernel: Kernel, features: Levels, stride: int) -> Tensor:
    """The convolution at evenly spread positions: an odd step meets every phase of the strides."""
    step = int((features.values[:, 0].numel() / _MEASURED_POSITIONS) ** 0.5 / stride) | 1
    step = min(step, min(features.values.shape[2:]) // (16 * stride) | 1)
    offset = -features.zero * features.step * kernel.sums
    return kernel(features.values, features.step, offset, torch.float32, step * stride)


def _input_levels(photos: Tensor, source: Palette, noise: Tensor) -> Levels:
    matrix, offset = (part / _INPUT_STEP for part in source.whitening())
    count, _, height, width = photos.shape
    values = torch.empty(count, height, width, 4, dtype=torch.uint8).permute(0, 3, 1, 2)
    for rows in spans(height, _BAND_ROWS, margin=0, multiple=1):
        white = affine(photos[:, :, rows.own], matrix, offset + 128.5)
        for channel, levels in enumerate(white.clamp_(0, 255).short().unbind(1)):
            values[:, channel, rows.own] = levels
        values[:, 3:, rows.own] = _noise_levels(noise[:, :, rows.own]).values
    return Levels(values, _INPUT_STEP, 128)


def _noise_levels(noise: Tensor) -> Levels:
    return Levels(to_bytes((noise / _INPUT_STEP).add_(128.5).clamp_(0, 255)), _INPUT_STEP, 128)


def _doubling_into_blocks(channels: int) -> Tensor:
    """A 2 × 2 kernel that gives the four doubled pixels which lie between four of a map's."""
    taps = torch.tensor([[0.75, 0.25], [0.25, 0.75]])
    return torch.einsum("oi,yh,xw->oyxihw", torch.eye(channels), taps, taps).flatten(0, 2)


def _on_blocks(kernel: Tensor) -> Tensor:
    """A 3 × 3 kernel as a 2 × 2 one, from four such blocks to the four pixels in their middle."""
    shifted = [F.pad(kernel, (x, 1 - x, y, 1 - y)) for y in (0, 1) for x in (0, 1)]
    return F.pixel_unshuffle(torch.stack(shifted, 1).flatten(0, 1), 2)

"""The image transformation network of Johnson and others (2016), with its weights passed in.

Instance norm follows every convolution but the last (Ulyanov and others, 2016).
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from impasto.networks.generated import Conv, Norm, Weights, convolve, fold, unfold

OUTER = ("first", "output")
_BLOCKS = 5


def layers(width: int) -> dict[str, Conv]:
    """`width` is the papers' b."""
    residual = {
        f"res{n}{half}": Conv(4 * width, 4 * width) for n in range(_BLOCKS) for half in "ab"
    }
    return {
        "first": Conv(3, width, 9),
        "down2": Conv(width, 2 * width),
        "down4": Conv(2 * width, 4 * width),
        **residual,
        "up2": Conv(4 * width, 2 * width),
        "up1": Conv(2 * width, width),
        "output": Conv(width, 3, 9),
    }


def paint(transposed: bool, weights: Weights, photos: Tensor, _noise: Tensor, norm: Norm) -> Tensor:
    """Enlarges by transposed convolutions as published, or by repeating pixels, which leaves
    no checkerboard (Odena and others, 2016)."""
    count = len(weights["first.kernel"])

    def normalise(name: str, features: Tensor) -> Tensor:
        return norm(
            name, features, weights[f"{name}.gain"].flatten(), weights[f"{name}.bias"].flatten()
        )

    def layer(name: str, features: Tensor, stride: int = 1) -> Tensor:
        return normalise(name, convolve(features, weights[f"{name}.kernel"], stride))

    def enlarge(name: str, features: Tensor) -> Tensor:
        if not transposed:
            return layer(name, F.interpolate(features, scale_factor=2.0))
        kernels = weights[f"{name}.kernel"].transpose(1, 2).flatten(0, 1).to(features.dtype)
        return normalise(name, F.conv_transpose2d(features, kernels, None, 2, 1, 1, count))

    features = layer("first", fold(photos - 0.5, count)).relu_()
    features = layer("down4", layer("down2", features, 2).relu_(), 2).relu_()
    for n in range(_BLOCKS):
        features = features + layer(f"res{n}b", layer(f"res{n}a", features).relu_())
    features = enlarge("up1", enlarge("up2", features).relu_()).relu_()
    painted = convolve(features, weights["output.kernel"], bias=weights["output.bias"])
    # The factor starts training near grey, not far outside the range of colours.
    return unfold(painted, count) / 4 + 0.5


class Learned(nn.Module):
    """Ordinary weights for some layers, with a gain and a bias for each of `styles`."""

    def __init__(self, convs: dict[str, Conv], styles: int = 1) -> None:
        super().__init__()
        self.kernels = nn.ParameterDict(
            {name: torch.randn(conv.shape) / conv.fan_in**0.5 for name, conv in convs.items()}
        )
        self.gains = nn.ParameterDict(
            {
                name: torch.ones(styles, conv.outputs)
                for name, conv in convs.items()
                if name != "output"
            }
        )
        self.biases = nn.ParameterDict(
            {name: torch.zeros(styles, conv.outputs) for name, conv in convs.items()}
        )

    def forward(self, shares: Tensor) -> Weights:
        """`shares` is pictures × styles: Dumoulin's conditional instance norm, with mixing."""
        return {
            **{
                f"{name}.kernel": k.expand(len(shares), *k.shape)
                for name, k in self.kernels.items()
            },
            **{f"{name}.gain": shares @ gain for name, gain in self.gains.items()},
            **{f"{name}.bias": shares @ bias for name, bias in self.biases.items()},
        }

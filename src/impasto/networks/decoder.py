"""A slim decoder from VGG's relu3_1, for AdaIN and style swap."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from impasto.networks.generated import Conv, Norm, convolve, double, instance_norm
from impasto.ops.colour import Palette, affine
from impasto.ops.resample import channels_last

LAYER = "relu3_1"
_LAYERS = {
    "squeeze": Conv(256 + 16, 64, 1),
    "near1a": Conv(64, 64),
    "near1b": Conv(64, 64),
    "down": Conv(64, 96),
    "far1a": Conv(96, 96),
    "far1b": Conv(96, 96),
    "back": Conv(96, 64),
    "near2a": Conv(64, 64),
    "near2b": Conv(64, 64),
    "up2": Conv(64, 32),
    "mid": Conv(32, 32),
    "up1": Conv(32, 16),
    "output": Conv(16, 3),
}
MULTIPLE, REACH = 8, 96
# From a palette's narrowest axis to its widest. The narrow ones owe their spread to a few small
# accents, and matching it in full would tint whole areas.
_SPREADS = (0.7, 0.9, 1.0)

Restyle = Callable[[Tensor, Norm], Tensor]


class Decoder(nn.Module):
    """Has no norms: they would undo the statistics that carry the style."""

    def __init__(self) -> None:
        super().__init__()
        self.kernels = nn.ParameterDict(
            {
                name: torch.randn(conv.shape) / conv.fan_in**0.5 * (0.3 if name[-1] == "b" else 1)
                for name, conv in _LAYERS.items()
            }
        )
        self.biases = nn.ParameterDict(
            {name: torch.zeros(c.outputs) for name, c in _LAYERS.items()}
        )

    def forward(self, features: Tensor, noise: Tensor) -> Tensor:
        def layer(name: str, x: Tensor, stride: int = 1) -> Tensor:
            return convolve(x, self.kernels[name][None], stride, self.biases[name])

        def residual(name: str, x: Tensor) -> Tensor:
            return x + layer(f"{name}b", layer(f"{name}a", x.relu()).relu_())

        inputs = torch.cat([features / 4, F.pixel_unshuffle(noise, 4).to(features.dtype)], 1)
        near = residual("near1", layer("squeeze", channels_last(inputs)))
        far = residual("far1", layer("down", near.relu(), 2))
        near = residual("near2", near + double(layer("back", far.relu())))
        half = layer("mid", double(layer("up2", near.relu())).relu_()).relu_()
        return layer("output", double(layer("up1", half)).relu_()).float() / 2 + 0.5


@dataclass(frozen=True)
class Autoencoder:
    """Colour match, VGG, restyle the features, decode, and set the palette's moments again."""

    features: Callable[[Tensor], Tensor]
    """VGG's, at LAYER."""
    decoder: Decoder
    restyle: Restyle
    palette: Palette
    dtype: torch.dtype
    multiple: int = MULTIPLE
    reach: int = REACH

    def __call__(
        self, photos: Tensor, source: Palette, noise: Tensor, norm: Norm = instance_norm
    ) -> Tensor:
        return self.decode(self.encode(photos, source, norm), noise, norm)

    def encode(self, photos: Tensor, source: Palette, norm: Norm = instance_norm) -> Tensor:
        matched = self.palette.colour(source.whiten(photos)).clamp(0, 1)
        return self.restyle(self.features(matched), norm)

    def decode(self, features: Tensor, noise: Tensor, norm: Norm = instance_norm) -> Tensor:
        white = self.palette.whiten(self.decoder(features.to(self.dtype), noise))
        # Along R, G and B, three right variances could still add up to a washed-out picture.
        axes, zero = self.palette.axes(), white.new_zeros(3)
        even = norm("colour", affine(white, axes, zero[None]), white.new_tensor(_SPREADS), zero)
        return self.palette.colour(affine(even, axes.mT, zero[None]))

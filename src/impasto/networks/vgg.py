"""VGG-16 and VGG-19 as frozen feature extractors (Simonyan and Zisserman, 2015)."""

from collections.abc import Callable, Collection, Mapping
from copy import copy
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from impasto.errors import OptionError
from impasto.networks.int8 import Int8Layer
from impasto.ops.resample import channels_last, halve

DEPTHS = {"vgg16": (2, 2, 3, 3, 3), "vgg19": (2, 2, 4, 4, 4)}
WIDTHS = (64, 128, 256, 512, 512)
CONTENT_LAYER = "relu3_3"
STYLE_LAYERS = ("relu1_2", "relu2_2", "relu3_3", "relu4_3")
# For a run of few steps. The deep layers' gradients are large and noisy, and at equal shares they
# keep the early layers from settling.
STYLE_SHARES = dict(zip(STYLE_LAYERS, (1.4, 1.3, 0.8, 0.5), strict=True))
PIXELS = "rgb"
_LEVELS_PER_DEVIATION = 255 * 0.226


def layout(name: str) -> dict[str, int]:
    """Each layer's paper name, and its convolution's index in torchvision's `features`."""
    indices, index = {}, 0
    for block, depth in enumerate(DEPTHS[name], 1):
        for place in range(1, depth + 1):
            indices[f"relu{block}_{place}"] = index
            index += 2
        index += 1
    return indices


def tensor_shapes(name: str) -> dict[str, tuple[int, ...]]:
    shapes: dict[str, tuple[int, ...]] = {}
    inputs = 3
    for layer, index in layout(name).items():
        shapes[f"features.{index}.weight"] = (width(layer), inputs, 3, 3)
        shapes[f"features.{index}.bias"] = (width(layer),)
        inputs = width(layer)
    return shapes


def stride(layer: str) -> int:
    """How many pixels apart a layer's positions are."""
    return 1 if layer == PIXELS else 1 << (int(layer[4]) - 1)


def width(layer: str) -> int:
    return 3 if layer == PIXELS else WIDTHS[int(layer[4]) - 1]


def standardised(pictures: Tensor) -> Tensor:
    """In deviations from ImageNet's mean colour."""
    mean = pictures.new_tensor([0.485, 0.456, 0.406])
    deviation = pictures.new_tensor([0.229, 0.224, 0.225])
    return (pictures - mean.view(3, 1, 1)) / deviation.view(3, 1, 1)


def _convolve(weight: Tensor, bias: Tensor, features: Tensor, padding: str) -> Tensor:
    if padding == "constant":
        return F.conv2d(features, weight, bias, padding=1).relu_()
    return F.conv2d(F.pad(features, (1, 1, 1, 1), padding), weight, bias).relu_()


class Vgg:
    """Maps sRGB pictures to named feature maps. With `integers` it convolves in 8 bits."""

    def __init__(
        self,
        name: str,
        weights: Mapping[str, Tensor],
        device: torch.device,
        dtype: torch.dtype,
        integers: bool,
    ) -> None:
        self.name, self.device, self._float, self._integers = name, device, dtype, integers
        self._weights, self._layout = weights, layout(name)
        self._layers: dict[str, Callable[[Tensor, str], Tensor]] = {}
        self._averages = self._in_levels = False

    @property
    def layer_names(self) -> list[str]:
        return [PIXELS, *self._layout]

    def check(self, layers: Collection[str]) -> None:
        for layer in layers:
            if layer not in self.layer_names:
                known = ", ".join(self.layer_names)
                raise OptionError(f"{self.name} has no layer '{layer}'; it has {known}")

    def stride(self, layer: str) -> int:
        return stride(layer)

    def reach(self, layers: Collection[str]) -> int:
        """How many pixels beyond its own cell the deepest of these layers sees."""
        names = self.layer_names
        return sum(stride(name) for name in names[1 : max(map(names.index, layers)) + 1])

    def classic(self, in_levels: bool = True) -> Vgg:
        """As the papers ran it: pooling averages, and features are in 8-bit levels, since Caffe's
        VGG takes its pixels so. Torchvision's takes them in deviations, which are 58 levels."""
        other = copy(self)
        other._averages, other._in_levels = True, in_levels
        return other

    def __call__(
        self, pictures: Tensor, layers: Collection[str], padding: str = "replicate"
    ) -> dict[str, Tensor]:
        """Repeating the edge makes a small crop look like part of a larger picture. "constant"
        pads features with zeros as VGG was trained; pixels never, since that draws a frame."""
        if self._integers and len(pictures) > 1:
            each = [self(picture[None], layers, padding) for picture in pictures]
            return {layer: torch.cat([found[layer] for found in each]) for layer in layers}
        found = {PIXELS: pictures} if PIXELS in layers else {}
        features = channels_last(standardised(pictures).to(self._float))
        for name in self._layout:
            if len(found) == len(set(layers)):
                break
            if name.endswith("_1") and name != "relu1_1":
                features = (
                    halve(features) if self._averages else F.max_pool2d(features, 2, ceil_mode=True)
                )
            features = self._layer(name)(features, "replicate" if name == "relu1_1" else padding)
            if name in layers:
                found[name] = features * _LEVELS_PER_DEVIATION if self._in_levels else features
        return found

    def _layer(self, name: str) -> Callable[[Tensor, str], Tensor]:
        """Converted on first use: most work never reaches the last block."""
        if name not in self._layers:
            with torch.inference_mode(False):
                weight, bias = (
                    self._weights[f"features.{self._layout[name]}.{part}"].to(self.device)
                    for part in ("weight", "bias")
                )
                if self._integers and name != "relu1_1":
                    self._layers[name] = Int8Layer(weight.float(), bias.float())
                else:
                    weight = channels_last(weight.to(self._float))
                    self._layers[name] = partial(_convolve, weight, bias.to(self._float))
        return self._layers[name]

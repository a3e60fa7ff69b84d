"""A style as a plain torch module."""

from dataclasses import dataclass, replace
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from impasto.files import Output
from impasto.networks.generated import EPSILON
from impasto.networks.style_model import StyleModel
from impasto.ops.colour import Factor, Palette, iterated_roots
from impasto.ops.noise import noise_at, noise_tables
from impasto.ops.resample import BORDER, mirrored
from impasto.options.painting import FileName
from impasto.weights.file import write_weights
from impasto.weights.networks import store_style


class StyleNetwork(nn.Module):
    """Paints a batch, N × 3 × H × W from 0 to 1, each picture with its own statistics.

    Gradients reach its input, and after `requires_grad_()` its weights.
    """

    mean: Tensor
    covariance: Tensor
    root: Tensor
    values: Tensor
    signs: Tensor

    def __init__(self, model: StyleModel, seed: int = 0) -> None:
        super().__init__()
        self.architecture, self._names = model.architecture, list(model.weights)
        self.weights = nn.ParameterList(weight.clone() for weight in model.weights.values())
        buffers = vars(model.palette) | {"root": model.palette.root()}
        buffers["values"], buffers["signs"] = noise_tables(seed)
        for name, tensor in buffers.items():
            self.register_buffer(name, tensor.to(model.palette.mean.device, copy=True))
        self.requires_grad_(False).eval()

    def forward(self, photos: Tensor) -> Tensor:
        multiple, (height, width) = self.architecture.multiple, photos.shape[2:]
        rows, columns = (
            torch.arange((side + 2 * BORDER + multiple - 1) // multiple * multiple) - BORDER
            for side in (height, width)
        )
        rows, columns = rows.to(photos.device), columns.to(photos.device)
        framed = photos.index_select(2, mirrored(rows, height))
        framed = framed.index_select(3, mirrored(columns, width))
        noise = noise_at((self.values, self.signs), rows, columns).expand_as(framed[:, :1])
        model = replace(self.model(), palette=_KnownRoot(self.mean, self.covariance, self.root))
        painted = model(framed, _Iterated(**vars(Palette.of(photos))), noise, _norm)
        return painted.narrow(2, BORDER, height).narrow(3, BORDER, width).clamp(0, 1)

    def model(self) -> StyleModel:
        weights = dict(zip(self._names, self.weights, strict=True))
        return StyleModel(self.architecture, weights, Palette(self.mean, self.covariance))

    def save(self, path: FileName) -> None:
        """As a style file, which is taken wherever a tuned one is."""
        write_weights(store_style(self.model()), Output(Path(path)).check())


@dataclass(frozen=True)
class _Iterated(Palette):
    def inverse_root(self, floor: float, factor: Factor) -> Tensor:
        return iterated_roots(self.covariance, floor, torch.eye(3).to(self.mean))[1]


@dataclass(frozen=True)
class _KnownRoot(Palette):
    known: Tensor

    def root(self, floor: float = 0.0, factor: Factor = "sqrt") -> Tensor:
        return self.known


def _norm(name: str, features: Tensor, gain: Tensor, bias: Tensor) -> Tensor:
    return F.instance_norm(features, weight=gain, bias=bias, eps=EPSILON)

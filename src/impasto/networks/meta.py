"""The compact meta network: a painting's Gram matrices in, a painting network's weights out.

After Liu, Jiang, Ye and Wang (2020). Their dense layers on 76,128 Gram entries become a learned
projection of each matrix, and their groups of 128 become a few coefficients on basis kernels.
"""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from impasto.networks import compact
from impasto.networks.factored import FactoredMeta
from impasto.networks.generated import Weights
from impasto.networks.published import PublishedMeta
from impasto.networks.style_model import COMPACT
from impasto.networks.summary import COLOUR_VALUES, MOMENT_VALUES, POOLED_SIDES, Summary

_BASES, _HIDDEN, _PROJECTED = 8, 256, 24


class Standardise(nn.Module):
    """Centres and scales each entry by its statistics over the training paintings."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(shape))
        self.register_buffer("deviation", torch.ones(shape))

    def fit(self, examples: Tensor) -> None:
        deviation, mean = torch.std_mean(examples, 0, correction=0)
        self.mean.copy_(mean)
        self.deviation.copy_(deviation + 0.1 * deviation.mean() + 1e-3)

    def forward(self, values: Tensor) -> Tensor:
        # Clamped, so a painting unlike any seen in training still gets a sane network.
        return ((values - self.mean) / self.deviation).clamp(-5, 5)


class GramReader(nn.Module):
    """Reduces a matrix G to Pᵀ G Q and its diagonal."""

    def __init__(self, side: int) -> None:
        super().__init__()
        self.left = nn.Parameter(torch.randn(_PROJECTED, side))
        self.right = nn.Parameter(torch.randn(side, _PROJECTED))

    def forward(self, matrix: Tensor) -> Tensor:
        reduced = self.left @ matrix @ self.right / matrix.shape[-1]
        return torch.cat([reduced.flatten(1), matrix.diagonal(dim1=1, dim2=2)], 1)


class Head(nn.Module):
    """Makes one layer: kernel = shared + Σ coefficient × basis / √bases, a gain and a bias."""

    def __init__(self, layer: compact.Layer) -> None:
        super().__init__()
        conv, self.shape = layer.conv, layer.conv.shape
        self.vectors = ["gain", "bias"] + ["noise"] * bool(layer.noise)
        self.kernels = nn.Parameter(
            torch.randn(1 + _BASES, conv.outputs, conv.fan_in) / conv.fan_in**0.5
        )
        self.dense = nn.Linear(_HIDDEN, _BASES + len(self.vectors) * conv.outputs)
        with torch.no_grad():
            self.dense.weight[_BASES:] = 0
            self.dense.bias.zero_()
            vectors = self.dense.bias[_BASES:].view(-1, conv.outputs)
            vectors[0] = 0.5 if layer is compact.OUTPUT or (layer.skip and not layer.relu) else 1
            vectors[2:].normal_(0, 0.1)

    def forward(self, code: Tensor) -> Weights:
        values = self.dense(code)
        mix = F.pad(values[:, :_BASES] / _BASES**0.5, (1, 0), value=1.0)
        vectors = values[:, _BASES:].chunk(len(self.vectors), 1)
        kernel = (mix @ self.kernels.flatten(1)).view(-1, *self.shape)
        return {"kernel": kernel, **dict(zip(self.vectors, vectors, strict=True))}


class CompactMeta(nn.Module):
    architecture = COMPACT

    def __init__(self, style_input: str) -> None:
        super().__init__()
        self.style_input = style_input
        shapes: list[tuple[int, ...]]
        if style_input == "gram":
            shapes = [(side, side) for side in POOLED_SIDES]
            self.readers = nn.ModuleList(GramReader(side) for side in POOLED_SIDES)
            read = sum(_PROJECTED**2 + side for side in POOLED_SIDES)
        else:
            shapes, read = [(MOMENT_VALUES,)], MOMENT_VALUES
            self.readers = nn.ModuleList([nn.Identity()])
        self.standardise = nn.ModuleList(
            Standardise(shape) for shape in [*shapes, (COLOUR_VALUES,)]
        )
        self.texture = nn.Linear(read, _HIDDEN)
        self.colour = nn.Linear(COLOUR_VALUES, _HIDDEN)
        self.refine = nn.Linear(_HIDDEN, _HIDDEN)
        self.heads = nn.ModuleDict(
            {layer.name: Head(layer) for layer in (*compact.GRAPH, compact.OUTPUT)}
        )

    def _inputs(self, summary: Summary) -> list[Tensor]:
        if self.style_input == "gram":
            return [*(g.clamp_min(0).sqrt() for g in summary.pooled()), summary.colours]
        return [torch.cat(summary.moments(), 1), summary.colours]

    def fit(self, examples: Summary) -> None:
        for standardise, values in zip(self.standardise, self._inputs(examples), strict=True):
            assert isinstance(standardise, Standardise)
            standardise.fit(values)

    def forward(self, summary: Summary) -> Weights:
        *textures, colours = (
            s(x) for s, x in zip(self.standardise, self._inputs(summary), strict=True)
        )
        read = torch.cat([r(x) for r, x in zip(self.readers, textures, strict=True)], 1)
        code = self.texture(read) + self.colour(colours)
        code = code + self.refine(F.gelu(code))
        code = F.rms_norm(code, code.shape[1:]) / 2
        return {
            f"{name}.{part}": tensor
            for name, head in self.heads.items()
            for part, tensor in head(code).items()
        }


MetaNetwork = CompactMeta | FactoredMeta | PublishedMeta


@dataclass(frozen=True)
class MetaConfig:
    network: str = "compact"
    style_input: str = "gram"
    width: int | None = None
    """The papers' b, for the published network."""

    def build(self) -> MetaNetwork:
        if self.network == "compact":
            return CompactMeta(self.style_input)
        layout = FactoredMeta if self.network == "factored" else PublishedMeta
        return layout(self.width or 8, self.style_input)

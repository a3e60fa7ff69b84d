"""Shen's and Liu's meta networks with each dense layer stored as a product of thin factors.

Nothing but the ReLU stands between the factors, so they multiply out to the published layers.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from impasto.networks.generated import Conv
from impasto.networks.published import GROUP, PublishedLayout
from impasto.networks.summary import Summary

# relu1_2 holds the colours, and its triangle is the cheapest to project.
_GRAM_AXES = (48, 24, 12, 12)
# Only the last kernels can set the colours, and they are small, so they get the most bases.
_BASES = {"down2": 16, "down4": 8, "up2": 24, "up1": 64}
_RESIDUAL_BASES = 7


class Projection(nn.Module):
    """Onto the principal axes of the standardised values, fitted before training."""

    axes: Tensor
    mean: Tensor
    deviation: Tensor

    def __init__(self, values: int, axes: int) -> None:
        super().__init__()
        self.register_buffer("axes", torch.zeros(axes, values))
        self.register_buffer("mean", torch.zeros(axes))
        self.register_buffer("deviation", torch.ones(axes))

    def fit(self, examples: Tensor) -> None:
        deviation, mean = torch.std_mean(examples, 0, correction=0)
        deviation += 0.1 * deviation.mean() + 1e-3
        axes = torch.linalg.svd(((examples - mean) / deviation).cpu(), full_matrices=False).Vh
        axes = axes[: min(len(self.axes), len(examples) - 1)].to(examples.device) / deviation
        self.axes[: len(axes)] = axes
        deviation, mean = torch.std_mean(examples @ self.axes.T, 0, correction=0)
        self.mean.copy_(mean)
        self.deviation.copy_(deviation + 0.1 * deviation.mean() + 1e-3)

    def forward(self, values: Tensor) -> Tensor:
        return (values @ self.axes.T - self.mean) / self.deviation


class FactoredHead(nn.Module):
    """kernel = shared + Σ coefficient × basis / √bases.

    A transposed kernel is a 2 × 2 one spread over a 2 × 2 box. All four phases of its stride
    then get the same sum, which leaves no checkerboard.
    """

    def __init__(self, name: str, conv: Conv) -> None:
        super().__init__()
        self.stored = Conv(conv.inputs, conv.outputs, 2) if name.startswith("up") else conv
        bases, fan_in = _BASES.get(name, _RESIDUAL_BASES), self.stored.fan_in
        self.kernels = nn.Parameter(torch.randn(1 + bases, conv.outputs, fan_in) / fan_in**0.5)
        self.dense = nn.Linear(GROUP, bases)

    def forward(self, group: Tensor) -> Tensor:
        mix = F.pad(self.dense(group) / self.dense.out_features**0.5, (1, 0), value=1.0)
        kernel = (mix @ self.kernels.flatten(1)).view(-1, *self.stored.shape)
        if self.stored.side == 3:
            return kernel
        return torch.stack(
            [F.pad(kernel, (x, 1 - x, y, 1 - y)) for x in (0, 1) for y in (0, 1)]
        ).sum(0)


class FactoredMeta(PublishedLayout):
    def __init__(self, width: int, style_input: str) -> None:
        super().__init__(width, style_input)
        axes = _GRAM_AXES if style_input == "gram" else [sum(_GRAM_AXES)]
        self.projections = nn.ModuleList(map(Projection, self.sizes, axes, strict=True))
        self.hidden = nn.Linear(sum(axes), len(self.convs) * GROUP)
        self.heads = nn.ModuleDict({name: FactoredHead(name, c) for name, c in self.convs.items()})

    def fit(self, examples: Summary) -> None:
        for projection, values in zip(self.projections, self.inputs(examples), strict=True):
            assert isinstance(projection, Projection)
            projection.fit(values)

    def kernels(self, inputs: list[Tensor]) -> list[Tensor]:
        code = torch.cat([p(x) for p, x in zip(self.projections, inputs, strict=True)], 1)
        groups = self.hidden(code).relu().split(GROUP, 1)
        return [head(group) for head, group in zip(self.heads.values(), groups, strict=True)]

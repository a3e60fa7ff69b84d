"""The meta networks of Shen, Yan and Zeng (2018) and of Liu and others (2020), at full size."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn

from impasto.networks import transformation
from impasto.networks.generated import Weights
from impasto.networks.style_model import TRANSPOSED
from impasto.networks.summary import MOMENT_VALUES, POOLED_SIDES, Summary

GROUP = 128


def triangles(summary: Summary) -> list[Tensor]:
    """Liu's input: one triangle of each pooled Gram matrix, 76,128 values in all."""
    return [g[:, *torch.triu_indices(*g.shape[1:])] for g in summary.pooled()]


class PublishedLayout(nn.Module, ABC):
    """A dense layer of 14 × 128 and a ReLU, then one dense head from each 128 to one kernel."""

    architecture = TRANSPOSED

    def __init__(self, width: int, style_input: str) -> None:
        super().__init__()
        self.style_input, self.convs = style_input, transformation.layers(width)
        self.outer = transformation.Learned({n: self.convs.pop(n) for n in transformation.OUTER})
        gram = style_input == "gram"
        self.sizes = [n * (n + 1) // 2 for n in POOLED_SIDES] if gram else [MOMENT_VALUES]

    def inputs(self, summary: Summary) -> list[Tensor]:
        return (
            triangles(summary) if self.style_input == "gram" else [torch.cat(summary.moments(), 1)]
        )

    @abstractmethod
    def kernels(self, inputs: list[Tensor]) -> list[Tensor]: ...

    def forward(self, summary: Summary) -> Weights:
        """The papers generate only kernels, so each norm has a gain of one and no bias."""
        weights: Weights = self.outer(torch.ones_like(summary.means[0][:, :1]))
        for (name, conv), kernel in zip(
            self.convs.items(), self.kernels(self.inputs(summary)), strict=True
        ):
            weights[f"{name}.kernel"] = kernel.view(-1, *conv.shape)
            weights[f"{name}.gain"] = kernel.new_ones(len(kernel), conv.outputs)
            weights[f"{name}.bias"] = kernel.new_zeros(len(kernel), conv.outputs)
        return weights


class PublishedMeta(PublishedLayout):
    def __init__(self, width: int, style_input: str) -> None:
        super().__init__(width, style_input)
        convs, sizes = self.convs.values(), self.sizes
        # Liu's grouping is not given. Here each matrix feeds a quarter of every group of 128.
        self.hidden = nn.ModuleList(nn.Linear(n, len(convs) * GROUP // len(sizes)) for n in sizes)
        self.heads = nn.ModuleList(nn.Linear(GROUP, c.outputs * c.fan_in) for c in convs)

    def kernels(self, inputs: list[Tensor]) -> list[Tensor]:
        parts = [dense(values) for dense, values in zip(self.hidden, inputs, strict=True)]
        groups = torch.cat([part.unflatten(1, (len(self.convs), -1)) for part in parts], 2).relu()
        return [head(group) for head, group in zip(self.heads, groups.unbind(1), strict=True)]

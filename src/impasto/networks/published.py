"""The meta networks of Shen, Yan and Zeng (2018) and of Liu and others (2020), at full size."""

import torch
from torch import Tensor, nn

from impasto.networks import transformation
from impasto.networks.generated import Weights
from impasto.networks.style_input import MOMENT_VALUES, POOLED_SIDES, pool_grams
from impasto.networks.summary import Summary

GROUP = 128


def triangles(summary: Summary) -> list[Tensor]:
    """Liu's input: one triangle of each pooled Gram matrix, 76,128 values in all."""
    return [g[:, *torch.triu_indices(*g.shape[1:])] for g in pool_grams(summary.grams)]


def published_inputs(summary: Summary, style_input: str) -> list[Tensor]:
    return triangles(summary) if style_input == "gram" else [torch.cat(summary.moments(), 1)]


def with_plain_norms(kernels: dict[str, Tensor]) -> Weights:
    """The papers generate only kernels, so each norm has a gain of one and no bias."""
    weights = {}
    for name, kernel in kernels.items():
        weights[f"{name}.kernel"] = kernel
        weights[f"{name}.gain"] = kernel.new_ones(kernel.shape[:2])
        weights[f"{name}.bias"] = kernel.new_zeros(kernel.shape[:2])
    return weights


class PublishedMeta(nn.Module):
    """A dense layer of 14 × 128, then one dense head from each 128 to one layer's kernel."""

    architecture = "transposed"

    def __init__(self, width: int, style_input: str) -> None:
        super().__init__()
        self.style_input = style_input
        convs = transformation.layers(width)
        self.outer = transformation.Learned(
            {name: convs.pop(name) for name in transformation.OUTER}
        )
        self.convs = convs
        sizes = (
            [n * (n + 1) // 2 for n in POOLED_SIDES] if style_input == "gram" else [MOMENT_VALUES]
        )
        # Liu's grouping is not given. Here each matrix feeds a quarter of every group of 128.
        self.hidden = nn.ModuleList(nn.Linear(n, len(convs) * GROUP // len(sizes)) for n in sizes)
        self.heads = nn.ModuleList(nn.Linear(GROUP, c.outputs * c.fan_in) for c in convs.values())

    def forward(self, summary: Summary) -> Weights:
        inputs = published_inputs(summary, self.style_input)
        parts = [dense(values) for dense, values in zip(self.hidden, inputs, strict=True)]
        groups = torch.cat([part.unflatten(1, (len(self.convs), -1)) for part in parts], 2).relu()
        kernels = {
            name: head(group).view(-1, *conv.shape)
            for (name, conv), head, group in zip(
                self.convs.items(), self.heads, groups.unbind(1), strict=True
            )
        }
        outer: Weights = self.outer(groups.new_ones(len(groups), 1))
        return outer | with_plain_norms(kernels)

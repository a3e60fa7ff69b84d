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
        inputs = (
            triangles(summary) if self.style_input == "gram" else [torch.cat(summary.moments(), 1)]
        )
        parts = [dense(values) for dense, values in zip(self.hidden, inputs, strict=True)]
        groups = torch.cat([part.unflatten(1, (len(self.convs), -1)) for part in parts], 2).relu()
        count = len(groups)
        weights: Weights = self.outer(groups.new_ones(count, 1))
        for (name, conv), head, group in zip(
            self.convs.items(), self.heads, groups.unbind(1), strict=True
        ):
            weights[f"{name}.kernel"] = head(group).view(count, *conv.shape)
            weights[f"{name}.gain"] = groups.new_ones(count, conv.outputs)
            weights[f"{name}.bias"] = groups.new_zeros(count, conv.outputs)
        return weights

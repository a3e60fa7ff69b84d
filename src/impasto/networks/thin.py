"""A thin imitation of VGG-16, through which a step of optimisation costs a tenth as much."""

import torch.nn.functional as F
from torch import Tensor, nn

from impasto.networks.vgg import standardised
from impasto.ops.resample import channels_last

WIDTHS = {"relu1_2": 16, "relu2_2": 32, "relu3_2": 64, "relu4_1": 96}
"""The layers that it imitates. Each comes as so many of its principal components."""
FIRST_SIDE = 5


class Thin(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        widths = [*WIDTHS.values()]
        self.blocks = nn.ModuleList([nn.ModuleList([nn.Conv2d(3, widths[0], FIRST_SIDE)])])
        for before, width in zip(widths, widths[1:]):
            self.blocks.append(
                nn.ModuleList(nn.Conv2d(n, width, 3, padding=1) for n in (before, width))
            )
        self.heads = nn.ModuleList(nn.Conv2d(width, width, 1) for width in widths)

    def forward(self, pictures: Tensor) -> list[Tensor]:
        framed = F.pad(standardised(pictures), (FIRST_SIDE // 2,) * 4, "replicate")
        features, found = channels_last(framed), []
        for number, (block, head) in enumerate(zip(self.blocks, self.heads, strict=True)):
            if number > 1:
                features = F.avg_pool2d(features, 2, ceil_mode=True)
            for conv in block:
                features = conv(features).relu_()
            if number == 0:
                features = F.avg_pool2d(features, 2, ceil_mode=True)
            found.append(head(features))
        return found

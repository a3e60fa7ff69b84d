"""A thin imitation of VGG-16, through which a step of optimisation costs far less."""

from collections.abc import Collection

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from impasto.networks.vgg import standardised
from impasto.ops.resample import channels_last, size_of

IMITATED = {"marks": ("relu1_2", "relu2_2", "relu3_2"), "shapes": ("relu4_1",)}
"""Each of its two layers gives the principal components of these layers of VGG's, together."""
STRIDES = {"marks": 4, "shapes": 8}
WIDTH = 80
_REACH = 40


class Thin(nn.Module):
    """It is called as a `Vgg` is, and has learnt to make up for its padding with zeros."""

    def __init__(self) -> None:
        super().__init__()
        self.first, self.second = nn.Conv2d(3, 32, 5), nn.Conv2d(32, 32, 3, padding=1)
        self.third, self.fourth = _block(32, 64), _block(64, 96)
        self.marks, self.shapes = nn.Conv2d(32 + 64, WIDTH, 1), nn.Conv2d(96, WIDTH, 1)

    def stride(self, layer: str) -> int:
        return STRIDES[layer]

    def reach(self, layers: Collection[str]) -> int:
        return _REACH

    def forward(
        self, pictures: Tensor, layers: Collection[str] = STRIDES, padding: str = "constant"
    ) -> dict[str, Tensor]:
        early = F.avg_pool2d(self.second(self._halved(pictures)).relu_(), 2, ceil_mode=True)
        middle = self.third(early)
        late = self.fourth(F.avg_pool2d(middle, 2, ceil_mode=True))
        return {"marks": self.marks(torch.cat([early, middle], 1)), "shapes": self.shapes(late)}

    def _halved(self, pictures: Tensor) -> Tensor:
        """The first convolution and a 2 × 2 mean in one, so that no map is of full size. A plain
        stride would leave a checkerboard in the gradient."""
        kernel = F.avg_pool2d(F.pad(self.first.weight, (1, 1, 1, 1)), 2, 1)
        below, right = (2 + side % 2 for side in size_of(pictures))
        framed = F.pad(standardised(pictures).to(kernel.dtype), (2, right, 2, below), "replicate")
        squares, kernel = (channels_last(F.pixel_unshuffle(x, 2)) for x in (framed, kernel))
        return F.conv2d(squares, kernel, self.first.bias).relu_()


def _block(before: int, width: int) -> nn.Sequential:
    first, second = (nn.Conv2d(n, width, 3, padding=1) for n in (before, width))
    return nn.Sequential(first, nn.ReLU(inplace=True), second, nn.ReLU(inplace=True))

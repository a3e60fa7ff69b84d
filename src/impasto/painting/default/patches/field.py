"""Where each cell of a picture takes its patch from."""

from dataclasses import dataclass

import torch
from torch import Tensor

from impasto.painting.default.patches.settings import SIDE
from impasto.size import Size, cells_of


def corners_of(cells: Size, stride: int, device: torch.device) -> Tensor:
    """2 × rows × columns: the top left of the square that is centred on each cell."""
    down, across = (torch.arange(n, device=device) * stride - (SIDE - stride) // 2 for n in cells)
    return torch.stack(torch.meshgrid(down, across, indexing="ij"))


@dataclass(frozen=True)
class Field:
    """Cells with the same offset show one unbroken piece of the source."""

    offsets: Tensor
    """2 × rows × columns, in whole pixels down and across, from the picture to the source."""
    stride: int

    @property
    def cells(self) -> Size:
        return self.offsets.shape[1], self.offsets.shape[2]

    def corners(self, source: Size) -> Tensor:
        """The top left of each cell's patch, kept inside a source of that size."""
        corners = self.offsets + corners_of(self.cells, self.stride, self.offsets.device)
        for axis, length in zip(corners, source, strict=True):
            axis.clamp_(0, length - SIDE)
        return corners

    def scaled(self, factor: float, size: Size, stride: int) -> Field:
        """The same pieces, when the picture and the source both grow by that factor."""
        offsets = self.offsets
        for axis, count in enumerate(cells_of(size, stride), 1):
            centres = (torch.arange(count, device=offsets.device) + 0.5) * stride / factor
            parents = (centres / self.stride).long().clamp_(max=offsets.shape[axis] - 1)
            offsets = offsets.index_select(axis, parents)
        return Field((offsets * factor).round_().long(), stride)

"""Resizing and padding. Sizes are (height, width)."""

import torch.nn.functional as F
from torch import Tensor

Size = tuple[int, int]


def size_of(pictures: Tensor) -> Size:
    return pictures.shape[2], pictures.shape[3]


def scaled(size: Size, factor: float) -> Size:
    return max(1, round(size[0] * factor)), max(1, round(size[1] * factor))


def with_area(size: Size, area: float) -> Size:
    return scaled(size, (area / (size[0] * size[1])) ** 0.5)


def resize(pictures: Tensor, size: Size) -> Tensor:
    if size == size_of(pictures):
        return pictures
    if pictures.device.type == "mps":  # It has no antialiased resize.
        return resize(pictures.cpu(), size).to(pictures.device)
    return F.interpolate(pictures, size, mode="bicubic", antialias=True)


def halve(pictures: Tensor) -> Tensor:
    return F.avg_pool2d(pictures, 2, ceil_mode=True)


def blur(pictures: Tensor) -> Tensor:
    """The 1 4 6 4 1 filter, down and across: a Gaussian with a deviation of one pixel."""
    pictures = F.pad(pictures, (2, 2, 2, 2), "replicate")
    for _ in range(4):
        pictures = F.avg_pool2d(pictures, 2, 1)
    return pictures


def pad_to(pictures: Tensor, least: int) -> Tensor:
    """Repeat the last row and column until each side is at least `least`."""
    down, across = (max(0, least - side) for side in size_of(pictures))
    return F.pad(pictures, (0, across, 0, down), "replicate") if down or across else pictures


def mirrored(positions: Tensor, length: int) -> Tensor:
    """Positions beyond an edge, reflected back inside. What still falls outside is clamped."""
    return (length - 1 - (length - 1 - positions.abs()).abs()).clamp(min=0)

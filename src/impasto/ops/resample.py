"""Resizing and padding."""

import math
from functools import lru_cache

import torch
import torch.nn.functional as F
from torch import Tensor

from impasto.size import Size

# Pictures are painted inside a mirrored frame. At a bare edge, the thin dark line that scans
# often have would pass for a large dark thing, and get a halo.
BORDER = 16
_BAND_ROWS = 320


def size_of(pictures: Tensor) -> Size:
    return pictures.shape[2], pictures.shape[3]


def resize(pictures: Tensor, size: Size) -> Tensor:
    if size == size_of(pictures):
        return pictures
    # Transposing is the slow part, so it is done where the picture has the fewest rows, and in
    # bands, so that a large picture is not copied whole.
    pictures, height = pictures.contiguous(), min(size[0], pictures.shape[2])
    short = pictures.new_empty(*pictures.shape[:2], height, size[1])
    for rows in (slice(top, top + _BAND_ROWS) for top in range(0, height, _BAND_ROWS)):
        short[:, :, rows] = with_height(with_height(pictures, height, rows).mT, size[1]).mT
    return with_height(short, size[0])


@lru_cache(maxsize=64)
def _cubic_taps(known: int, length: int) -> tuple[Tensor, Tensor]:
    """Antialiased: for each new row, the old ones that it draws on and their weights."""
    with torch.inference_mode(False):
        stretch = max(known / length, 1)
        centres = (torch.arange(length, dtype=torch.float64)[:, None] + 0.5) * known / length - 0.5
        rows = (centres - 2 * stretch).ceil().long() + torch.arange(math.ceil(4 * stretch))
        x = ((rows - centres) / stretch).abs().clamp(max=2)
        taps = torch.where(x < 1, (1.5 * x - 2.5) * x * x + 1, -0.5 * (x - 1) * (x - 2) ** 2)
        taps *= (rows >= 0) & (rows < known)
        return rows, taps / taps.sum(1, keepdim=True)


def with_height(pictures: Tensor, height: int, part: slice = slice(None)) -> Tensor:
    """Bicubic, as weighted sums of whole rows: five times as fast as `interpolate`.
    Gives that `part` of the new rows."""
    if (known := pictures.shape[2]) == height:
        return pictures[:, :, part]
    rows, taps = _cubic_taps(known, height)
    return mix_rows(pictures, rows[part], taps[part])


def mix_rows(pictures: Tensor, rows: Tensor, taps: Tensor) -> Tensor:
    """Each new row is a sum of these `rows`, weighted by these `taps`. The edge repeats."""
    if pictures.device.type == "mps":
        return mix_rows(pictures.cpu(), rows, taps).to(pictures.device)
    count, channels, known, width = pictures.shape
    planes = count * channels
    indices = rows.clamp(0, known - 1) + known * torch.arange(planes)[:, None, None]
    sums = F.embedding_bag(
        indices.flatten(0, 1).to(pictures.device),
        pictures.flatten(0, 2).contiguous(),
        mode="sum",
        per_sample_weights=taps.repeat(planes, 1).to(pictures),
    )
    return sums.view(count, channels, len(rows), width)


def halve(pictures: Tensor) -> Tensor:
    if not pictures.is_contiguous() or pictures.requires_grad or min(size_of(pictures)) < 2:
        return F.avg_pool2d(pictures, 2, ceil_mode=True)
    # On plain planes, adding whole rows takes a quarter of the time.
    for axis in (2, 3):
        firsts, seconds = (pictures.movedim(axis, 0)[n::2].movedim(0, axis) for n in (0, 1))
        pictures = firsts.clone()
        pictures.narrow(axis, 0, seconds.shape[axis]).lerp_(seconds, 0.5)
    return pictures


def blur(pictures: Tensor) -> Tensor:
    """The 1 4 6 4 1 filter, down and across: a Gaussian with a deviation of one pixel."""
    pictures = F.pad(pictures, (2, 2, 2, 2), "replicate")
    for _ in range(4):
        pictures = F.avg_pool2d(pictures, 2, 1)
    return pictures


def pad_to(pictures: Tensor, least: Size) -> Tensor:
    """Repeat the last row and column until it is at least that large."""
    down, across = (max(0, n - side) for n, side in zip(least, size_of(pictures), strict=True))
    return F.pad(pictures, (0, across, 0, down), "replicate") if down or across else pictures


def mirrored(positions: Tensor, length: int) -> Tensor:
    """Positions beyond an edge, reflected back inside. What still falls outside is clamped."""
    return (length - 1 - (length - 1 - positions.abs()).abs()).clamp(min=0)


def averaged(pictures: Tensor, size: Size) -> Tensor:
    """The mean of each cell of a grid of that size. MPS takes only grids that divide evenly."""
    source = pictures.cpu() if pictures.device.type == "mps" else pictures
    return F.adaptive_avg_pool2d(source, size).to(pictures.device)


def channels_last(tensor: Tensor) -> Tensor:
    """The faster layout, except on MPS, whose gradients are unreliable in it."""
    plain = tensor.device.type == "mps"
    return tensor.contiguous(
        memory_format=torch.contiguous_format if plain else torch.channels_last
    )

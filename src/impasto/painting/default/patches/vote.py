"""From a field to pixels: overlapping patches, each fading into the next."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from impasto.ops.resample import channels_last, size_of
from impasto.ops.statistics import as_rows
from impasto.size import Size

_TINT = 0.85


def vote(pixels: Tensor, corners: Tensor, stride: int, size: Size, tones: Tensor) -> Tensor:
    """A picture with a patch two strides wide centred on each cell.

    `pixels` are the source, H × W × C. `corners` (2 × rows × columns) are the patches' top left in
    it. Each patch takes most of its mean colour from `tones`, a picture of half the size.
    """
    (height, width, channels), side = pixels.shape, 2 * stride
    squares = pixels.as_strided(
        (height * width - (side - 1) * (width + 1), side, side * channels),
        (channels, width * channels, 1),
    )
    rows, columns = corners.shape[1:]
    patches = squares.index_select(0, (corners[0] * width + corners[1]).flatten())
    own = patches.sum(1).view(-1, side, channels).sum(1) / side**2
    tints = _TINT * (_means(tones, stride // 2, (rows, columns)) - own)
    patches += tints.repeat(1, side)[:, None]
    patches = patches.view(rows, columns, 2, stride, 2, -1).permute(2, 4, 0, 3, 1, 5)
    fade = _fade(side).to(pixels)
    window = fade.outer(fade).repeat_interleave(channels, 1).view(2, stride, 1, 2, -1)
    total = pixels.new_zeros(rows + 1, stride, columns + 1, stride * channels)
    for down in (0, 1):
        for across in (0, 1):
            part = total[down : down + rows, :, across : across + columns]
            part.addcmul_(patches[down, across], window[down, :, :, across])
    picture = total.view((rows + 1) * stride, -1, channels).permute(2, 0, 1)[None]
    half = stride // 2
    picture = picture[..., half:-half, half:-half].contiguous()
    # The outermost pixels have no neighbour to fade into.
    for axis in (2, 3):
        edges = picture.movedim(axis, -1)
        edges[..., :half] /= fade[half:stride]
        edges[..., -half:] /= fade[stride : stride + half]
    return picture[..., : size[0], : size[1]]


def _means(picture: Tensor, stride: int, cells: Size) -> Tensor:
    """As rows: the mean over two strides around each cell."""
    margin = stride // 2
    below, right = (
        n * stride - side + margin for n, side in zip(cells, size_of(picture), strict=True)
    )
    padded = channels_last(F.pad(picture, (margin, right, margin, below), "replicate"))
    return as_rows(F.avg_pool2d(padded, 2 * stride, stride))


def _fade(side: int) -> Tensor:
    """Its two halves add up to one. It is steep, since a mixture of patches is duller than each."""
    weights = torch.sin(math.pi * (torch.arange(side) + 0.5) / side) ** 4
    return F.normalize(weights.view(2, -1), p=1, dim=0).flatten()

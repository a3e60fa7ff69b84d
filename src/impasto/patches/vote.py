"""From a field of places to pixels: overlapping patches, each fading out towards its edge."""

import math

import torch
from torch import Tensor

from impasto.size import Size


def cut(atlas: Tensor, places: Tensor, side: int) -> Tensor:
    """The squares of an H × W × C atlas with these corners, as ... × side × side × C."""
    height, width, channels = atlas.shape
    count = height * width - (side - 1) * (width + 1)
    every = atlas.as_strided((count, side, side * channels), (channels, width * channels, 1))
    return every.index_select(0, places.flatten()).view(*places.shape, side, side, channels)


def vote(atlas: Tensor, field: Tensor, stride: int, cover: int, size: Size) -> Tensor:
    """A picture of `size`, with a patch `cover` strides wide centred on each of its cells."""
    (rows, columns), side, channels = field.shape, stride * cover, atlas.shape[2]
    fade = torch.sin(math.pi * (torch.arange(side, device=atlas.device) + 0.5) / side).square()
    window = fade.outer(fade).repeat_interleave(channels, 1)
    patches = cut(atlas, field, side).flatten(3).transpose(1, 2)
    total = atlas.new_zeros(rows + cover - 1, stride, columns + cover - 1, stride * channels)
    for down, lines in enumerate(range(0, side, stride)):
        for across, values in enumerate(range(0, side * channels, stride * channels)):
            ys, xs = slice(lines, lines + stride), slice(values, values + stride * channels)
            part = total[down : down + rows, :, across : across + columns]
            part.addcmul_(patches[:, ys, :, xs], window[ys, None, xs])

    def weights(cells: int, length: int) -> Tensor:
        sums = fade.new_zeros(cells + cover - 1, stride)
        for shift, part in enumerate(fade.split(stride)):
            sums[shift : shift + cells] += part
        return sums.flatten()[margin : margin + length]

    margin = (side - stride) // 2
    pixels = total.view(len(total) * stride, -1, channels).permute(2, 0, 1)[None]
    pixels = pixels[..., margin : margin + size[0], margin : margin + size[1]].contiguous()
    return pixels.div_(weights(rows, size[0]).outer(weights(columns, size[1])))

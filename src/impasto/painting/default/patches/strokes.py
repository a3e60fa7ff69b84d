"""Doubling a picture again and again, each time in whole patches of the painting.

This is texture optimisation (Kwatra and others, 2005), carried to print size as by Texler and
others (2019).
"""

from collections.abc import Callable
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from impasto.ops.colour import luminance
from impasto.ops.filters import gaussian
from impasto.ops.resample import halve, pad_to, resize, size_of, with_height
from impasto.ops.tiles import spans
from impasto.painting.default.aim import Aim
from impasto.painting.default.patches.atlas import Atlas
from impasto.painting.default.patches.field import Field
from impasto.painting.default.patches.search import search
from impasto.painting.default.patches.settings import SIDE, Settings
from impasto.painting.default.patches.source import wanted_by
from impasto.painting.default.patches.vote import vote
from impasto.size import Size, cells_of

STRIP_PIXELS = 1 << 19
FINEST_DETAIL = 5.5
"""Up to this scale, outlines take detail from the photo. Above it, all detail is paint."""
# By the largest scale that each serves. A level has four times the cells of the last, and less
# left to decide.
_LEVELS = {
    1.0: Settings(stride=2, sweeps=3, block=1),
    2.5: Settings(stride=2, sweeps=2, block=3),
    FINEST_DETAIL: Settings(stride=4, sweeps=2),
    float("inf"): Settings(stride=4, sweeps=1, keys=256),
}
# How much of what the patches missed is put back. All of it would ring.
_PULL = 0.7
# What the patches' new detail gains, since overlaps dull it.
_CRISP = 0.2
# The contrast at which the photo half counts as having an edge.
_EDGE = 6 / 255
# The photo's share in an edge's new detail: anywhere, and where its lines are held.
_ANY_EDGE = 0.9
_HELD_EDGE = 2


@dataclass(frozen=True)
class Level:
    """A picture, and where its patches came from."""

    picture: Tensor
    field: Field | None = None
    scale: float = 0.0
    """That of the atlas which the field points into."""


@dataclass(frozen=True)
class Guide:
    """What the photo asks of the patches, as maps of any size."""

    edges: Tensor
    """Where the photo has an edge, and the picture has kept it in its place."""
    held: Tensor
    """Where patches must give way to the photo's own lines."""
    own_hues: Tensor
    """Patches are sought without these. A face would else take whatever scrap is of its colour."""

    @staticmethod
    def of(picture: Tensor, light: Tensor, aim: Aim) -> Guide:
        """`light` is the photo's luminance, at the picture's size."""
        ours, own = (x - gaussian(x, 2) for x in (luminance(picture), light))
        shared, mine, its = gaussian(torch.cat([ours * own, ours**2, own**2], 1), 1.5).chunk(3, 1)
        own_hues = gaussian(resize(aim.colours, size_of(aim.scene.tinted)) - aim.scene.tinted, 6)
        return Guide(shared.clamp_min(0) / ((mine * its).sqrt() + _EDGE**2), aim.held, own_hues)

    def share_at(self, scale: float) -> Tensor:
        """The photo's, in each pixel's new detail."""
        return (self.edges * (_ANY_EDGE + _HELD_EDGE * self.held**2) / scale).clamp_(max=1)


def doubled(
    level: Level,
    atlas: Atlas,
    scale: float,
    size: Size,
    photo: tuple[Tensor, Guide] | None,
    seed: int,
    rows: slice = slice(None),
    on_strip: Callable[[int, int, None], None] = lambda *_: None,
) -> Level:
    """At `size`, which is `scale` times the composed size and at most twice the level's.
    `photo` is its luminance at that size. Only those `rows` need be in patches."""
    half = cells_of(size, 2)
    picture, taken = resize(level.picture, half), atlas.scale
    settings = next(found for most, found in _LEVELS.items() if scale <= most)
    found = None
    # While the paintings grow with the picture, their strokes stay where they are.
    if level.field and taken == scale:
        found = level.field.scaled(scale / level.scale, half, settings.stride)
    if not found or photo:
        generator = torch.Generator().manual_seed(seed)
        sought = picture - resize(photo[1].own_hues, half) if photo else picture
        found = search(atlas.source, wanted_by(sought, settings), found, settings, generator)
    lines = photo and (pad_to(photo[0], (2 * half[0], 2 * half[1])), photo[1].share_at(scale))
    laid = _laid(picture, atlas, found, lines, scale, rows, on_strip)
    return Level(laid[..., : size[0], : size[1]], found, taken)


def _laid(
    picture: Tensor,
    atlas: Atlas,
    found: Field,
    lines: tuple[Tensor, Tensor] | None,
    scale: float,
    wanted: slice,
    on_strip: Callable[[int, int, None], None],
) -> Tensor:
    """The patches at twice the picture's size, strip by strip. `lines` are the photo's luminance
    at that size, and a map of its share."""
    (height, width), stride = size_of(picture), found.stride
    result = picture.new_zeros(1, 3, 2 * height, 2 * width)
    corners = 2 * found.corners(atlas.searched_size) + SIDE - 2 * stride
    shares = lines and resize(lines[1], (lines[1].shape[2], width))
    crisp, (first, last, _) = _CRISP, wanted.indices(2 * height)
    tall = max(STRIP_PIXELS // (4 * width), 32)
    strips = spans(height, tall, SIDE, stride, slice(first // 2, -(-last // 2)))
    for done, rows in enumerate(strips, 1):
        under = picture[:, :, rows.read]
        cells = slice(rows.read.start // stride, -(-rows.read.stop // stride))
        size = 2 * under.shape[2], 2 * width
        laid = vote(atlas.pixels, corners[:, cells], 2 * stride, size, under)
        small = halve(laid)
        broad = gaussian(under - small, 0.8).mul_(_PULL / scale**0.3).sub_(small, alpha=crisp)
        laid *= 1 + crisp
        if lines and shares is not None:
            light = lines[0][:, :, 2 * rows.read.start : 2 * rows.read.stop]
            share = with_height(shares, height, rows.read)
            broad.lerp_(under - halve(light), share)
            laid.lerp_(light.expand_as(laid), F.interpolate(share, size, mode="bilinear"))
        inside = rows.inside()
        laid = laid.add_(resize(broad, size))[:, :, 2 * inside.start : 2 * inside.stop]
        torch.clamp(laid, 0, 1, out=result[:, :, 2 * rows.own.start : 2 * rows.own.stop])
        on_strip(done, len(strips), None)
    return result

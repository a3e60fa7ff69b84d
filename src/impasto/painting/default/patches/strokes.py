"""Doubling a picture again and again, each time in whole patches of the painting.

This is texture optimisation (Kwatra and others, 2005), carried to print size as by Texler and
others (2019).
"""

from collections.abc import Callable
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from impasto.ops.filters import energy, gaussian
from impasto.ops.resample import halve, pad_to, resize, size_of, with_height
from impasto.ops.tiles import spans
from impasto.painting.default.patches.atlas import Atlas
from impasto.painting.default.patches.field import Field
from impasto.painting.default.patches.search import search
from impasto.painting.default.patches.settings import SIDE, Settings
from impasto.painting.default.patches.source import wanted_by
from impasto.painting.default.patches.vote import vote
from impasto.painting.default.scene import Scene
from impasto.size import Size, cells_of

STRIP_PIXELS = 1 << 19
# A sky's patches may have this much of its paint's usual contrast. More would be an object.
_SKY_CONTRAST = 2.5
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
# How much of what the patches missed is put back, and how blurred. All of it would ring.
_PULL, _PULL_BLUR = 0.7, 0.8
# What the patches' new detail gains, since overlaps dull it; and a factor for the photo's.
_CRISP, _LINES = 0.25, 1.4
# The contrast at which the photo half counts as having an edge, and how much of an edge is kept.
_EDGE, _ANY_EDGE, _HELD_EDGE = 6 / 255, 0.4, 0.8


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
    held: Tensor
    """Where patches must give way to the photo's own lines."""
    likeness: Tensor
    """What was added to give people their own tones. Patches are sought without it, in the
    painting's colours, so that a face takes the painter's strokes for a face."""
    most_contrast: Tensor
    """Low in a plain sky, where a cloud would otherwise be made of fences or wheat."""

    @staticmethod
    def of(light: Tensor, scene: Scene, likeness: float) -> Guide:
        """`light` is the photo's luminance, at the composed size."""
        size = size_of(light)
        edges = energy(gaussian(light, 0.7) - gaussian(light, 2.5), 1.2)
        sky = resize(scene.sight.regions.sky, size_of(scene.contrast)).clamp(0, 1)
        return Guide(
            edges / (edges + _EDGE**2),
            resize(scene.held_shapes(likeness), size).clamp(0, 1),
            gaussian(scene.towards_likeness(halve(scene.tinted), likeness), 3),
            _SKY_CONTRAST * scene.contrast / (sky**4 + 1e-3),
        )

    def share_at(self, scale: float) -> Tensor:
        """The photo's, in each pixel's new detail."""
        held = _HELD_EDGE * min(1, 2 / scale) * self.held.sqrt() * self.edges**0.75
        return (held + _ANY_EDGE / scale * self.edges).clamp_(max=1)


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
        sought = picture - resize(photo[1].likeness, half) if photo else picture
        found = search(
            atlas.source,
            wanted_by(sought, settings, photo and photo[1].most_contrast),
            found,
            settings,
            generator,
        )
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
    crisp, (first, last, _) = _CRISP / scale, wanted.indices(2 * height)
    tall = max(STRIP_PIXELS // (4 * width), 32)
    strips = spans(height, tall, SIDE, stride, slice(first // 2, -(-last // 2)))
    for done, rows in enumerate(strips, 1):
        under = picture[:, :, rows.read]
        cells = slice(rows.read.start // stride, -(-rows.read.stop // stride))
        size = 2 * under.shape[2], 2 * width
        laid = vote(atlas.pixels, corners[:, cells], 2 * stride, size, under)
        small = halve(laid)
        broad = (
            gaussian(under - small, _PULL_BLUR).mul_(_PULL / scale**0.3).sub_(small, alpha=crisp)
        )
        laid *= 1 + crisp
        if lines and shares is not None:
            light = _LINES * lines[0][:, :, 2 * rows.read.start : 2 * rows.read.stop]
            share = with_height(shares, height, rows.read)
            broad.lerp_(under - halve(light), share)
            laid.lerp_(light.expand_as(laid), F.interpolate(share, size, mode="bilinear"))
        inside = rows.inside()
        laid = laid.add_(resize(broad, size))[:, :, 2 * inside.start : 2 * inside.stop]
        torch.clamp(laid, 0, 1, out=result[:, :, 2 * rows.own.start : 2 * rows.own.stop])
        on_strip(done, len(strips), None)
    return result

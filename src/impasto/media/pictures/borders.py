"""Cutting a plain border or letterbox off a painting.

A border is a run of lines in one flat colour that ends at a sharp, ruler-straight edge. Sky and
paper are not that flat, or give way to the subject little by little.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

_SAMPLES = 96
# Differences from the border's colour, in 8-bit levels.
_GRAIN, _EDGE, _MARK = 3, 8, 32
# JPEG's ripples reach this many pixels from an edge.
_RINGING = 16
# A coloured band on one side alone is more likely sky or ground if it takes more than this.
_WIDEST_LONE_BAND = 0.2
_MOST_LAYERS = 4
# So small a share of the area hardly changes a style.
_SLIVER = 0.02


def inside_border(image: Image.Image) -> tuple[int, int, int, int] | None:
    """The box of an opaque picture that its border leaves, if it has one."""
    whole, x, y = image, 0, 0
    for _ in range(_MOST_LAYERS):
        left, top, right, bottom = _border_widths(image)
        if not (left or top or right or bottom):
            break
        if left + right >= image.width or top + bottom >= image.height:
            return None
        image = image.crop((left, top, image.width - right, image.height - bottom))
        x, y = x + left, y + top
    sliver = image.width * image.height > (1 - _SLIVER) * whole.width * whole.height
    return None if sliver or not _has_texture(image) else (x, y, x + image.width, y + image.height)


def _sampled(image: Image.Image, size: tuple[int, int]) -> NDArray[np.uint8]:
    return np.asarray(image.resize(size, Image.Resampling.NEAREST).convert("RGB"))


def _distance(first: NDArray[Any], second: NDArray[Any]) -> NDArray[Any]:
    red, green, blue = np.moveaxis(np.abs(first.astype(np.int16) - second), -1, 0)
    return np.asarray(np.maximum(np.maximum(red, green), blue))


def _border_widths(image: Image.Image) -> list[int]:
    """At the left, top, right and bottom."""
    columns = _sampled(image, (image.width, _SAMPLES)).swapaxes(0, 1)
    rows = _sampled(image, (_SAMPLES, image.height))
    sides = columns, rows, columns[::-1], rows[::-1]
    widths = [_border_width(lines) for lines in sides]
    if np.count_nonzero(widths) == 1:
        lines = sides[np.argmax(widths)]
        black_or_white = lines[0].mean() < 20 or lines[0].mean() > 250
        if max(widths) > _WIDEST_LONE_BAND * len(lines) and not black_or_white:
            return [0] * 4
    return widths


def _border_width(lines: NDArray[np.uint8]) -> int:
    """`lines` run from one side of the picture to the other."""
    colour = np.sort(lines[0], 0)[_SAMPLES // 2]
    if _distance(lines[0], colour).mean() > _EDGE:
        return 0
    away = _distance(lines, colour)
    # The borders of the two neighbouring sides say nothing about this one's edge.
    painted = np.flatnonzero((away > _EDGE).mean(0) > 0.1)
    if not painted.size:
        return 0
    away = away[:, painted[0] : painted[-1] + 1]
    # Beside a strong edge, JPEG's ripples are as high as a faint one.
    return _edge(away, _EDGE) or _edge(away, _MARK)


def _edge(away: NDArray[Any], step: int) -> int:
    """The first line that mostly differs by `step`, if it is sharp and all is plain before it."""
    typical = np.sort(away, 1)[:, away.shape[1] // 2]
    start = int(np.argmax(typical > step))
    if not 0 < start < len(away) - 4:
        return 0
    # Chroma subsampling and resizing smear the edge over a few lines.
    inside = typical[start : start + 5]
    edge = start + int(np.argmax(inside >= 0.7 * inside.max()))
    clear = max(1, start - 2)
    sharp = inside.max() > step + 2 * typical[clear - 1]
    unmarked = (away[:clear] > max(_MARK, inside.max() / 2)).mean(1).max() < 0.05
    flat = away[: max(1, start - _RINGING)].mean() <= (_GRAIN if start > _RINGING else _EDGE)
    return edge if sharp and unmarked and flat else 0


def _has_texture(image: Image.Image) -> bool:
    """In a picture made of flat blocks, a block at the side is one more of them."""
    pixels = _sampled(image, (128, 128))
    changes = np.minimum(
        _distance(pixels[1:, 1:], pixels[:-1, 1:]), _distance(pixels[1:, 1:], pixels[1:, :-1])
    )
    return bool((changes > 1).mean() > 0.15)

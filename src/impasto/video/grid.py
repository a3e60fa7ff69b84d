"""A frame as cells, and drawing a picture whose cells come from other places of another."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from impasto.size import Size, cells_of

Pixels = NDArray[Any]
"""Rows × columns × channels. Pictures are bytes. Offsets go across and then down, as in OpenCV."""

STRIDE = 4
"""A cell's side in the guide, which is the small copy of a frame that motion is found in."""
_GUIDE_SIDE, _FEWEST_CELLS = 560, 8
# Neighbours whose offsets differ by this many of the guide's pixels show separate pieces.
TORN = 2.5
_CHUNK_PIXELS = 1 << 17


@dataclass(frozen=True)
class Grid:
    size: Size

    @property
    def zoom(self) -> int:
        """The frame's pixels to one of the guide's."""
        return -(-max(self.size) // _GUIDE_SIDE)

    @property
    def cells(self) -> Size:
        rows, columns = cells_of(self.size, STRIDE * self.zoom)
        return max(rows, _FEWEST_CELLS), max(columns, _FEWEST_CELLS)

    def guide(self, frame: Pixels) -> Pixels:
        """It covers whole cells, and so may reach beyond the frame."""
        height, width = (STRIDE * count for count in self.cells)
        own = cells_of(self.size, self.zoom)
        below, right = (-side % self.zoom for side in self.size)
        whole = _padded(frame, below, right) if below or right else frame
        small = cv2.resize(whole, own[::-1], interpolation=cv2.INTER_AREA)
        return _padded(small, height - own[0], width - own[1])

    def enlarged(self, small: Pixels) -> Pixels:
        """A guide, or a map of cells, at the frame's size."""
        factor = STRIDE * self.zoom * self.cells[0] // len(small)
        return enlarged(small, factor)[: self.size[0], : self.size[1]]


def _padded(picture: Pixels, below: int, right: int) -> Pixels:
    return cv2.copyMakeBorder(picture, 0, below, 0, right, cv2.BORDER_REPLICATE)


def enlarged(values: Pixels, factor: int = STRIDE) -> Pixels:
    return cv2.resize(values, None, fx=factor, fy=factor)


def by_cell(values: Pixels) -> Pixels:
    """Each cell's mean, of values at the guide's size."""
    return cv2.resize(values, None, fx=1 / STRIDE, fy=1 / STRIDE, interpolation=cv2.INTER_AREA)


def blurred(values: Pixels, deviation: float) -> Pixels:
    return cv2.GaussianBlur(values, (0, 0), deviation)


def grown(values: Pixels, reach: int = 1) -> Pixels:
    return cv2.dilate(values, np.ones((2 * reach + 1,) * 2, np.uint8))


def ramp(values: Pixels, low: float, high: float) -> Pixels:
    """0 at `low`, and 1 at `high`."""
    return np.asarray(np.clip((values - low) / (high - low), 0, 1), np.float32)


def largest(values: Pixels) -> Pixels:
    """Of each pixel's channels."""
    return np.asarray(np.maximum.reduce(cv2.split(values)))


def mixed(under: Pixels, over: Pixels, share: Pixels) -> Pixels:
    return cv2.blendLinear(under, over, 1 - share, share)


@cache
def centres(cells: Size) -> Pixels:
    """Of the cells, in the guide's pixels."""
    down, across = (STRIDE * np.arange(n, dtype=np.float32) + (STRIDE - 1) / 2 for n in cells)
    return np.dstack(np.meshgrid(across, down))


def moved(values: Pixels, offsets: Pixels, method: int = cv2.INTER_LINEAR) -> Pixels:
    """Each takes the value that lies its offset away."""
    how = method | cv2.WARP_RELATIVE_MAP
    return cv2.remap(values, offsets, None, how, borderMode=cv2.BORDER_REPLICATE)


@dataclass(frozen=True)
class Layer:
    picture: Pixels
    offsets: Pixels
    """For each cell, in the guide's pixels."""
    share: Pixels | None = None
    """For each cell: how far it hides the layers below. The lowest needs none."""


def drawn(layers: list[Layer], zoom: int, method: int = cv2.INTER_CUBIC) -> Pixels:
    """From pictures that are `zoom` times the guide's size. However long a shot is, its paint is
    resampled only this once.

    It works on the squares between four cells' centres, and draws only those that show.
    """
    bottom, side = layers[0], STRIDE * zoom
    (rows, columns), (height, width, *channels) = bottom.offsets.shape[:2], bottom.picture.shape
    squares = np.empty(((rows + 1) * (columns + 1), side * side, *channels), np.uint8)
    shares = [
        _corners(np.ones((rows, columns), np.float32) if layer.share is None else layer.share)
        for layer in layers
    ]
    hidden = np.zeros(len(squares), bool)
    parts = []
    for layer, share in zip(layers[::-1], shares[::-1], strict=True):
        opaque = (share.min(1) > 0.99) | (layer is bottom)
        parts.append((layer, share, opaque & ~hidden, (share.max(1) > 0.01) & ~opaque & ~hidden))
        hidden |= opaque
    for layer, share, opaque, sheer in parts[::-1]:
        offsets = _corners(layer.offsets) * zoom
        for some in _chunks(opaque, side):
            squares[some] = _sampled(layer.picture, offsets[some], some, columns, side, method)
        for some in _chunks(sheer, side):
            over = _sampled(layer.picture, offsets[some], some, columns, side, method)
            squares[some] = mixed(squares[some], over, share[some] @ _bilinear(side))
    whole = squares.reshape(rows + 1, columns + 1, side, -1).swapaxes(1, 2)
    whole = whole.reshape((rows + 1) * side, -1, *channels)
    return whole[side // 2 : side // 2 + height, side // 2 : side // 2 + width]


def _chunks(chosen: Pixels, side: int) -> list[Pixels]:
    """Few enough to stay in cache."""
    numbers, count = np.flatnonzero(chosen), max(1, _CHUNK_PIXELS // side**2)
    return [numbers[start : start + count] for start in range(0, len(numbers), count)]


def _corners(values: Pixels) -> Pixels:
    """For each square, the values of the four cells at its corners."""
    x = cv2.copyMakeBorder(values, 1, 1, 1, 1, cv2.BORDER_REPLICATE)
    four = np.stack([x[:-1, :-1], x[:-1, 1:], x[1:, :-1], x[1:, 1:]], 2)
    return four.reshape(-1, *four.shape[2:])


@cache
def _bilinear(side: int) -> Pixels:
    """Each corner's weight at each pixel of a square."""
    along = (np.arange(side, dtype=np.float32) + 0.5) / side
    return np.kron(*[np.stack([1 - along, along])] * 2)


@cache
def _to_places(side: int) -> Pixels:
    """From a square's corners' places, and a 1, to those of its pixels."""
    within = np.dstack(np.meshgrid(*[np.arange(side)] * 2)).reshape(1, -1)
    return np.vstack([np.kron(_bilinear(side), np.eye(2)), within], dtype=np.float32)


def _sampled(
    picture: Pixels, offsets: Pixels, numbers: Pixels, columns: int, side: int, method: int
) -> Pixels:
    """A row of pixels for each of those squares."""

    def stretched(corners: Pixels) -> Pixels:
        terms = np.hstack([corners.reshape(-1, 8), np.ones((len(corners), 1))], dtype=np.float32)
        places = (terms @ _to_places(side)).reshape(len(corners), -1, 2)
        return cv2.remap(picture, places, None, method, borderMode=cv2.BORDER_REFLECT)

    homes = np.stack(np.divmod(numbers, columns + 1)[::-1], 1) * side - side // 2
    corners = offsets + homes[:, None]
    squares = stretched(corners)
    torn = np.abs(offsets - offsets[:, [1, 3, 0, 2]]).reshape(-1, 8).max(1) > TORN * side / STRIDE
    if torn.any():  # Stretching would smear them, so each corner's piece fades into the others.
        weights = np.tile(_bilinear(side)[:, None] ** 2, (1, int(torn.sum()), 1))
        pieces = [stretched(corners[torn][:, [n] * 4]) for n in range(4)]
        upper = cv2.blendLinear(pieces[0], pieces[1], weights[0] * 1e6, weights[1] * 1e6)
        lower = cv2.blendLinear(pieces[2], pieces[3], weights[2] * 1e6, weights[3] * 1e6)
        squares[torn] = cv2.blendLinear(upper, lower, weights[:2].sum(0), weights[2:].sum(0))
    return squares

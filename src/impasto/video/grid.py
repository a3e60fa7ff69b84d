"""A frame as a small guide and as cells, and the few operations on maps of those."""

from dataclasses import dataclass
from functools import cache, reduce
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
        while len(whole) % (2 * own[0]) == 0:
            whole = halved(whole)
        small = cv2.resize(whole, own[::-1], interpolation=cv2.INTER_AREA)
        return _padded(small, height - own[0], width - own[1])

    def enlarged(self, small: Pixels) -> Pixels:
        """A guide, or a map of cells, at the frame's size."""
        factor = STRIDE * self.zoom * self.cells[0] // len(small)
        return enlarged(small, factor)[: self.size[0], : self.size[1]]


def _padded(picture: Pixels, below: int, right: int) -> Pixels:
    return cv2.copyMakeBorder(picture, 0, below, 0, right, cv2.BORDER_REPLICATE)


def enlarged(values: Pixels, factor: int = STRIDE, sharply: bool = False) -> Pixels:
    method = cv2.INTER_NEAREST if sharply else cv2.INTER_LINEAR
    return cv2.resize(values, None, fx=factor, fy=factor, interpolation=method)


def halved(values: Pixels) -> Pixels:
    """This is far quicker than any other shrinking."""
    return cv2.resize(values, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def as_bytes(change: Pixels) -> Pixels:
    """With 128 for no change."""
    return cv2.addWeighted(change, 1, change, 0, 128, dtype=cv2.CV_8U)


def added(picture: Pixels, change: Pixels) -> Pixels:
    """In the memory of the `change`, which is in bytes."""
    return cv2.addWeighted(picture, 1, change, 1, -128, change)


def by_cell(values: Pixels) -> Pixels:
    """Each cell's mean, of values at the guide's size."""
    return halved(halved(values))


def blurred(values: Pixels, deviation: float) -> Pixels:
    return cv2.GaussianBlur(values, (0, 0), deviation)


def grown(values: Pixels, reach: int = 1) -> Pixels:
    return cv2.dilate(values, np.ones((2 * reach + 1,) * 2, np.uint8))


def ramp(values: Pixels, low: float, high: float) -> Pixels:
    """0 at `low`, and 1 at `high`."""
    return np.asarray(np.clip((values - low) / (high - low), 0, 1), np.float32)


def largest(values: Pixels) -> Pixels:
    """Of each pixel's channels."""
    return np.asarray(reduce(np.maximum, cv2.split(values)))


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

"""Finding small faces, whose eyes and mouths are finer than a stroke.

A boosted cascade (Viola and Jones, 2001) on block binary patterns (Liao and others, 2007), for all
windows at once. Its trained tables are OpenCV's.
"""

import json
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor

from impasto.size import scaled
from impasto.weights.networks import shipped

_WINDOW, _STEP, _TILTS = 24, 3, (-20, 0, 20)
# Every third window meets these, and those that pass are tried again with their neighbours.
_ROUGH_STAGES = 5
# In pixels, 36 to 126. A larger face is mostly smooth skin, and is found as that.
_WIDTHS = 36 * 1.15 ** np.arange(10)
_SMALL = 70
# A face is found by several windows around it, and anything else seldom by more than four.
_CHANCE_HITS, _SURE_HITS = 4, 7
# Each of 3 × 3 blocks' bit in a pattern, clockwise from the top left.
_BITS = np.array([[128, 64, 32], [1, 0, 16], [2, 4, 8]], np.uint8)


@dataclass(frozen=True)
class _Stage:
    cells: NDArray[Any]
    """For each test: the left, top, width and height of its first block."""
    votes: NDArray[Any]
    """For each test and pattern."""
    needed: float


@cache
def _stages() -> list[_Stage]:
    def votes(test: dict[str, Any]) -> NDArray[Any]:
        codes = np.frombuffer(bytes.fromhex(test["codes"]), np.uint8)
        listed, other = test["votes"]
        return np.asarray(np.where(np.unpackbits(codes, bitorder="little"), listed, other))

    return [
        _Stage(
            np.array([test["cell"] for test in stage["tests"]]),
            np.array([*map(votes, stage["tests"])], np.float32),
            stage["needed"],
        )
        for stage in json.loads(shipped("faces").with_suffix(".json").read_bytes())
    ]


def face_windows(image: Image.Image) -> list[tuple[float, float, float]]:
    """The centre (x, y) and width of every window that passes for a face."""
    views = [(tilt, width) for width in _WIDTHS if width <= min(image.size) for tilt in _TILTS]
    if not views:
        return []
    grey, warm, bilinear = image.convert("L"), _warm(image), Image.Resampling.BILINEAR
    greys = {tilt: grey.rotate(tilt, bilinear) for tilt in _TILTS}
    sizes = [scaled(grey.size, _WINDOW / width) for _, width in views]
    tops, pitch = np.cumsum([0, *(height for _, height in sizes)]), sizes[0][0] + 1
    # One summed-area table for all the views, which lie one above the other.
    sums, corners = np.zeros((tops[-1] + 1, pitch), np.int32), []
    for (tilt, _), size, top in zip(views, sizes, tops, strict=False):
        sums[top + 1 : top + 1 + size[1], 1 : 1 + size[0]] = greys[tilt].resize(size, bilinear)
        middles = (slice(1 + _WINDOW // 2, -_WINDOW // 2, _STEP),) * 2
        ys, xs = np.asarray(warm.rotate(tilt).resize(size))[middles].nonzero()
        corners.append((top + 1 + _STEP * ys) * pitch + 1 + _STEP * xs)
    sums, places = sums.cumsum(0, np.int32).cumsum(1, np.int32).ravel(), np.concatenate(corners)
    around = (np.arange(-1, 2)[:, None] * pitch + np.arange(-1, 2)).ravel()
    likely = _passing(_stages()[:_ROUGH_STAGES], sums, pitch, places)
    places = _passing(_stages(), sums, pitch, (likely[:, None] + around).ravel())

    found, middle = [], complex(*image.size) / 2
    for row, column in zip(*np.divmod(places, pitch), strict=True):
        number = np.searchsorted(tops, row, "right") - 1
        tilt, width = views[number]
        seen = (complex(column, row - tops[number]) / _WINDOW + 0.5 + 0.5j) * width
        centre = middle + (seen - middle) * np.exp(1j * np.radians(tilt))
        found.append((centre.real, centre.imag, width))
    return found


def _warm(image: Image.Image) -> Image.Image:
    """Where a face could be: what is reddish, or all of a grey photo."""
    red, *others = (np.asarray(band, np.int16) for band in image.reduce(8).split())
    redness = red - np.maximum(*others)
    return Image.fromarray((redness > 3) | (np.abs(redness).mean() < 3))


def _passing(
    stages: list[_Stage], sums: NDArray[Any], pitch: int, places: NDArray[Any]
) -> NDArray[Any]:
    for stage in stages:
        total = np.zeros(len(places), np.float32)
        for (left, top, width, height), votes in zip(stage.cells, stage.votes, strict=True):
            offsets = (top + height * np.arange(4))[:, None] * pitch + left + width * np.arange(4)
            blocks = np.diff(np.diff(sums.take(offsets[..., None] + places), axis=0), axis=1)
            total += votes[((blocks >= blocks[1, 1]) * _BITS[..., None]).sum((0, 1), np.uint8)]
        places = places[total >= stage.needed]
    return places


def faces_of(image: Image.Image) -> tuple[Tensor, Tensor]:
    """Two maps, 1 × 1 × H × W. One is 1 within faces, and fades to 0 at their rims. The other is
    that, but less for a face large enough to be drawn in strokes."""
    hits, smallness = torch.zeros(2, 1, 1, image.height, image.width)
    for x, y, width in face_windows(image):
        rows, columns = (
            slice(max(0, round(middle - width)), min(side, round(middle + width)))
            for middle, side in ((y, image.height), (x, image.width))
        )
        down = (torch.arange(rows.start, rows.stop)[:, None] - y) / (0.62 * width)
        across = (torch.arange(columns.start, columns.stop) - x) / (0.5 * width)
        hits[..., rows, columns] += (oval := (3 * (1 - down**2 - across**2)).clamp(0, 1))
        smallness[..., rows, columns] += oval * min(1, (_SMALL / width) ** 2)
    faces = ((hits - _CHANCE_HITS) / (_SURE_HITS - _CHANCE_HITS)).clamp(0, 1)
    return faces, faces * smallness / hits.clamp_min(1)

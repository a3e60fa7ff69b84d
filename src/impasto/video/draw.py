"""Drawing a picture whose cells come from other places of another."""

from dataclasses import dataclass
from functools import cache, reduce

import cv2
import numpy as np

from impasto.video.grid import STRIDE, Pixels, mixed

TORN = 2.5
"""Neighbours whose offsets differ by this many of the guide's pixels show separate pieces."""
_CHUNK_PIXELS = 1 << 16
# The longest side is OpenCV's limit.
_FINE_PIXELS, _FINE_SIDE = 20_000_000, 32_766


@dataclass(frozen=True)
class Texture:
    """A picture to be sampled between its pixels. The nearest pixel of a smooth enlargement is
    nearly the same as a cubic sample, and ten times as quick."""

    pixels: Pixels
    factor: int = 1
    """Odd, so that the picture's own pixels are among them."""

    @staticmethod
    def of(picture: Pixels) -> Texture:
        height, width = picture.shape[:2]
        room = min((_FINE_PIXELS / height / width) ** 0.5, _FINE_SIDE / max(height, width))
        factor = next((n for n in (7, 5, 3) if n <= room), 1)
        # A small picture has sharper detail, which would shimmer under the quicker filter.
        method = cv2.INTER_LANCZOS4 if factor > 3 else cv2.INTER_CUBIC
        fine = cv2.resize(picture, None, fx=factor, fy=factor, interpolation=method)
        return Texture(fine, factor)

    def at(self, places: Pixels) -> Pixels:
        """`places` are in its own pixels."""
        method = cv2.INTER_NEAREST if self.factor > 1 else cv2.INTER_CUBIC
        return cv2.remap(self.pixels, places, None, method, borderMode=cv2.BORDER_REFLECT)


@dataclass(frozen=True)
class Layer:
    texture: Texture
    offsets: Pixels
    """For each cell, in the guide's pixels."""
    share: Pixels | None = None
    """For each cell: how far it hides the layers below. The lowest needs none."""


def drawn(layers: list[Layer], zoom: int) -> Pixels:
    """From pictures that are `zoom` times the guide's size. However long a shot is, its paint is
    resampled only this once.

    It works on the squares between four cells' centres, and draws only those that show.
    """
    bottom, side = layers[0], STRIDE * zoom
    (rows, columns), channels = bottom.offsets.shape[:2], bottom.texture.pixels.shape[2:]
    height, width = (n // bottom.texture.factor for n in bottom.texture.pixels.shape[:2])
    squares = np.empty(((rows + 1) * (columns + 1), side * side, *channels), np.uint8)
    shares = [
        _corners(np.ones((rows, columns), np.float32) if layer.share is None else layer.share)
        for layer in layers
    ]
    hidden = np.zeros(len(squares), bool)
    parts = []
    for layer, share in zip(layers[::-1], shares[::-1], strict=True):
        opaque = (reduce(np.minimum, share.T) > 0.99) | (layer is bottom)
        parts.append(
            (
                layer,
                share,
                opaque & ~hidden,
                (reduce(np.maximum, share.T) > 0.01) & ~opaque & ~hidden,
            )
        )
        hidden |= opaque
    for layer, share, opaque, sheer in parts[::-1]:
        offsets = _corners(layer.offsets) * zoom
        for some in _chunks(opaque, side):
            squares[some] = _sampled(layer.texture, offsets[some], some, columns, side)
        for some in _chunks(sheer, side):
            over = _sampled(layer.texture, offsets[some], some, columns, side)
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
def _to_places(side: int, factor: int) -> Pixels:
    """From a square's corners' places, and a 1, to those of its pixels."""
    within = np.dstack(np.meshgrid(*[np.arange(side)] * 2)).reshape(1, -1)
    terms = [factor * np.kron(_bilinear(side), np.eye(2)), factor * within + factor // 2]
    return np.vstack(terms, dtype=np.float32)


def _sampled(texture: Texture, offsets: Pixels, numbers: Pixels, columns: int, side: int) -> Pixels:
    """A row of pixels for each of those squares."""

    def stretched(corners: Pixels) -> Pixels:
        terms = np.ones((len(corners), 9), np.float32)
        terms[:, :8] = corners.reshape(-1, 8)
        return texture.at((terms @ _to_places(side, texture.factor)).reshape(len(corners), -1, 2))

    homes = np.stack(np.divmod(numbers, columns + 1)[::-1], 1) * side - side // 2
    corners = offsets + homes.astype(np.float32)[:, None]
    squares = stretched(corners)
    steps = np.abs(offsets - offsets[:, [1, 3, 0, 2]]).reshape(-1, 8)
    torn = np.flatnonzero(reduce(np.maximum, steps.T) > TORN * side / STRIDE)
    if len(torn):  # Stretching would smear them, so each corner's piece fades into the others.
        pieces = stretched(np.repeat(corners[torn].reshape(-1, 1, 2), 4, 1))
        fades = _bilinear(side) ** 2 / (_bilinear(side) ** 2).sum(0)
        fades = np.repeat(fades, pieces[0, 0].size, 1)
        total = np.einsum("ncp,cp->np", pieces.reshape(len(torn), 4, -1).astype(np.float32), fades)
        squares[torn] = (total + 0.5).reshape(-1, *squares.shape[1:])
    return squares

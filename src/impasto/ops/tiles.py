"""Cutting a picture into tiles with margins, for networks and for the optimiser alike."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from impasto.ops.resample import Size


@dataclass(frozen=True)
class Span:
    """Along one axis: the pixels a tile owns, within the pixels it reads."""

    own: slice
    read: slice

    def inside(self, stride: int = 1) -> slice:
        """The owned part of the tile's own map at this stride."""
        return _coarsen(self.own.start - self.read.start, self.own.stop - self.read.start, stride)

    def overall(self, stride: int = 1) -> slice:
        """Where that part lies in the whole picture's map."""
        return _coarsen(self.own.start, self.own.stop, stride)


def _coarsen(start: int, stop: int, stride: int) -> slice:
    return slice(start // stride, math.ceil(stop / stride))


def round_up(value: float, multiple: int) -> int:
    return math.ceil(value / multiple) * multiple


def spans(length: int, tile: int, margin: int, multiple: int) -> list[Span]:
    """Even pieces that start on multiples, so strided layers see the same grid in each."""
    margin = round_up(margin, multiple)
    step = round_up(length / math.ceil(length / tile), multiple)
    return [
        Span(
            slice(start, min(start + step, length)),
            slice(max(start - margin, 0), min(start + step + margin, length)),
        )
        for start in range(0, length, step)
    ]


def strips(size: Size) -> Iterator[slice]:
    """Bands of about a megapixel, for work that should not copy a whole large picture."""
    rows = max(1, (1 << 20) // size[1])
    return (slice(top, min(top + rows, size[0])) for top in range(0, size[0], rows))

"""Cutting a picture into tiles with margins, for networks and for the optimiser alike."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from impasto.size import Size

Region = tuple[slice, slice]
"""Rows and columns."""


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


def spans(
    length: int, tile: int, margin: int, multiple: int, part: slice = slice(None)
) -> list[Span]:
    """Even pieces that cover `part`. They start on multiples, so that strided layers see the same
    grid in each."""
    first, last, _ = part.indices(length)
    first, last = first // multiple * multiple, min(round_up(last, multiple), length)
    margin = round_up(margin, multiple)
    step = round_up((last - first) / math.ceil((last - first) / tile), multiple)
    return [
        Span(
            slice(start, min(start + step, last)),
            slice(max(start - margin, 0), min(min(start + step, last) + margin, length)),
        )
        for start in range(first, last, step)
    ]


def strips(size: Size) -> Iterator[slice]:
    """Bands of half a megapixel, for work that should not copy a whole large picture."""
    rows = max(1, (1 << 19) // size[1])
    return (slice(top, min(top + rows, size[0])) for top in range(0, size[0], rows))

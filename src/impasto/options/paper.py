"""A result's size: its long side in pixels, or a sheet of paper."""

import re
from typing import Any, NamedTuple

from impasto.options.declare import Kind, number, whole
from impasto.size import Size

MAX_SIDE = 65_535
USUAL_DPI = 300.0
_PER_INCH = {"mm": 25.4, "cm": 2.54, "in": 1.0}
_LENGTH = r"\s*(\d+(?:[.,]\d+)?)\s*"
_PAPER = re.compile(rf"{_LENGTH}[x×]{_LENGTH}(mm|cm|in)\s*", re.IGNORECASE)


class Paper(NamedTuple):
    long: float
    short: float
    unit: str

    def pixels(self, photo: Size, dpi: float) -> Size:
        """Turned as a photo of that size is."""
        long, short = (max(1, round(side / _PER_INCH[self.unit] * dpi)) for side in self[:2])
        return (long, short) if photo[0] > photo[1] else (short, long)

    def spelled(self, photo: Size) -> str:
        width, height = (self.short, self.long) if photo[0] > photo[1] else self[:2]
        return f"{width:g} × {height:g} {self.unit}"


def _size(value: Any) -> int | Paper:
    if isinstance(value, Paper):
        return value
    if found := _PAPER.fullmatch(str(value)):
        short, long = sorted(
            number(0.01, 1e5).parse(n.replace(",", ".")) for n in found.groups()[:2]
        )
        return Paper(long, short, found[3].lower())
    return int(whole(1, MAX_SIDE).parse(value))


SIZE = Kind(f"pixels from 1 to {MAX_SIDE:,}, or paper like 60x40cm or 24x16in", "N|WxHcm", _size)

"""Reading a folder of numbered pictures as a clip."""

import math
import re
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

from impasto.errors import PictureError
from impasto.files import reading
from impasto.media.clips.frames import Clip, Frame
from impasto.media.clips.spans import Timed
from impasto.media.pictures.formats import FORMATS, READ_ONLY
from impasto.media.pictures.read import read_picture

_NUMBER = re.compile(r"([0-9]+)")
_RATE = 24


class NumberedPictures(Clip):
    """In natural order, so that 2 comes before 10. Folders within it are not looked into."""

    def __init__(self, folder: Path, rate: float | None = None) -> None:
        with reading(folder):
            named = (p for p in folder.iterdir() if p.suffix.lower() in (*FORMATS, *READ_ONLY))
            pictures = [p for p in named if p.name[0] != "." and not p.is_dir()]
        self.files = sorted((p for p in pictures if _NUMBER.search(p.stem)), key=_natural)
        if not self.files:
            raise PictureError(f"cannot read {folder} as a clip: it holds no numbered pictures")
        if len(self.files) < len(pictures):
            self.unread = ["pictures with no number in their name"]
        self.size = read_picture(self.files[0]).size
        self.rate = Fraction(rate or _RATE).limit_denominator(1001)
        # Every frame starts on a tick, of a millisecond at most.
        self.time_base = Fraction(1, self.rate.numerator * math.ceil(1000 / self.rate.numerator))

    def __iter__(self) -> Iterator[Frame]:
        files = (Timed(file, n / self.rate, 1 / self.rate) for n, file in enumerate(self.files))
        for file in self.span.cut(files):
            yield Timed(read_picture(file.picture), file.start, file.duration)


def _natural(path: Path) -> tuple[list[str | int], str]:
    parts = _NUMBER.split(path.stem.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], path.name

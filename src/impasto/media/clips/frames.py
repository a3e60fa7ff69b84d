"""What the readers of videos and animations give, and the writers take."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator, Sequence
from copy import copy
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from impasto.media.clips.spans import WHOLE, Timed, TimeSpan
from impasto.media.pictures.read import Picture, result_size
from impasto.size import Size

if TYPE_CHECKING:
    import av
    from av.subtitles.stream import SubtitleStream

THUMBNAIL_SIZE = (32, 48)
FOR_EVER = 0


Frame = Timed[Picture]


class Clip(ABC):
    """Can be read any number of times. Its size is its first frame's, upright."""

    size: Size
    pixel_shape = Fraction(1)
    time_base = Fraction(1, 1000)
    rate = Fraction(30)
    plays = FOR_EVER
    sounds: Sequence[av.AudioStream] = ()
    subtitles: Sequence[SubtitleStream] = ()
    unread: Sequence[str] = ()
    """In words, whatever else the source holds."""
    suffix = ""
    """A video's ending, which names its kind of container."""
    files: Sequence[Path] = ()
    """Its frames, if each is a file."""
    span = WHOLE

    def during(self, span: TimeSpan) -> Clip:
        """That part of the whole file, timed from the span's start."""
        part = copy(self)
        part.span = span
        return part

    def size_for(self, long_side: int | None, square_pixels: bool) -> Size:
        height, width = self.size
        height = max(1, round(height / self.pixel_shape)) if square_pixels else height
        return result_size((height, width), long_side) if long_side else (height, width)

    @abstractmethod
    def __iter__(self) -> Iterator[Frame | av.Packet[Any]]:
        """Frames, each later than the last, and packets of sound, in the file's order."""

    def cues(self) -> Generator[av.Packet[Any]]:
        """Packets of the subtitles, in the file's order."""
        yield from ()

    def pictures(self) -> Iterator[Picture]:
        return (item.picture for item in self if isinstance(item, Timed))

    @cached_property
    def transparent(self) -> bool:
        return any(picture.alpha is not None for picture in self.pictures())

    def thumbnails(self) -> Iterator[Timed[NDArray[np.uint8]]]:
        """One for each frame, in RGB."""
        for item in self:
            if isinstance(item, Timed):
                small = item.picture.rgb.resize(THUMBNAIL_SIZE[::-1], Image.Resampling.BOX)
                yield Timed(np.asarray(small), item.start, item.duration)

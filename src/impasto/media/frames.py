"""What the readers of videos and animations give, and the writers take."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from impasto.media.read import Picture

if TYPE_CHECKING:
    import av

Size = tuple[int, int]
"""(width, height)"""

THUMBNAIL_SIZE = (48, 32)
FOR_EVER = 0


@dataclass(frozen=True)
class Frame:
    """Times are in seconds from the clip's start."""

    picture: Picture
    start: Fraction
    duration: Fraction


class Clip(ABC):
    """Can be read any number of times. Its size is its first frame's, upright."""

    size: Size
    pixel_shape = Fraction(1)
    time_base = Fraction(1, 1000)
    rate = Fraction(30)
    plays = FOR_EVER
    sounds: Sequence["av.AudioStream"] = ()

    @abstractmethod
    def __iter__(self) -> Iterator["Frame | av.Packet[Any]"]:
        """Frames, each later than the last, and packets of sound, in the file's order."""

    def pictures(self) -> Iterator[Picture]:
        return (item.picture for item in self if isinstance(item, Frame))

    @cached_property
    def transparent(self) -> bool:
        return any(picture.alpha is not None for picture in self.pictures())

    def thumbnails(self) -> Iterator[NDArray[np.uint8]]:
        """One for each frame, in RGB."""
        for picture in self.pictures():
            yield np.asarray(picture.rgb.resize(THUMBNAIL_SIZE, Image.Resampling.BOX))

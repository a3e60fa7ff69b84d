"""A clip's frames, each with what a first look through the whole clip found out about it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from itertools import pairwise, repeat

import numpy as np
from PIL import Image

from impasto.media.clips.frames import Clip
from impasto.media.clips.spans import Timed, TimeSpan
from impasto.media.pictures.read import Picture
from impasto.video.fades import KEY_SECONDS, Fade, find_fades
from impasto.video.grid import Grid, Pixels


@dataclass(frozen=True)
class Moment:
    time: Fraction
    """By the source's clock."""
    end: Fraction
    fade: Fade
    closes_shot: bool
    """Whether it is its shot's last that shows anything."""


@dataclass(frozen=True)
class Frame:
    moment: Moment
    read: Picture
    """As the clip has it."""
    grid: Grid

    @cached_property
    def faded(self) -> Picture:
        """At the result's size."""
        return self.read.resized(self.grid.size)

    @cached_property
    def picture(self) -> Picture:
        """At that size, and at its shot's full brightness."""
        return self._unfaded(self.faded)

    @property
    def original(self) -> Picture:
        """What a still of it would be composed from: its own pixels, unless their shape changes."""
        (height, width), (rows, columns) = self.read.size, self.grid.size
        same_shape = abs(height * columns / (width * rows) - 1) < 0.02
        return self._unfaded(self.read) if same_shape else self.picture

    def _unfaded(self, picture: Picture) -> Picture:
        if self.moment.fade.gain == 1:
            return picture
        return replace(picture, rgb=Image.fromarray(self.moment.fade.undo(np.asarray(picture.rgb))))

    @cached_property
    def pixels(self) -> Pixels:
        return np.asarray(self.picture.rgb)

    @cached_property
    def guide(self) -> Pixels:
        return self.grid.guide(self.pixels)


@dataclass(frozen=True)
class Footage:
    """Can be read any number of times, also at once."""

    clip: Clip
    moments: Sequence[Moment]
    grid: Grid

    @staticmethod
    def of(whole: Clip, span: TimeSpan, grid: Grid) -> Footage:
        """A fade is told by its course, which may lie outside the span."""
        around = span.widened(KEY_SECONDS)
        found = find_fades(whole.during(around).thumbnails())
        fades = [*span.cut(replace(f, start=f.start + around.start) for f in found)]
        shown: list[Timed[Fade] | None] = [f for f in fades if not f.picture.empty]
        closing = {
            one.start
            for one, after in pairwise([*shown, None])
            if one and (after is None or after.picture.shot != one.picture.shot)
        }
        moments = [
            Moment(time := f.start + span.start, time + f.duration, f.picture, f.start in closing)
            for f in fades
        ]
        return Footage(whole.during(span), moments, grid)

    def __iter__(self) -> Iterator[Frame]:
        return map(Frame, self.moments, self.clip.pictures(), repeat(self.grid))

"""Brightness follows the footage, though a painter gives every picture the painting's own tones.

Two rules see to it. A frame that is darker or lighter than its shot's key frame is painted at the
key's brightness and faded again. And a frame that is mostly plain black or white keeps that
backdrop.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from impasto.media.clips.spans import Timed
from impasto.video.grid import Pixels

# A shot's key is its first frame with this share of the most contrast in the seconds that follow.
KEY_SECONDS, _KEY_CONTRAST = 2, 0.9
# A fade ceases to be one between these gains. Any shot varies by so much, and paint takes that on.
_SLIGHT = 0.92, 0.96
_FAINT = 0.05
# Frames that correlate less than this have a cut between them.
_SAME_SCENE = 0.5
# A pixel ceases to be backdrop between these distances from black or white, in 8-bit levels.
_BACKDROP_LEVELS = (20, 36)
# A frame comes to be blank between these shares of backdrop.
_BLANK_SHARES = (0.7, 0.85)
# Tones that differ by no more than this are one.
_FLAT = 2.5


@dataclass(frozen=True)
class Fade:
    """A frame is `gain` of the whole picture, and the rest is the `backdrop`, black or white."""

    gain: float = 1.0
    backdrop: int = 0
    blank: float = 0.0
    """How far the pixels that show only the backdrop stay unpainted."""
    empty: bool = False
    """Whether it shows too little of the picture to paint or to follow."""
    shot: int = 0

    def undo(self, faded: Pixels) -> Pixels:
        table = self.backdrop + (np.arange(256) - self.backdrop) / self.gain
        return cv2.LUT(faded, table.round().clip(0, 255).astype(np.uint8))

    def redo(self, painted: Pixels, whole: Pixels, faded: Pixels) -> Pixels:
        """Fades only the paint's change to `whole`, so that unpainted pixels stay exact."""
        change = cv2.addWeighted(painted, self.gain, whole, -self.gain, 0, dtype=cv2.CV_32F)
        if self.blank:
            change = change * (1 - self.blank * _is_backdrop(faded, self.backdrop)[..., None])
        return cv2.add(faded, change, dtype=cv2.CV_8U)


@dataclass(frozen=True)
class _Tones:
    dark: float
    mean: float
    light: float
    backdrop: int
    blank: float
    empty: bool

    @staticmethod
    def of(thumbnail: Pixels) -> _Tones:
        # Percentiles, since a logo or a caption does not fade with the picture.
        dark, middle, light = np.percentile(thumbnail.mean(2), (10, 50, 90))
        backdrop = 255 if middle > 127 else 0
        # A night is dark too, but not all of one tone.
        bare = _is_backdrop(thumbnail, backdrop) * (abs(thumbnail.mean(2) - middle) <= _FLAT)
        blank = float(np.interp(bare.mean(), _BLANK_SHARES, (0, 1)))
        return _Tones(dark, thumbnail.mean(), light, backdrop, blank, bool(bare.min() == 1))

    def fade_from(self, key: _Tones, shot: int) -> Fade:
        """A fade moves the far tones with the mean. A dark thing that comes into view does not."""
        backdrop = self.backdrop if self.blank else 255 * int(self.mean > key.mean)
        far = (self.dark, key.dark) if backdrop else (self.light, key.light)
        gain = max(
            (abs(now - backdrop) + 1) / (abs(full - backdrop) + 1)
            for now, full in ((self.mean, key.mean), far)
        )
        empty = self.empty or bool(gain < _FAINT)
        gain = np.interp(gain, (0, *_SLIGHT), (0, _SLIGHT[0], 1))
        return Fade(float(gain), backdrop, self.blank, empty, shot)


def find_fades(thumbnails: Iterable[Timed[Pixels]]) -> list[Timed[Fade]]:
    shots: list[list[Timed[_Tones]]] = [[]]
    last = earlier = None
    for frame in thumbnails:
        tones = _Tones.of(frame.picture)
        if not tones.empty:  # A blank frame tells nothing: the same shot may go on after it.
            if last is not None and not _same_scene(frame.picture, last):
                if earlier is not None and _same_scene(frame.picture, earlier):  # It was a flash.
                    shots[-2:] = [shots[-2] + shots[-1]]
                    earlier = None
                else:
                    shots.append([])
                    earlier = last
            else:
                earlier = None
            last = frame.picture
        shots[-1].append(Timed(tones, frame.start, frame.duration))
    return [
        Timed(frame.picture.fade_from(key, number), frame.start, frame.duration)
        for number, shot in enumerate(filter(None, shots))
        for key in [_key(shot)]
        for frame in shot
    ]


def _same_scene(first: Pixels, second: Pixels) -> bool:
    """Whether two thumbnails show much the same, however bright each is."""
    a, b = (grey - grey.mean() for grey in (first.mean(2), second.mean(2)))
    return bool(max(a.std(), b.std()) < _FLAT or (a * b).mean() > _SAME_SCENE * a.std() * b.std())


def _key(shot: Sequence[Timed[_Tones]]) -> _Tones:
    """The first frame, or the top of the fade that the shot begins with."""
    frames = [frame for frame in shot if not frame.picture.blank] or shot
    starts = np.array([float(frame.start) for frame in frames])
    contrasts = np.array([frame.picture.light - frame.picture.dark for frame in frames])
    return next(
        frames[index].picture
        for index, end in enumerate(starts.searchsorted(starts + KEY_SECONDS))
        if contrasts[index] >= _KEY_CONTRAST * contrasts[index:end].max()
    )


def _is_backdrop(pixels: Pixels, backdrop: int) -> Pixels:
    """From 0 to 1 for each pixel."""
    table = np.interp(abs(np.arange(256) - backdrop), _BACKDROP_LEVELS, (1, 0))
    return np.asarray(np.minimum.reduce(cv2.split(cv2.LUT(pixels, table.astype(np.float32)))))

"""Brightness follows the footage, though a painter gives every picture the painting's own tones.

Two rules see to it. A frame that is darker or lighter than its shot's key frame is painted at the
key's brightness and faded again. And a frame that is mostly black or white keeps that backdrop.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from impasto.media.clips.spans import Timed

Pixels = NDArray[Any]

# A shot's key is its first frame with this share of the most contrast in the seconds that follow.
KEY_SECONDS, _KEY_CONTRAST = 2, 0.9
# Frames that correlate less than this have a cut between them.
_SAME_SCENE = 0.5
# A pixel ceases to be backdrop between these distances from black or white, in 8-bit levels.
_BACKDROP_LEVELS = (20, 36)
# A frame comes to be blank between these shares of backdrop.
_BLANK_SHARES = (0.7, 0.85)


@dataclass(frozen=True)
class Fade:
    """A frame is `gain` of the whole picture, and the rest is the `backdrop`, black or white."""

    gain: float = 1.0
    backdrop: int = 0
    blank: float = 0.0
    """How far the pixels that show only the backdrop stay unpainted."""

    def undo(self, faded: Pixels) -> Pixels:
        table = self.backdrop + (np.arange(256) - self.backdrop) / self.gain
        return cv2.LUT(faded, table.round().clip(0, 255).astype(np.uint8))

    def redo(self, painted: Pixels, whole: Pixels, faded: Pixels) -> Pixels:
        """Fades only the paint's change to `whole`, so that unpainted pixels stay exact."""
        change = cv2.addWeighted(painted, self.gain, whole, -self.gain, 0, dtype=cv2.CV_32F)
        if self.blank:
            change = change * (1 - self.blank * _is_backdrop(faded, self.backdrop)[..., None])
        return cv2.add(faded, change, dtype=cv2.CV_8U)


NO_FADE = Fade()


@dataclass(frozen=True)
class _Tones:
    dark: float
    mean: float
    light: float
    backdrop: int
    blank: float

    @staticmethod
    def of(thumbnail: Pixels) -> "_Tones":
        # Percentiles, since a logo or a caption does not fade with the picture.
        dark, middle, light = np.percentile(thumbnail.mean(2), (10, 50, 90))
        backdrop = 255 if middle > 127 else 0
        blank = np.interp(_is_backdrop(thumbnail, backdrop).mean(), _BLANK_SHARES, (0, 1))
        return _Tones(dark, thumbnail.mean(), light, backdrop, float(blank))

    def fade_from(self, key: "_Tones") -> Fade:
        """A fade moves the far tones with the mean. A dark thing that comes into view does not."""
        backdrop = self.backdrop if self.blank else 255 * int(self.mean > key.mean)
        far = (self.dark, key.dark) if backdrop else (self.light, key.light)
        gain = max(
            (abs(now - backdrop) + 1) / (abs(full - backdrop) + 1)
            for now, full in ((self.mean, key.mean), far)
        )
        return Fade(min(1.0, float(gain)), backdrop, self.blank)


def find_fades(thumbnails: Iterable[Timed[Pixels]]) -> list[Timed[Fade]]:
    shots: list[list[Timed[_Tones]]] = []
    last = None
    for frame in thumbnails:
        if last is None or not same_scene(frame.picture, last):
            shots.append([])
        shots[-1].append(Timed(_Tones.of(last := frame.picture), frame.start, frame.duration))
    return [
        Timed(frame.picture.fade_from(key), frame.start, frame.duration)
        for shot, key in zip(shots, map(_key, shots), strict=True)
        for frame in shot
    ]


def same_scene(first: Pixels, second: Pixels) -> bool:
    """Whether two thumbnails show much the same, however bright each is."""
    a, b = (grey - grey.mean() for grey in (first.mean(2), second.mean(2)))
    return bool((a * b).mean() > _SAME_SCENE * a.std() * b.std())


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

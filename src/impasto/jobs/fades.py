"""Finding fades, which the painter would undo: it gives every frame the painting's own tones.

A fade looks like a night scene in any one frame, so it is told by its course: the picture rises
steadily out of black or white. A frame within one is painted at full strength and faded again.
"""

from array import array
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Values = NDArray[Any]

# In 8-bit levels: the most that noise gives a blank frame, and its distance from black or white.
_BLANK_CONTRAST, _BLANK_SPAN, _BLANK_MARGIN = 1, 8, 24
# Frames of at least this contrast have a cut between them if they correlate less than this.
_TELLING_CONTRAST, _SAME_SCENE = 2.0, 0.4
# A fade's deep end keeps at most these shares of the picture's level and contrast.
_DEEP_LEVEL, _DEEP_CONTRAST = 0.4, 0.6
# A fade goes on while the level grows faster than this power of the time since it began. It may
# pause for as long as it has lasted, or for this many frames.
_PACE, _PAUSE = 0.35, 8
# A level counts as still at a fade's deep end within this share of it, plus these levels.
_FLOOR_SHARE, _FLOOR_LEVELS = 0.05, 1.0


@dataclass(frozen=True)
class Fade:
    """A frame is `gain` of the whole picture, and the rest is the grey `backdrop`."""

    gain: float = 1.0
    backdrop: float = 0.0

    def undo(self, pixels: Values) -> Values:
        table = self.backdrop + (np.arange(256) - self.backdrop) / self.gain
        return np.asarray(table.round().clip(0, 255).astype(np.uint8)[pixels])

    def redo(self, painted: Values, whole: Values, faded: Values) -> Values:
        """Fades only the paint's change to `whole`, so that unpainted pixels stay exact."""
        change = self.gain * (painted.astype(np.float32) - whole)
        return np.asarray((faded + change).round().clip(0, 255), np.uint8)


NO_FADE = Fade()


class Fades:
    """The fade of each frame of a clip, from a few numbers about each thumbnail."""

    def __init__(self, thumbnails: Iterable[Values]) -> None:
        self._mean, self._spread, self._contrast, blank, cut = _measure(thumbnails)
        self._blank, self._cut_before = blank > 0, cut > 0
        self._gains, self._backdrops = np.ones_like(self._mean), np.zeros_like(self._mean)
        blanks = self._mean[self._blank]
        # Footage may have its black a little above 0, and its white a little below 255.
        self._find(min(blanks[blanks < 128], default=0.0))
        self._find(max(blanks[blanks > 128], default=255.0))
        self._gains[self._blank] = 0

    def __len__(self) -> int:
        return len(self._gains)

    def __getitem__(self, index: int) -> Fade:
        return Fade(float(self._gains[index]), float(self._backdrops[index]))

    def _find(self, backdrop: float) -> None:
        level = np.hypot(self._mean - backdrop, self._spread)
        seen = level >= _DEEP_LEVEL * level.max()
        for low in np.argsort(level):
            if seen[low]:
                continue
            seen[low] = True
            tops = {step: self._top(level, seen, low, step) for step in (-1, 1)}
            for step in (-1, 1):
                if (top := tops[step]) is not None:
                    frames = np.arange(low, top + step, step)
                elif (top := tops[-step]) is not None and not self._blank[low]:
                    # What stays dim after a fade must not spring back to full paint.
                    frames = self._while_below(level, level[top], low, step)
                else:
                    continue
                seen[frames] = True
                gains = level[frames] / level[top]
                deeper = gains < self._gains[frames]
                self._gains[frames[deeper]] = gains[deeper]
                self._backdrops[frames[deeper]] = backdrop

    def _top(self, level: Values, seen: Values, low: int, step: int) -> int | None:
        """The first frame at full strength, if a fade rises from `low` in this direction."""
        floor = level[low] * (1 + _FLOOR_SHARE) + _FLOOR_LEVELS
        now = start = top = low
        best = 0.0
        while self._continues(now, step) and abs(now - top) < max(_PAUSE, abs(top - start)):
            now += step
            if level[now] <= floor:
                if best:
                    break
                seen[now], start, top = True, now, now
            elif (pace := (level[now] - level[low]) / abs(now - start) ** _PACE) > best:
                best, top = pace, now
        deep = level[low] < _DEEP_LEVEL * level[top]
        flat = self._contrast[low] < _DEEP_CONTRAST * self._contrast[top]
        return top if deep and flat and abs(top - start) > 1 else None

    def _while_below(self, level: Values, full: float, low: int, step: int) -> Values:
        now = low
        while self._continues(now, step) and level[now + step] < full:
            now += step
        return np.arange(low, now + step, step)

    def _continues(self, index: int, step: int) -> bool:
        return 0 <= index + step < len(self) and not self._cut_before[max(index, index + step)]


def _measure(thumbnails: Iterable[Values]) -> Values:
    """Rows of means, spreads about them, contrasts within channels, blanks and cuts."""
    numbers, last, last_contrast = array("d"), np.zeros(0), 0.0
    for thumbnail in thumbnails:
        channels = thumbnail.reshape(-1, 3).T.astype(np.float32, order="C")
        mean, pattern = channels.mean(), channels - channels.mean(1, keepdims=True)
        contrast = float(pattern.std())
        flat = contrast <= _BLANK_CONTRAST and np.ptp(channels, axis=1).max() <= _BLANK_SPAN
        blank = flat and (channels.max() <= _BLANK_MARGIN or channels.min() >= 255 - _BLANK_MARGIN)
        cut = min(contrast, last_contrast) > _TELLING_CONTRAST and (
            (pattern * last).mean() < _SAME_SCENE * contrast * last_contrast
        )
        numbers.extend(map(float, (mean, channels.std(), contrast, blank, cut)))
        last, last_contrast = pattern, contrast
    return np.reshape(numbers, (-1, 5)).T

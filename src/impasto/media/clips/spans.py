"""The part of a clip between two times."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

# Containers round their times, so a frame may start this late and still be the one asked for.
_ROUNDING = Fraction(1, 2000)


@dataclass(frozen=True)
class Timed[T]:
    """Times are in seconds from the clip's start."""

    picture: T
    start: Fraction
    duration: Fraction


@dataclass(frozen=True)
class TimeSpan:
    start: Fraction = Fraction(0)
    end: Fraction | None = None

    @staticmethod
    def of(start: float | None, end: float | None) -> TimeSpan:
        return TimeSpan(Fraction(str(start or 0)), None if end is None else Fraction(str(end)))

    def widened(self, seconds: int) -> TimeSpan:
        end = None if self.end is None else self.end + seconds
        return TimeSpan(max(Fraction(0), self.start - seconds), end)

    def cut[Item](self, items: Iterable[Item]) -> Iterator[Item]:
        """The frames that a player shows in it, timed from its start. Other items pass through."""
        showing: Any = None
        for item in items:
            if not isinstance(item, Timed):
                yield item
            elif self.start and item.start <= self.start + _ROUNDING:
                showing = item
            else:
                if showing:
                    yield self._moved(showing, self.start, item.start)
                    showing = None
                if self.end is None or item.start < self.end - _ROUNDING:
                    yield self._moved(item, item.start, item.start + item.duration)
        if showing and (stop := showing.start + showing.duration) > self.start + _ROUNDING:
            yield self._moved(showing, self.start, stop)

    def _moved(self, frame: Any, start: Fraction, stop: Fraction) -> Any:
        stop = stop if self.end is None else min(stop, self.end)
        return replace(frame, start=start - self.start, duration=stop - start)


WHOLE = TimeSpan()

"""Keyframes of the user's own, each carried both ways through its shot."""

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import groupby, islice

import numpy as np

from impasto.errors import OptionError, PictureError
from impasto.media.clips.frames import Clip
from impasto.media.clips.spans import TimeSpan
from impasto.media.pictures.read import Picture, Source, read_picture
from impasto.size import Size, spelled
from impasto.video.ahead import Checkpoint
from impasto.video.carry import WORN, Keyframe, forgiven
from impasto.video.footage import Footage, Frame, Moment
from impasto.video.grid import Pixels, ramp
from impasto.video.keyframes import whole_keyframe
from impasto.video.track import Carried, track

# A frame may start this much after a time and still be the one meant, as for --start.
_ROUNDING = Fraction(1, 2000)


class Own:
    gradual = False

    def __init__(self, pictures: Mapping[float, Source], whole: Clip, wanted: Footage) -> None:
        """They may lie outside the part that is `wanted`, and still reach into it."""
        times = {Fraction(str(time)): source for time, source in pictures.items()}
        span = wanted.clip.span
        end = None if span.end is None else max(span.end, max(times) + 2 * _ROUNDING)
        around = TimeSpan(min(span.start, *times), end)
        self._footage = wanted if around == span else Footage.of(whole, around, wanted.grid)
        self._first = self._number(span.start)
        self._pictures: dict[Fraction, Source] = {}
        for time, source in times.items():
            moment = self._moment(time)
            picture = _checked(source, time, whole.size_for(None, True), whole.size)
            # A file is read again when its turn comes, so that memory holds few.
            self._pictures[moment.time] = source if isinstance(source, str) else picture
        moments = _levelled(self._footage.moments, self._pictures)
        self._footage = replace(self._footage, moments=moments)
        self._last = {m.fade.shot: m.time for m in moments if m.time in self._pictures}
        pairs = zip(wanted.moments, moments[self._first :], strict=False)
        self.wanted = replace(wanted, moments=[replace(m, fade=ours.fade) for m, ours in pairs])
        """With its fades measured from these keyframes."""

    def check_shots(self, frames: int) -> None:
        """That each has a keyframe, among the first so many frames that are wanted."""
        shown = (moment for moment in self.wanted.moments[:frames] if not moment.fade.empty)
        for shot, moments in groupby(shown, lambda moment: moment.fade.shot):
            if shot not in self._last:
                time = np.ceil(float(next(moments).time - _ROUNDING) * 1000) / 1000
                raise OptionError(
                    f"the shot that starts at {abs(time):.10g} s has no --keyframe; "
                    "give it one, or give a style"
                )

    def carried(self, checkpoint: Checkpoint) -> Iterator[list[Carried]]:
        """For each frame that is wanted."""
        return islice(track(self._footage, self, checkpoint), self._first, None)

    def awaited(self, frame: Frame, waited: Fraction) -> bool:
        return frame.moment.time < self._last.get(frame.moment.fade.shot, 0)

    def at(self, frame: Frame, past: Carried | None, waited: Fraction) -> Keyframe | None:
        if (source := self._pictures.get(frame.moment.time)) is None:
            return None
        picture = read_picture(source).resized(frame.grid.size)
        paint = frame.faded.rgb.copy()
        paint.paste(picture.rgb, picture.alpha)
        return whole_keyframe(frame, np.asarray(paint))

    def _number(self, time: Fraction) -> int:
        return max(0, sum(moment.time <= time + _ROUNDING for moment in self._footage.moments) - 1)

    def _moment(self, time: Fraction) -> Moment:
        moment, name = self._footage.moments[self._number(time)], f"--keyframe {float(time):g}"
        if moment is self._footage.moments[-1] and time >= moment.end:
            raise OptionError(f"{name} is past the clip's end, at {float(moment.end):g} s")
        if moment.time in self._pictures:
            raise OptionError(f"{name} falls on the same frame as another")
        if moment.fade.empty:
            raise OptionError(f"{name} falls on a blank frame, which has nothing to follow")
        return moment


def _levelled(moments: Sequence[Moment], keyed: Container[Fraction]) -> list[Moment]:
    """A keyframe shows just as it is, so its own frame counts as not faded at all."""
    found: list[Moment] = []
    for _, group in groupby(moments, lambda moment: moment.fade.shot):
        shot = list(group)
        keys = [(float(m.time), m.fade.gain, m.fade.blank) for m in shot if m.time in keyed]
        times, gains, blanks = zip(*keys or [(0, 1, 0)], strict=True)
        for moment in shot:
            fade, (gain, blank) = (
                moment.fade,
                (float(np.interp(float(moment.time), times, x)) for x in (gains, blanks)),
            )
            fade = replace(fade, gain=min(1, fade.gain / gain), blank=max(0, fade.blank - blank))
            found.append(replace(moment, fade=fade))
    return found


def laid_over(under: list[Carried], own: list[Carried]) -> list[Carried]:
    """The user's paint wherever it still shows its own things."""
    if not (under and own):
        return under or own
    first, *rest = (ramp(forgiven(one.pointers).wear, 1.3 * WORN, 0.8 * WORN) for one in own)
    shares: list[Pixels] = [first, *(t * one.share for t, one in zip(rest, own[1:], strict=True))]
    return [*under, *(replace(one, share=s) for one, s in zip(own, shares, strict=True))]


def _checked(source: Source, time: Fraction, *shapes: Size) -> Picture:
    picture = read_picture(source)
    height, width = picture.size
    if all(abs(width * h - height * w) > h + w + 0.02 * width * h for h, w in shapes):
        name = source if isinstance(source, str) else f"the keyframe at {float(time):g} s"
        raise PictureError(
            f"cannot use {name}: at {spelled(picture.size)} it has another shape "
            f"than the clip's {spelled(shapes[0])}"
        )
    return picture

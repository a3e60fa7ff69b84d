"""From one keyframe to the next: the last is carried forwards, and the next one backwards.

So whatever comes into view is in real paint from the start. Each place changes from one to the
other at its own time and within a few frames, since all at once would pop, and slowly would blur.
"""

from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Protocol

import numpy as np

from impasto.video.ahead import Checkpoint
from impasto.video.carry import Keyframe, Pointers, advanced
from impasto.video.footage import Frame
from impasto.video.grid import Pixels, blurred, ramp
from impasto.video.spool import Spool, spool

_CHANGE_FRAMES = 5
# The difference in wear that decides for one keyframe, at the middle of a change.
_DECISIVE = 12.0


@dataclass(frozen=True)
class Carried:
    key: Keyframe
    pointers: Pointers
    share: Pixels | None = None
    """How far it hides the one before it."""


class Keyframes(Protocol):
    """Chooses and makes them. `waited` is the time that the frames before this one have waited
    for the next keyframe."""

    gradual: bool
    """Whether one fades into the next over all the frames between them."""

    def at(self, frame: Frame, past: Carried | None, waited: Fraction) -> Keyframe | None: ...

    def awaited(self, frame: Frame, waited: Fraction) -> bool:
        """Whether the frames so far should go on waiting."""


def track(
    frames: Iterable[Frame], keyframes: Keyframes, checkpoint: Checkpoint = lambda: None
) -> Generator[list[Carried]]:
    """For each frame, what it shows. This reads ahead, as far as the next keyframe."""
    past: Carried | None = None
    since = None
    with spool() as waiting:
        for frame in frames:
            checkpoint()
            moment, key = frame.moment, None
            since = moment.time if since is None else since
            if moment.fade.empty:
                waiting.append(None)
                if len(waiting) > 1:
                    continue
            else:
                if past:
                    past = Carried(past.key, advanced(past.key, past.pointers, frame.guide))
                key = keyframes.at(frame, past, moment.time - since)
                if not key:
                    waiting.append(past.pointers if past else frame.guide)
                    if not moment.closes_shot and keyframes.awaited(frame, moment.time - since):
                        continue
            coming = Carried(key, Pointers.at(key, frame.guide)) if key else None
            yield from _between(
                waiting, past.key if past else None, coming, keyframes.gradual, checkpoint
            )
            if coming:
                yield [coming]
            past = None if moment.closes_shot else coming or past
            since = moment.time if past else None
            waiting.clear()
        yield from _between(
            waiting, past.key if past else None, None, keyframes.gradual, checkpoint
        )


def _between(
    waiting: Spool,
    past: Keyframe | None,
    coming: Carried | None,
    gradual: bool,
    checkpoint: Checkpoint,
) -> Iterator[list[Carried]]:
    """`waiting` holds each frame's pointers into the past keyframe, or else its guide."""
    count = len(waiting)
    with spool() as backwards:
        if coming:
            pointers, turns = coming.pointers, _turns(coming.key, gradual)
            for index in reversed(range(count)):
                checkpoint()
                if (found := waiting[index]) is not None:
                    pointers = advanced(coming.key, pointers, found.guide if past else found)
                backwards.append(pointers)
        for index in range(count):
            if (found := waiting[index]) is None:
                yield []
                continue
            shown = [Carried(past, found)] if past else []
            if coming:
                pointers, share = backwards[count - 1 - index], None
                if past:
                    pace = 1 if gradual else max(2.5, (count + 1) / _CHANGE_FRAMES)
                    due = pace * ((index + 1) / (count + 1) - pointers.taken(turns))
                    share = _share(found.wear - pointers.wear, due)
                shown.append(Carried(coming.key, pointers, share))
            yield shown


def _turns(key: Keyframe, gradual: bool) -> Pixels:
    """When each place changes to that keyframe, from 0 at the last one to 1 at this. Where it has
    the same paint, there is no need to."""
    if gradual:
        return np.full_like(key.wear, 0.5)
    noise = blurred(np.random.default_rng(0).standard_normal(key.wear.shape, np.float32), 3)
    turns = 0.25 + 0.5 * ramp(noise / noise.std(), -1.5, 1.5)
    return np.asarray(turns + 2 * ramp(key.renewed, 0.05, 0))


def _share(gain: Pixels, due: Pixels) -> Pixels:
    """`gain` is how much less worn the coming keyframe is. A large one outweighs any turn."""
    evidence = gain / _DECISIVE
    return ramp(np.clip(due, -1, 1) + evidence * np.minimum(abs(evidence), 1), -0.5, 0.5)

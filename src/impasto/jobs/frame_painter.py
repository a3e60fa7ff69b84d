"""Painting a video's frames in order: statistics hold within a shot, and strokes follow the motion.

Most of a frame's paint is carried over from the last anyway. So where motion explains it, a large
frame takes the rest from a later one, which is painted early, and the network skips those between.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from impasto.jobs import steady
from impasto.jobs.fades import NO_FADE, Fade
from impasto.jobs.steady import Motion, Pixels
from impasto.media.pictures.read import Picture
from impasto.methods.renderer import Camera
from impasto.photo import Photo
from impasto.pipeline import Pipeline, Prepared, composite
from impasto.progress import ignore

LOOKAHEAD = 5
# A smaller frame is painted about as quickly as its motion is found.
_WORTH_SKIPPING = 512 * 384
# Below this share of a fade a frame is mostly rounding error, which must not set a shot's look.
_TOO_FAINT = 0.1


@dataclass(frozen=True)
class _Painted:
    picture: Picture
    thumbnail: Pixels
    pixels: Pixels


class FramePainter:
    def __init__(self, pipeline: Pipeline, masks: Sequence[Image.Image] = ()) -> None:
        self._pipeline, self._masks = pipeline, masks
        self._covers = pipeline.options["strength"] == 1 and not masks
        self._camera, self._travel, self._shot = Camera(), np.zeros(2), list[Prepared]()
        self._last: _Painted | None = None
        self._early: _Painted | None = None

    def __call__(
        self, picture: Picture, fade: Fade = NO_FADE, ahead: Sequence[Picture] = ()
    ) -> Pixels:
        """`ahead` are the next frames, which must then be given in their turn."""
        if fade.gain < _TOO_FAINT:
            self._last = None
        if fade.gain == 1:
            return self._steadied(picture, ahead)
        faded = np.asarray(picture.rgb)
        if fade.gain == 0:
            return faded
        whole = fade.undo(faded)
        painted = self._steadied(replace(picture, rgb=Image.fromarray(whole)), ())
        return fade.redo(painted, whole, faded)

    def _steadied(self, picture: Picture, ahead: Sequence[Picture]) -> Pixels:
        source, last = np.asarray(picture.rgb), self._last
        small = steady.thumbnail(source)
        back = steady.motion_between(small, last.thumbnail if last else None)
        if back:
            self._travel = self._travel + back.pan
        else:
            self._travel, self._shot, self._early = np.zeros(2), [], None
        painted, share = self._new_paint(picture, small, back, ahead)
        # Where the footage shows through, it must not be smeared: only the paint is steadied.
        paint = painted if self._covers else _halved_change(painted, source)
        result = steady.carried(paint, last.pixels, back, share) if back and last else paint
        self._last = _Painted(picture, small, result)
        if self._covers:
            return result
        steadied = (painted + 2 * (result.astype(np.int16) - paint)).clip(0, 255).astype(np.uint8)
        return np.where(painted == source, painted, steadied)

    def _new_paint(
        self, picture: Picture, small: Pixels, back: Motion | None, ahead: Sequence[Picture]
    ) -> tuple[Pixels, Pixels | None]:
        """With the share that the last frame keeps, if that is not the usual one."""
        early = self._early
        if early and early.picture is picture:
            self._early = None
            return early.pixels, None
        large = picture.rgb.width * picture.rgb.height > _WORTH_SKIPPING
        if back and (early or (ahead and large and self._covers)):
            later = early.thumbnail if early else steady.thumbnail(np.asarray(ahead[-1].rgb))
            onward = steady.motion_between(small, later)
            if onward and (share := steady.share_between(back, onward)) is not None:
                self._early = early = early or _Painted(
                    ahead[-1], later, self._paint(ahead[-1], self._travel - onward.pan)
                )
                return steady.moved(early.pixels, onward), share
        return self._paint(picture, self._travel), None

    def _paint(self, picture: Picture, travel: Pixels) -> Pixels:
        pipeline, self._camera.travel = self._pipeline, (travel[0], travel[1])
        photo = Photo(picture, pipeline.options, pipeline.runtime.device)
        with pipeline.working():
            self._shot = self._shot or [
                Prepared(style.renderer.for_shot(self._camera))
                for style in pipeline.prepared(photo, len(self._masks))
            ]
            return composite(photo, self._shot, self._masks, ignore).pixels


def _halved_change(painted: Pixels, source: Pixels) -> Pixels:
    return np.asarray((painted.astype(np.int16) - source) // 2 + 128, np.uint8)

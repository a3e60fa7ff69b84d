"""Painting a video's frames in order: statistics hold within a shot, and strokes follow motion."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from impasto.jobs import steady
from impasto.jobs.fades import NO_FADE, Fade, same_scene
from impasto.jobs.steady import Pixels
from impasto.media.pictures.read import Picture
from impasto.methods.renderer import Camera
from impasto.photo import Photo
from impasto.pipeline import Pipeline, composite
from impasto.prepared import Prepared
from impasto.progress import ignore

# Below this share of a fade a frame is mostly rounding error, which must not set a shot's look.
_TOO_FAINT = 0.1
# A larger step in a fade's gain starts the paint afresh, or a flash would linger in it.
_SUDDEN = 0.15


@dataclass(frozen=True)
class _Painted:
    thumbnail: Pixels
    pixels: Pixels


class FramePainter:
    def __init__(self, pipeline: Pipeline, masks: Sequence[Image.Image] = ()) -> None:
        self._pipeline, self._masks = pipeline, masks
        self._covers = pipeline.options["strength"] == 1 and not masks
        self._camera, self._travel, self._shot = Camera(), np.zeros(2), list[Prepared]()
        self._last: _Painted | None = None
        self._gain = 1.0

    def __call__(self, picture: Picture, fade: Fade = NO_FADE) -> Pixels:
        if self._gain < _TOO_FAINT or abs(fade.gain - self._gain) > _SUDDEN:
            self._last = None
        self._gain = fade.gain
        if fade.gain == 1 and not fade.blank:
            return self._steadied(picture)
        faded = np.asarray(picture.rgb)
        whole = fade.undo(faded)
        painted = self._steadied(replace(picture, rgb=Image.fromarray(whole)))
        return fade.redo(painted, whole, faded)

    def _steadied(self, picture: Picture) -> Pixels:
        source, last = np.asarray(picture.rgb), self._last
        small = steady.thumbnail(source)
        back = steady.motion_between(small, last.thumbnail if last else None)
        if back:
            self._travel = self._travel + back.pan
        elif not (last and same_scene(small, last.thumbnail)):  # New statistics would hide a flash.
            self._travel, self._shot = np.zeros(2), []
        painted = self._paint(picture)
        # Where the footage shows through, it must not be smeared: only the paint is steadied.
        paint = painted if self._covers else _halved_change(painted, source)
        result = steady.carried(paint, last.pixels, back) if back and last else paint
        self._last = _Painted(small, result)
        if self._covers:
            return result
        steadied = (painted + 2 * (result.astype(np.int16) - paint)).clip(0, 255).astype(np.uint8)
        return np.where(painted == source, painted, steadied)

    def _paint(self, picture: Picture) -> Pixels:
        pipeline, self._camera.travel = self._pipeline, (self._travel[0], self._travel[1])
        photo = Photo(picture, pipeline.options, pipeline.runtime.device)
        with pipeline.working():
            self._shot = self._shot or [
                Prepared(style.renderer.for_shot(self._camera))
                for style in pipeline.prepared(photo, len(self._masks))
            ]
            return composite(photo, self._shot, self._masks, ignore).pixels


def _halved_change(painted: Pixels, source: Pixels) -> Pixels:
    return np.asarray((painted.astype(np.int16) - source) // 2 + 128, np.uint8)

"""Painting a clip, one frame in memory at a time."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from impasto.files import Output
from impasto.jobs.fades import NO_FADE, Fade, Fades
from impasto.jobs.spec import JobSpec
from impasto.jobs.steady import Steadier
from impasto.media.clip_write import ClipOutput
from impasto.media.frames import Frame
from impasto.media.masks import read_masks
from impasto.media.read import Picture
from impasto.media.video_read import open_clip
from impasto.methods.renderer import Camera
from impasto.photo import Photo
from impasto.pipeline import Pipeline, Prepared, composite
from impasto.progress import OnProgress, Progress, ignore

# Below this share of a fade a frame is mostly rounding error, which must not set a shot's look.
_TOO_FAINT = 0.1


class FramePainter:
    """Paints frames in order: statistics hold within a shot, and strokes follow the motion."""

    def __init__(self, pipeline: Pipeline, masks: Sequence[Image.Image] = ()) -> None:
        self._pipeline, self._masks = pipeline, masks
        self._steadier, self._camera, self._shot = Steadier(), Camera(), list[Prepared]()

    def __call__(self, picture: Picture, fade: Fade = NO_FADE) -> NDArray[Any]:
        if fade.gain < _TOO_FAINT:
            self._steadier = Steadier()
        if fade.gain == 1:
            return self._steadied(picture)
        faded = np.asarray(picture.rgb)
        if fade.gain == 0:
            return faded
        whole = fade.undo(faded)
        return fade.redo(self._steadied(replace(picture, rgb=Image.fromarray(whole))), whole, faded)

    def _steadied(self, picture: Picture) -> NDArray[Any]:
        source = np.asarray(picture.rgb)
        motion = self._steadier.track(source)
        pipeline, options = self._pipeline, self._pipeline.options
        photo = Photo(picture, options, pipeline.runtime.device)
        with pipeline.working():
            if motion is None:
                self._camera, styles = Camera(), pipeline.prepared(photo, len(self._masks))
                self._shot = [Prepared(style.renderer.for_shot(self._camera)) for style in styles]
            else:
                down, across = self._camera.travel + motion.pan
                self._camera.travel = down, across
            painted = composite(photo, self._shot, self._masks, ignore).pixels
        if options["strength"] == 1 and not self._masks:
            return self._steadier.blend(painted, motion)
        # Where the footage shows through, it must not be smeared: only the paint is steadied.
        paint = ((painted.astype(np.int16) - source) // 2 + 128).astype(np.uint8)
        change = self._steadier.blend(paint, motion).astype(np.int16) - paint
        return np.where(
            painted == source, painted, (painted + 2 * change).clip(0, 255).astype(np.uint8)
        )


def paint_clip(source: Path, target: Output, spec: JobSpec, on_progress: OnProgress) -> Path:
    with open_clip(source) as clip:
        output = ClipOutput(target, clip, spec.options["size"])
        masks = read_masks(spec.masks, output.size, spec.options["feather"])
        paint = FramePainter(spec.without_patches().prepare(on_progress), masks)
        fades, done = Fades(clip.thumbnails()), 0
        with output.open() as writer:
            for item in clip:
                if not isinstance(item, Frame):
                    writer.add_sound(item)
                    continue
                picture = item.picture.resized(output.size)
                painted = Image.fromarray(paint(picture, fades[done]))
                writer.add_frame(replace(item, picture=Picture(painted, picture.alpha)))
                done += 1
                on_progress(Progress("Painting the video", done, len(fades)))
    return output.path

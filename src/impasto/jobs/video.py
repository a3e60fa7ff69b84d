"""Painting a clip, one frame in memory at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from impasto.errors import OptionError
from impasto.files import Output
from impasto.jobs.fades import NO_FADE, Fade, Fades
from impasto.jobs.spec import JobSpec
from impasto.jobs.steady import Steadier
from impasto.media.clip_write import ClipOutput
from impasto.media.frames import Clip, Size
from impasto.media.read import Picture
from impasto.media.spans import WHOLE, Timed, TimeSpan
from impasto.media.video_read import open_clip
from impasto.media.write import Result, output_format
from impasto.methods.renderer import Camera
from impasto.photo import Photo
from impasto.pipeline import Pipeline, Prepared, composite, masks_for, write
from impasto.progress import OnProgress, Progress, ignore

# Below this share of a fade a frame is mostly rounding error, which must not set a shot's look.
_TOO_FAINT = 0.1
_FADE_SECONDS = 2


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


def paint_clip(
    source: Path, target: Output, spec: JobSpec, on_progress: OnProgress, span: TimeSpan = WHOLE
) -> Path:
    with open_clip(source) as whole:
        clip = whole.during(span)
        output = ClipOutput(target, clip, spec.options["size"])
        fades = _fades(source, whole, span)
        paint, done = _painter(spec, output.size, on_progress), 0
        with output.open() as writer:
            for item in clip:
                if not isinstance(item, Timed):
                    writer.add_sound(item)
                    continue
                picture = item.picture.resized(output.size)
                painted = Image.fromarray(paint(picture, fades[done]))
                writer.add_frame(replace(item, picture=Picture(painted, picture.alpha)))
                done += 1
                on_progress(Progress("Painting the video", done, len(fades)))
    return output.path


def paint_frame(
    source: Path, target: Output, spec: JobSpec, on_progress: OnProgress, span: TimeSpan
) -> Path:
    """The frame at the span's start, as a clip that begins there would have it."""
    with open_clip(source) as whole:
        span = replace(span, end=span.start + Fraction(1, 4))
        size, fade = whole.size_for(spec.options["size"], True), _fades(source, whole, span)[0]
        output_format(target.path, size)
        picture = next(whole.during(span).pictures()).resized(size)
    painted = Image.fromarray(_painter(spec, size, on_progress)(picture, fade))
    return write(Result.of(Picture(painted, picture.alpha), spec.options), target)


def _painter(spec: JobSpec, size: Size, on_progress: OnProgress) -> FramePainter:
    masks = masks_for(spec.masks, size, spec.options)
    return FramePainter(spec.without_patches().prepare(on_progress), masks)


def _fades(source: Path, whole: Clip, span: TimeSpan) -> list[Fade]:
    """One for each frame in the span. A fade is told by its course, which may lie outside."""
    around, numbers = span.widened(_FADE_SECONDS), list[Timed[int]]()

    def thumbnails() -> Iterator[NDArray[np.uint8]]:
        for number, small in enumerate(whole.during(around).thumbnails()):
            numbers.append(Timed(number, small.start + around.start, small.duration))
            yield small.picture
        if not any(span.cut(numbers)):
            raise OptionError(f"{source} has no frames from --start {float(span.start):g}")

    fades = Fades(thumbnails())
    return [fades[frame.picture] for frame in span.cut(numbers)]

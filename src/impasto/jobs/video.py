"""Painting a clip, a few frames in memory at a time."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from impasto.errors import OptionError
from impasto.files import Output
from impasto.jobs.fades import Fade, Fades
from impasto.jobs.frame_painter import LOOKAHEAD, FramePainter
from impasto.jobs.spec import JobSpec
from impasto.media.clips.frames import Clip, Frame
from impasto.media.clips.spans import WHOLE, Timed, TimeSpan
from impasto.media.clips.video_read import open_clip
from impasto.media.clips.write import ClipOutput
from impasto.media.pictures.read import Picture
from impasto.media.pictures.write import Result, output_format
from impasto.pipeline import masks_for, write
from impasto.progress import OnProgress, Progress
from impasto.size import Size

_FADE_SECONDS = 2


def paint_clip(
    source: Path, target: Output, spec: JobSpec, on_progress: OnProgress, span: TimeSpan = WHOLE
) -> Path:
    with open_clip(source) as whole:
        clip = whole.during(span)
        output = ClipOutput(target, clip, spec.options["size"])
        fades = _fades(source, whole, span)
        paint = _painter(spec, output.size, on_progress)
        with output.open() as writer:

            def frames() -> Iterator[Frame]:
                for item in clip:
                    if isinstance(item, Timed):
                        yield replace(item, picture=item.picture.resized(output.size))
                    else:
                        writer.add_sound(item)

            for done, (frame, *later) in enumerate(_with_later(frames(), LOOKAHEAD)):
                steady = all(fade.gain == 1 for fade in fades[done : done + 1 + LOOKAHEAD])
                ahead = [f.picture for f in later] if steady else []
                painted = Image.fromarray(paint(frame.picture, fades[done], ahead))
                writer.add_frame(replace(frame, picture=Picture(painted, frame.picture.alpha)))
                on_progress(Progress("Painting the video", done + 1, len(fades)))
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


def _with_later(frames: Iterator[Frame], count: int) -> Iterator[list[Frame]]:
    window = [*islice(frames, count + 1)]
    while window:
        yield window
        window = [*window[1:], *islice(frames, 1)]

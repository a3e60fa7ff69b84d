"""Painting a clip, a few frames in memory at a time."""

from dataclasses import replace
from fractions import Fraction
from pathlib import Path

from PIL import Image

from impasto.errors import OptionError
from impasto.files import Output
from impasto.jobs.fades import KEY_SECONDS, Fade, find_fades
from impasto.jobs.frame_painter import FramePainter
from impasto.jobs.spec import JobSpec
from impasto.media.clips.frames import Clip
from impasto.media.clips.memory import enough_memory_for_frames
from impasto.media.clips.spans import WHOLE, Timed, TimeSpan
from impasto.media.clips.video_read import open_clip
from impasto.media.clips.write import clip_output, refuse_own_frames
from impasto.media.pictures.masks import read_masks
from impasto.media.pictures.prints import long_side
from impasto.media.pictures.read import Picture
from impasto.media.pictures.write import Result, output_format
from impasto.pipeline import write
from impasto.progress import OnProgress, Progress
from impasto.size import Size


def paint_clip(
    source: Path,
    target: Output,
    spec: JobSpec,
    on_progress: OnProgress,
    span: TimeSpan = WHOLE,
    rate: float | None = None,
) -> Path:
    """`rate` is for a folder of numbered pictures, in frames a second."""
    with enough_memory_for_frames(), open_clip(source, rate) as whole:
        clip = whole.during(span)
        output = clip_output(target, clip, spec.options)
        fades = _fades(source, whole, span)
        output.expect(len(fades))
        paint, done = _painter(spec, output.size, on_progress), 0
        with output.open() as writer:
            for item in clip:
                if not isinstance(item, Timed):
                    writer.add_sound(item)
                    continue
                picture = item.picture.resized(output.size)
                painted = Image.fromarray(paint(picture, fades[done]))
                writer.add_frame(replace(item, picture=Picture(painted, picture.alpha)))
                on_progress(Progress("Painting the video", done := done + 1, len(fades)))
    return output.path


def paint_frame(
    source: Path,
    target: Output,
    spec: JobSpec,
    on_progress: OnProgress,
    span: TimeSpan,
    rate: float | None = None,
) -> Path:
    """The frame at the span's start, as a clip that begins there would have it."""
    with enough_memory_for_frames(), open_clip(source, rate) as whole:
        refuse_own_frames(whole, [target.path])
        span = replace(span, end=span.start + Fraction(1, 4))
        size, fade = whole.size_for(long_side(spec.options), True), _fades(source, whole, span)[0]
        output_format(target.path, size)
        picture = next(whole.during(span).pictures()).resized(size)
    painted = Image.fromarray(_painter(spec, size, on_progress)(picture, fade))
    return write(Result.of(Picture(painted, picture.alpha), spec.options), target)


def _painter(spec: JobSpec, size: Size, on_progress: OnProgress) -> FramePainter:
    masks = read_masks(spec.masks, size, spec.options["feather"], spec.options["invert_mask"])
    return FramePainter(spec.without_patches().prepare(on_progress), masks)


def _fades(source: Path, whole: Clip, span: TimeSpan) -> list[Fade]:
    """One for each frame in the span. A fade is told by its course, which may lie outside."""
    around = span.widened(KEY_SECONDS)
    found = find_fades(whole.during(around).thumbnails())
    fades = [f.picture for f in span.cut(replace(f, start=f.start + around.start) for f in found)]
    if not fades:
        raise OptionError(f"{source} has no frames from --start {float(span.start):g}")
    return fades

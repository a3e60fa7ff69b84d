"""Painting a clip from its file to another, a few frames in memory at a time."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path

from threadpoolctl import ThreadpoolController

from impasto.errors import OptionError
from impasto.files import Output
from impasto.jobs.spec import JobSpec
from impasto.media.clips.frames import Clip
from impasto.media.clips.memory import enough_memory_for_frames
from impasto.media.clips.spans import WHOLE, Timed, TimeSpan
from impasto.media.clips.video_read import open_clip
from impasto.media.clips.write import clip_output
from impasto.media.pictures.prints import long_side
from impasto.media.pictures.read import Source
from impasto.media.pictures.write import Result, output_format
from impasto.painting.pipeline import Pipeline, write
from impasto.progress import OnProgress, Progress
from impasto.size import Size
from impasto.video.footage import Footage
from impasto.video.grid import Grid
from impasto.video.keyframes import LONGEST_WAIT
from impasto.video.own import Own
from impasto.video.painter import ClipPainter


@dataclass(frozen=True)
class ClipJob:
    source: Path
    spec: JobSpec
    span: TimeSpan = WHOLE
    rate: float | None = None
    """For a folder of numbered pictures, in frames a second."""
    keyframes: Mapping[float, Source] = field(default_factory=dict)
    pipeline: Pipeline | None = None
    """The spec's styles, if they are prepared already."""


def paint_clip(job: ClipJob, target: Output, on_progress: OnProgress) -> Path:
    with enough_memory_for_frames(), open_clip(job.source, job.rate) as whole:
        clip = whole.during(job.span)
        output = clip_output(target, clip, job.spec.options)
        footage = _footage(job, whole, job.span, output.size)
        output.expect(total := len(footage.moments))
        paint, done = _painter(job, whole, footage, total, on_progress), 0
        # NumPy's spare threads would spin between frames, on the cores that paint and encode.
        blas = ThreadpoolController().select(internal_api="openblas")
        with closing(paint), output.open() as writer, blas.limit(limits=1):
            for item in clip:
                if isinstance(item, Timed):
                    writer.add_frame(replace(item, picture=paint(item.picture)))
                    on_progress(Progress("Painting the video", done := done + 1, total))
                else:
                    writer.add_sound(item)
    return output.path


def paint_frame(job: ClipJob, target: Output, on_progress: OnProgress) -> Path:
    """The frame at the span's start, as a clip that begins there would have it."""
    with enough_memory_for_frames(), open_clip(job.source, job.rate) as whole:
        target = target.sparing(whole.files).check()
        size = whole.size_for(long_side(job.spec.options), True)
        output_format(target.path, size)
        # In a fade, its paint comes from a later frame.
        footage = _footage(
            job, whole, replace(job.span, end=job.span.start + LONGEST_WAIT + 1), size
        )
        with closing(_painter(job, whole, footage, 1, on_progress)) as paint:
            picture = paint(next(footage.clip.pictures()))
    return write(Result.of(picture, job.spec.options), target)


def _footage(job: ClipJob, whole: Clip, span: TimeSpan, size: Size) -> Footage:
    footage = Footage.of(whole, span, Grid(size))
    if not footage.moments:
        raise OptionError(f"{job.source} has no frames from --start {float(span.start):g}")
    return footage


def _painter(
    job: ClipJob, whole: Clip, footage: Footage, frames: int, on_progress: OnProgress
) -> ClipPainter:
    """For the footage's first so many `frames`."""
    spec, own = job.spec, Own(job.keyframes, whole, footage) if job.keyframes else None
    if own and not spec.styles:
        own.check_shots(frames)
    pipeline = job.pipeline or (spec.prepare(on_progress) if spec.styles else None)
    return ClipPainter(
        own.wanted if own else footage, frames, spec.options, pipeline, spec.masks, own
    )

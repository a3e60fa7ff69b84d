"""`impasto paint`, for a picture, a folder or a video."""

import os
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

import impasto
from impasto.cli import declare
from impasto.cli.console import say, say_path, show_progress
from impasto.errors import OptionError
from impasto.files import default_name, output_for
from impasto.jobs.spec import JobSpec
from impasto.media.clips.detect import is_clip
from impasto.media.pictures.prints import covering_size, print_size
from impasto.media.pictures.raw import has_raw_name
from impasto.media.pictures.read import read_picture
from impasto.media.pictures.write import check_options, output_format, write_image
from impasto.options.declare import declared, given_only, refuse
from impasto.options.masks import MASK_NAMES
from impasto.options.painting import (
    METHODS,
    OPTIMISING,
    FileOptions,
    TimeOptions,
    parse_keyframes,
    parse_options,
)
from impasto.progress import Progress

_GROUPS = {
    "Everyday": "output size abstraction likeness strength brush keep_color blend patches "
    "method seed",
    "Masks": "mask invert_mask feather style_mask",
    "Prints": "dpi quality bits",
    "Video": "start end keyframe fps",
    "Folders": "overwrite cluster",
    "Optimising": "preset steps content_weight style_scale init preview_every optimizer rate "
    "smoothing scales style_loss content_layers style_layers",
    "Style swap": "inverse layer patch_size stride",
    "Weights and hardware": "model backbone dino device precision tile",
}
_EXAMPLES = {
    "me.jpg starry-night": "A style from 'impasto styles'.",
    "me.jpg wave.jpg --strength 0.5": "A gentler painting.",
    "me.jpg wave.jpg --mask background": "Only the background.",
    "me.jpg wave.jpg --size 60x40cm -o a.tif": "A print.",
    "photos/ wave.jpg -o painted/": "A folder.",
    "clip.mp4 wave.jpg --start 0:10 --end 0:25": "Part of a video.",
}


class _Grouped(click.Command):
    def format_options(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        records = {p.name: p.get_help_record(context) for p in self.params}
        sections = {
            title: [record for name in names.split() if (record := records[name])]
            for title, names in _GROUPS.items()
        }
        for title, rows in (sections | {"Methods": [*METHODS.items()]}).items():
            with formatter.section(title):
                formatter.write_dl(rows, col_max=24)
        with formatter.section("Examples"):
            for line, words in _EXAMPLES.items():
                formatter.write(f"  # {words}\n  impasto paint {line}\n")


@click.command(cls=_Grouped)
@click.argument("photo", type=declare.PATH)
@click.argument("styles", metavar="STYLE...", nargs=-1)
@declare.output("Its ending sets the format. [default: PHOTO-STYLE.png]")
@declare.options(declared(FileOptions) | declared(TimeOptions))
@click.option(
    "--mask",
    multiple=True,
    metavar="NAME|FILE",
    help=f"Paint only there: {', '.join(MASK_NAMES)} or a file. One, or one a style.",
)
@click.option(
    "--style-mask",
    multiple=True,
    metavar="NAME|FILE",
    help="Use only that part of the painting, all or auto. One, or one a style.",
)
@click.option(
    "--keyframe",
    multiple=True,
    metavar="TIME=FILE",
    help="Carry your own picture of that frame through its shot. STYLE may then be left out.",
)
@click.option(
    "--preview-every",
    type=click.FloatRange(0),
    metavar="SECONDS",
    help="Keep OUT.preview.png up to date while optimising.",
)
@click.option("--overwrite", is_flag=True, help="For a folder: replace results made another way.")
@click.option("--cluster", metavar="ADDRESS", help="For a folder: run on this Dask scheduler.")
def paint(
    photo: Path,
    styles: tuple[str, ...],
    output: Path | None,
    mask: tuple[str, ...],
    style_mask: tuple[str, ...],
    keyframe: tuple[str, ...],
    preview_every: float | None,
    overwrite: bool,
    cluster: str | None,
    **values: Any,
) -> int:
    """Repaint PHOTO, a picture, folder or video, in STYLE, a painting, its name or a tuned file."""
    if not (styles or keyframe):
        raise click.MissingParameter(param_type="argument", param_hint="'STYLE...'")
    times = given_only({name: values.pop(name) for name in declared(TimeOptions)})
    if keyframe:
        times["keyframes"] = parse_keyframes(map(_time_and_file, keyframe))
    options = parse_options(values)
    # FFmpeg takes some raw files for videos.
    moving = not has_raw_name(photo) and is_clip(photo, output, timed=bool(times))
    batch = photo.is_dir() and not moving
    if not moving and photo.exists():
        names = ["keyframe"] if keyframe else times
        refuse(names, "a folder" if batch else "a still picture")
    if preview_every is not None and (batch or moving or options["method"] not in OPTIMISING):
        raise OptionError("--preview-every applies only to one picture and an optimising method")
    if (cluster or overwrite) and not batch:
        raise OptionError(f"{'--cluster' if cluster else '--overwrite'} applies only to a folder")
    if batch:
        with show_progress() as show:
            values |= {"overwrite": overwrite, "cluster": cluster}
            tally = impasto.paint_folder(
                photo, styles, output, mask=mask, style_mask=style_mask, on_progress=show, **values
            )
        counts = f"{tally.painted} painted, {tally.skipped} already done, {tally.failed} failed"
        counts += f", {len(tally.passed_over)} passed over" if tally.passed_over else ""
        click.echo(f"{click.format_filename(tally.folder)}: {counts}")
        return 1 if tally.failed else 0
    if moving:
        # Torch has yet to start. Its idle threads must leave the cores to those that draw frames.
        os.environ.setdefault("OMP_WAIT_POLICY", "passive")
        with show_progress() as show:
            path = impasto.paint_video(
                photo,
                styles,
                output,
                mask=mask,
                style_mask=style_mask,
                on_progress=show,
                **values,
                **times,
            )
    else:
        path = _paint_picture(
            photo, output, JobSpec(styles, options, mask, style_mask), preview_every
        )
    say_path(path)
    return 0


def _time_and_file(text: str) -> tuple[str, str]:
    when, _, file = text.partition("=")
    if not file:
        raise OptionError(f"--keyframe must be TIME=FILE, as in 1.5=sun.png, not {text!r}")
    return when, file


def _paint_picture(photo: Path, chosen: Path | None, spec: JobSpec, every: float | None) -> Path:
    default = default_name([photo, spec.styles[0]], ".png")
    output = output_for(chosen, default, [photo, *spec.inputs()])
    check_options(output.path, spec.options)
    picture = read_picture(photo)
    output_format(output.path, print_size(picture.size, spec.options))
    covering_size(picture.size, spec.options)
    from impasto.painting.pipeline import write

    preview, previewed, so_far = output.beside(".preview.png"), time.monotonic(), None

    def watch(progress: Progress) -> None:
        nonlocal preview, previewed, so_far
        show(progress)
        so_far = progress.preview or so_far
        if progress.preview and every is not None and time.monotonic() - previewed >= every:
            path = write_image(progress.preview(), preview)
            preview, previewed = replace(preview, path=path, if_taken="replace"), time.monotonic()

    try:
        with show_progress() as show:
            pipeline = spec.prepare(show)
            result = pipeline.paint(pipeline.read(picture), spec.masks, watch)
    except KeyboardInterrupt:
        if so_far:
            partial = write_image(so_far(), output.beside(".partial.png"))
            say(f"Interrupted; the picture so far is in {partial}")
        raise
    return write(result, output)

"""`impasto paint`, for a picture, a folder or a video."""

import time
from dataclasses import replace
from pathlib import Path

import click

from impasto.cli import declare
from impasto.cli.console import say, show_progress
from impasto.cli.outputs import default_name, output_for
from impasto.errors import OptionError, require
from impasto.files import Output
from impasto.jobs.order import Order
from impasto.media.clips import clip_suffix, is_clip
from impasto.media.read import read_picture, result_size
from impasto.media.write import encode_result, output_format, write_image
from impasto.methods.table import METHODS, Finish, Optimised, parse_options
from impasto.progress import Progress

_METHODS = "\b\nMethods:\n" + "\n".join(f"  {name:9} {m.summary}" for name, m in METHODS.items())


@click.command(epilog=_METHODS)
@click.argument("photo", type=declare.PATH)
@click.argument("styles", metavar="STYLE...", nargs=-1, required=True)
@click.option(
    "-o",
    "--output",
    type=declare.PATH,
    metavar="OUT",
    help="Its ending sets the format. [default: PHOTO-STYLE.png]",
)
@click.option(
    "-m",
    "--method",
    default="meta",
    metavar="METHOD",
    help=f"One of {', '.join(METHODS)}. [default: meta]",
)
@declare.options(Finish.declared())
@click.option(
    "--mask",
    "masks",
    multiple=True,
    metavar="FILE",
    help="Paint where it is white. Give one, or one for each style.",
)
@declare.method_options()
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
    method: str,
    masks: tuple[str, ...],
    preview_every: float | None,
    overwrite: bool,
    cluster: str | None,
    **values: object,
) -> int:
    """Repaint PHOTO, a picture, folder or video, in STYLE, a painting or a tuned file."""
    finish, rest = Finish.take(values)
    order = Order(styles, method, parse_options(method, rest), finish, masks)
    inputs = [photo, *order.files()]
    is_video = is_clip(photo, output)
    if preview_every is not None and (
        photo.is_dir() or is_video or not isinstance(order.options, Optimised)
    ):
        raise OptionError("--preview-every applies only to one picture and an optimising method")
    if photo.is_dir():
        return _paint_folder(
            photo,
            output or default_name([photo, styles[0]], ""),
            order,
            overwrite,
            cluster,
        )
    if cluster or overwrite:
        raise OptionError(f"{'--cluster' if cluster else '--overwrite'} applies only to a folder")
    suffix = clip_suffix(photo) if is_video else ".png"
    target = output_for(output, default_name([photo, styles[0]], suffix), inputs)
    if is_video:
        _paint_video(photo, target, order)
    else:
        _paint_picture(photo, target, order, preview_every)
    return 0


def _paint_picture(photo: Path, output: Output, order: Order, preview_every: float | None) -> None:
    output_format(output.path, bits=order.finish.bits)
    picture = read_picture(photo)
    output_format(output.path, result_size(picture.rgb.size, order.finish.size))
    preview = output.beside(".preview.png")
    latest: Progress | None = None
    previewed = time.monotonic()
    try:
        with show_progress() as show:

            def watch(progress: Progress) -> None:
                nonlocal latest, preview, previewed
                show(progress)
                if progress.preview:
                    latest = progress
                    if preview_every is not None and time.monotonic() - previewed >= preview_every:
                        path = write_image(progress.preview(), preview)
                        preview = replace(preview, path=path, if_taken="replace")
                        previewed = time.monotonic()

            result = order.painter(show).render(picture, order.finish, order.masks, watch)
    except KeyboardInterrupt:
        if latest and latest.preview:
            partial = write_image(latest.preview(), output.beside(".partial.png"))
            say(f"Interrupted; the picture so far is in {partial}")
        raise
    click.echo(click.format_filename(output.write(encode_result(result, output.path))))


def _paint_video(clip: Path, output: Output, order: Order) -> None:
    require("painting a video", "video", "av", "cv2")
    from impasto.jobs.video import paint_video

    with show_progress() as show:
        path = paint_video(clip, output, order, show)
    click.echo(click.format_filename(path))


def _paint_folder(
    source: Path, target: Path, order: Order, overwrite: bool, cluster: str | None
) -> int:
    from impasto.jobs.folder import paint_folder

    with show_progress() as show:
        tally = paint_folder(
            source,
            target,
            order,
            overwrite,
            cluster,
            show,
            lambda problem: say(f"impasto: {problem}"),
        )
    click.echo(
        f"{click.format_filename(target)}: {tally.painted} painted, "
        f"{tally.skipped} already done, {tally.failed} failed"
    )
    return 1 if tally.failed else 0

"""`impasto compare` and `impasto reconstruct`."""

from pathlib import Path

import click

from impasto.cli import declare
from impasto.cli.console import say_path, show_progress
from impasto.files import default_name, output_for
from impasto.jobs import compare as comparing
from impasto.media.pictures.read import read_picture
from impasto.media.pictures.write import output_format, write_image
from impasto.options.declare import declared, parse
from impasto.options.painting import PaintOptions, ReconstructOptions, named_files


@click.command()
@click.argument("photo", type=declare.PATH)
@click.argument("styles", metavar="[STYLE]...", nargs=-1)
@declare.output("[default: PHOTO-compare.png, or PHOTO-STYLE-compare.png for one style]")
@click.option(
    "-m",
    "--method",
    multiple=True,
    metavar="METHOD,...",
    help="[default: the main five for one style, and meta for several]",
)
@click.option(
    "--vary", metavar="OPTION=A,B,...", help="An option's values, as in abstraction=0,0.5,1."
)
@declare.options(declared(PaintOptions), without=["method", "feather", "invert_mask", "dpi"])
def compare(
    photo: Path,
    styles: tuple[str, ...],
    output: Path | None,
    method: tuple[str, ...],
    vary: str | None,
    **values: object,
) -> None:
    """Draw a labelled sheet across styles, or a folder of them, methods or an option's values.

    With no STYLE, it shows the photo in every bundled painting.
    """
    files, methods = comparing.style_files(styles), [n for m in method for n in m.split(",")]
    chosen = comparing.variants(methods or ["meta"] * (len(files) > 1), vary, values)
    inputs = [photo, *files, *(file for _, options in chosen for file in named_files(options))]
    target = output_for(
        output, default_name([photo, *styles[: len(styles) == 1], "compare"], ".png"), inputs
    )
    output_format(target.path)
    with show_progress() as show:
        sheet = comparing.compare(read_picture(photo), files, chosen, show)
    say_path(write_image(sheet, target))


@click.command()
@click.argument("picture", type=declare.PATH)
@declare.output("[default: PICTURE-layers.png]")
@declare.options(declared(ReconstructOptions))
def reconstruct(picture: Path, output: Path | None, **values: object) -> None:
    """Rebuild PICTURE from each VGG layer's content and style, as a labelled sheet."""
    options = parse(ReconstructOptions, values, "reconstruct")
    default = default_name([picture, "layers"], ".png")
    target = output_for(output, default, [picture, *named_files(options)])
    output_format(target.path)
    source = read_picture(picture)
    from impasto.jobs import reconstruct as job

    with show_progress() as show:
        sheet = job.reconstruct(source, options, show)
    say_path(write_image(sheet, target))

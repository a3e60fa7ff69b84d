"""`impasto compare` and `impasto reconstruct`."""

from pathlib import Path

import click

from impasto.cli import declare
from impasto.cli.console import show_progress
from impasto.cli.outputs import default_name, output_for
from impasto.media.read import read_picture
from impasto.media.write import output_format, write_image
from impasto.methods.table import Finish, Reconstruction


@click.command()
@click.argument("photo", type=declare.PATH)
@click.argument("style", type=declare.PATH)
@click.option(
    "-o", "--output", type=declare.PATH, metavar="OUT", help="[default: PHOTO-STYLE-compare.png]"
)
@click.option(
    "-m",
    "--method",
    "methods",
    multiple=True,
    metavar="METHOD,...",
    help="[default: all that take a painting]",
)
@click.option(
    "--vary",
    metavar="OPTION=A,B,...",
    help="Compare the values of one option, as in patch-size=1,3,5.",
)
@declare.options(
    {name: field for name, field in Finish.declared().items() if name in ("size", "strength")}
)
@declare.method_options()
def compare(
    photo: Path,
    style: Path,
    output: Path | None,
    methods: tuple[str, ...],
    vary: str | None,
    **values: object,
) -> None:
    """Draw a labelled sheet across methods, or across the values of one option, with times."""
    pictures = read_picture(photo), read_picture(style)
    from impasto.jobs import compare as job

    chosen = job.variants(
        [name for names in methods for name in names.split(",")], vary, declare.given(values)
    )
    named = [file for variant in chosen for file in declare.files_among(vars(variant.options))]
    default = default_name([photo, style, "compare"], ".png")
    target = output_for(output, default, [photo, style, *named])
    output_format(target.path)
    with show_progress() as show:
        sheet = job.compare(*pictures, chosen, show)
    click.echo(click.format_filename(write_image(sheet, target)))


@click.command()
@click.argument("picture", type=declare.PATH)
@click.option(
    "-o", "--output", type=declare.PATH, metavar="OUT", help="[default: PICTURE-layers.png]"
)
@declare.options(Reconstruction.declared())
def reconstruct(picture: Path, output: Path | None, **values: object) -> None:
    """Rebuild PICTURE from each VGG layer's content and style, as a labelled sheet."""
    options = Reconstruction.parse(values, "reconstruct")
    target = output_for(
        output, default_name([picture, "layers"], ".png"), [picture, *declare.files_among(values)]
    )
    output_format(target.path)
    source = read_picture(picture)
    from impasto.jobs import reconstruct as job

    with show_progress() as show:
        sheet = job.reconstruct(source, options, show)
    click.echo(click.format_filename(write_image(sheet, target)))

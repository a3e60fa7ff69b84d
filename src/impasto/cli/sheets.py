"""`impasto compare` and `impasto reconstruct`."""

from pathlib import Path

import click

from impasto.cli import declare
from impasto.cli.console import show_progress
from impasto.cli.outputs import Output, default_name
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
@declare.options({name: field for name, field in Finish.declared().items() if name != "bits"})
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
    inputs = [photo, style, *declare.files_among(values)]
    target = Output(output, default_name([photo, style, "compare"], ".png"), inputs)
    output_format(target.path)
    pictures = read_picture(photo), read_picture(style)
    from impasto.jobs import compare as job

    chosen = job.variants(
        [name for names in methods for name in names.split(",")], vary, declare.given(values)
    )
    with show_progress() as show:
        sheet = job.compare(*pictures, chosen, show)
    write_image(sheet, path := target.path)
    click.echo(click.format_filename(path))


@click.command()
@click.argument("picture", type=declare.PATH)
@click.option(
    "-o", "--output", type=declare.PATH, metavar="OUT", help="[default: PICTURE-layers.png]"
)
@declare.options(Reconstruction.declared())
def reconstruct(picture: Path, output: Path | None, **values: object) -> None:
    """Rebuild PICTURE from each VGG layer's content and style, as a labelled sheet."""
    options = Reconstruction.parse(values, "reconstruct")
    target = Output(
        output, default_name([picture, "layers"], ".png"), [picture, *declare.files_among(values)]
    )
    output_format(target.path)
    source = read_picture(picture)
    from impasto.jobs import reconstruct as job

    with show_progress() as show:
        sheet = job.reconstruct(source, options, show)
    write_image(sheet, path := target.path)
    click.echo(click.format_filename(path))

"""`impasto styles`."""

from pathlib import Path

import click

from impasto.cli import declare
from impasto.cli.console import say_path
from impasto.files import output_for
from impasto.media.pictures.read import read_picture
from impasto.media.pictures.sheets import draw_sheet
from impasto.media.pictures.write import write_image
from impasto.samples import named_styles

_SIDE, _COLUMNS = 300, 3


@click.command()
@declare.output("Draw them as a sheet instead.", "SHEET")
def styles(output: Path | None) -> None:
    """List the bundled paintings, whose names work wherever a style is taken."""
    known = named_styles().values()
    if output is None:
        for s in known:
            click.echo(
                f"{s.name:18}{s.artist}, {s.title}, {s.year} ({s.terms.lower()}, from {s.source})"
            )
        return
    target = output_for(output, output, [style.path for style in known])
    pictures = {f"{style.name}, by {style.artist}": read_picture(style.path) for style in known}
    cells = [(k, p.with_long_side(_SIDE).rgb) for k, p in pictures.items()]
    say_path(write_image(draw_sheet(cells, _COLUMNS), target))

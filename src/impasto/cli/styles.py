"""`impasto styles`."""

from pathlib import Path

import click

from impasto.cli import declare
from impasto.cli.console import say_path
from impasto.files import output_for
from impasto.media.pictures.read import read_picture
from impasto.media.pictures.sheets import Cell, draw_sheet
from impasto.media.pictures.write import write_image
from impasto.samples import named_styles

_SIDE, _COLUMNS = 260, 7


@click.command()
@declare.output("Draw them as a sheet instead.", "SHEET")
def styles(output: Path | None) -> None:
    """List the bundled paintings, whose names work wherever a style is taken."""
    known = named_styles().values()
    if output is None:
        for s in known:
            credit = f"{s.artist}, {s.title}, {s.year} ({s.terms.lower()})"
            click.echo(f"{s.name:22}{s.medium:13}{credit}")
        return
    target = output_for(output, output, [style.path for style in known])
    cells: list[Cell] = [
        ((s.name, f"{s.artist}, {s.medium}"), read_picture(s.path).with_long_side(_SIDE).rgb)
        for s in known
    ]
    say_path(write_image(draw_sheet(cells, _COLUMNS), target))

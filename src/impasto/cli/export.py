"""`impasto export`."""

from pathlib import Path
from typing import Any

import click

import impasto
from impasto.cli import declare
from impasto.cli.console import say_path, show_progress
from impasto.options.declare import declared
from impasto.options.painting import ExportOptions


@click.command()
@click.argument("styles", metavar="STYLE...", nargs=-1, required=True)
@declare.output("[default: STYLE.onnx]", "FILE")
@declare.options(declared(ExportOptions))
@click.option(
    "--photo",
    type=declare.PATH,
    metavar="FILE",
    help="A typical one, for --keep-color cholesky or sqrt.",
)
def export(styles: tuple[str, ...], output: Path | None, **values: Any) -> None:
    """Write a style, a painting or a tuned file, as one small ONNX network."""
    with show_progress() as show:
        path = impasto.export_onnx(styles, output, on_progress=show, **values)
    say_path(path)

"""`impasto export`."""

import logging
from pathlib import Path

import click

from impasto.cli import declare
from impasto.cli.console import show_progress
from impasto.cli.outputs import default_name, output_for
from impasto.errors import OutputError, require
from impasto.methods.table import Trained, parse_options

_OPTIONS = ("blend", "seed", "model", "backbone", "device", "precision")


@click.command()
@click.argument("styles", metavar="STYLE...", nargs=-1, required=True)
@click.option("-o", "--output", type=declare.PATH, metavar="FILE", help="[default: STYLE.onnx]")
@click.option(
    "-m", "--method", type=click.Choice(["meta", "dumoulin"]), default="meta", show_default=True
)
@declare.options({name: Trained.declared()[name] for name in _OPTIONS})
def export(styles: tuple[str, ...], output: Path | None, method: str, **values: object) -> None:
    """Write a style, a painting or a tuned file, as one small ONNX network."""
    options = parse_options(method, values)
    target = output_for(
        output,
        default_name(styles[:1], ".onnx"),
        [*map(Path, styles), *declare.files_among(values)],
    )
    if target.path.suffix.lower() != ".onnx":
        raise OutputError(f"cannot write {target.path}: its name must end in .onnx")
    require("exporting", "onnx", "onnxscript")
    from impasto.api import Painter
    from impasto.export import to_onnx

    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with show_progress() as show:
        data = to_onnx(Painter(styles, method, options, show).network(), options.seed)
    click.echo(click.format_filename(target.write(data)))

"""`impasto mask`."""

from pathlib import Path
from typing import Any

import click

import impasto
from impasto.cli import declare
from impasto.cli.console import say_path, show_progress
from impasto.files import default_name, output_for
from impasto.media.pictures.write import output_format, write_image
from impasto.options.declare import declared
from impasto.options.masks import MASK_NAMES, mask_name
from impasto.options.painting import SeeingOptions, named_files


@click.command()
@click.argument("photo", type=declare.PATH)
@click.argument("name", metavar="|".join(MASK_NAMES))
@declare.output("[default: PHOTO-NAME.png]")
@declare.options(declared(SeeingOptions), without=["backbone"])
def mask(photo: Path, name: str, output: Path | None, **values: Any) -> None:
    """Write a part of PHOTO as a mask, white on black."""
    part = mask_name(name)
    default = default_name([photo], f"-{part}.png")
    target = output_for(output, default, [photo, *named_files(values)])
    output_format(target.path)
    with show_progress() as show:
        found = impasto.mask(photo, part, on_progress=show, **values)
    # Every picture is written with an sRGB profile, which a grey one may not have.
    say_path(write_image(found, target))

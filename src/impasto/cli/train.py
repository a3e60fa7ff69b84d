"""`impasto train ...` and `impasto tune`."""

from dataclasses import replace
from pathlib import Path

import click

from impasto.cli import declare
from impasto.cli.console import say, say_path, show_progress
from impasto.options.declare import declared, parse
from impasto.options.training import (
    EVERYDAY,
    MANY_STYLES,
    TRAINERS,
    ProbeOptions,
    Recipe,
    RunOptions,
    ThinOptions,
    parse_run,
)
from impasto.samples import find_style


def _command(name: str) -> click.Command:
    presets, many = TRAINERS[name].presets, name == "dumoulin"
    first = next(iter(presets.values()))
    recipe = {
        key: replace(option, default=first.get(key, option.default), only=())
        for key, option in declared(Recipe, name).items()
    }
    if name in MANY_STYLES:
        styles = click.option("--paintings", required=True, metavar="DIR", help="To learn from.")
    else:
        shown = "STYLE..." if many else "STYLE"
        styles = click.argument("paintings", nargs=-1 if many else 1, required=True, metavar=shown)

    @click.command(
        name, help=TRAINERS[name].summary, epilog="docs/options.md lists what presets set."
    )
    @styles
    @click.option(
        "--photos", type=declare.PATH, required=name != "tune", metavar="DIR", help="To learn from."
    )
    @declare.output("The weights file to write.", "FILE", required=True)
    @click.option("--preset", metavar="|".join(presets), help="The first is the default.")
    @declare.options(declared(RunOptions) | recipe, hidden=recipe.keys() - EVERYDAY)
    def command(
        paintings: str | tuple[str, ...], photos: Path | None, output: Path, **values: object
    ) -> None:
        parse_run(values)
        sources = [paintings] if isinstance(paintings, str) else paintings
        if name not in MANY_STYLES:
            sources = [find_style(source, folders=many) for source in sources]
        from impasto.training.launch import launch

        try:
            with show_progress() as show:
                launch(name, values, photos, [*map(Path, sources)], output, show)
        except KeyboardInterrupt:
            say("Interrupted; the same command resumes from the last checkpoint")
            raise
        say_path(output)

    return command


@click.command()
@click.option("--paintings", type=declare.PATH, required=True, metavar="DIR", help="To learn from.")
@click.option("--photos", type=declare.PATH, required=True, metavar="DIR", help="To learn from.")
@declare.output("The weights file to write.", "FILE", required=True)
@declare.options(declared(ProbeOptions), without=["backbone"])
def probes(paintings: Path, photos: Path, output: Path, **values: object) -> None:
    """The probes that find people, sky and the like, from the pictures that have labels."""
    options = parse(ProbeOptions, values, "probes")
    from impasto.training.probes.fit import train_probes

    with show_progress() as show:
        train_probes(photos, paintings, output, options, show)
    say_path(output)


@click.command()
@click.option("--paintings", type=declare.PATH, required=True, metavar="DIR", help="To learn from.")
@click.option("--photos", type=declare.PATH, required=True, metavar="DIR", help="To learn from.")
@declare.output("The weights file to write.", "FILE", required=True)
@declare.options(declared(ThinOptions))
def thin(paintings: Path, photos: Path, output: Path, **values: object) -> None:
    """The thin imitation of VGG-16, through which pictures are redrawn."""
    options = parse(ThinOptions, values, "thin")
    from impasto.training.thin import train_thin

    with show_progress() as show:
        train_thin(photos, paintings, output, options, show)
    say_path(output)


tune = _command("tune")
train = click.Group(
    "train",
    [*(_command(name) for name in TRAINERS if name != "tune"), probes, thin],
    help="Train a network on your own pictures.",
)

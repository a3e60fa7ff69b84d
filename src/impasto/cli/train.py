"""`impasto train ...` and `impasto tune`."""

from pathlib import Path

import click

from impasto.cli import declare
from impasto.cli.console import say, show_progress
from impasto.training.settings import TRAINERS, ManyStylesRecipe, Run


def _command(name: str) -> click.Command:
    trainer = TRAINERS[name]
    if issubclass(trainer.recipe, ManyStylesRecipe):
        paintings = click.option(
            "--paintings",
            type=declare.PATH,
            required=True,
            metavar="DIR",
            help="Paintings to learn from.",
        )
    else:
        many = name == "dumoulin"
        paintings = click.argument(
            "paintings",
            type=declare.PATH,
            nargs=-1 if many else 1,
            required=True,
            metavar="STYLE..." if many else "STYLE",
        )
    changed = next(iter(trainer.presets.values()))

    @click.command(name, help=trainer.summary)
    @paintings
    @click.option(
        "--photos",
        type=declare.PATH,
        required=name != "tune",
        metavar="DIR",
        help="Photos to learn from.",
    )
    @click.option(
        "-o",
        "--output",
        type=declare.PATH,
        required=True,
        metavar="FILE",
        help="The weights file to write.",
    )
    @click.option(
        "--preset",
        metavar="|".join(trainer.presets),
        help="Changes the defaults below; the first is the default.",
    )
    @declare.options(Run.declared())
    @declare.options(trainer.recipe.declared(), defaults=changed)
    def command(
        paintings: Path | tuple[Path, ...],
        photos: Path | None,
        output: Path,
        **values: object,
    ) -> None:
        Run.take(values)
        from impasto.training.launch import launch

        sources = [paintings] if isinstance(paintings, Path) else paintings
        try:
            with show_progress() as show:
                launch(
                    name, values, photos, sources, output, show, lambda why: say(f"Skipped: {why}")
                )
        except KeyboardInterrupt:
            say("Interrupted; the same command resumes from the last checkpoint")
            raise
        click.echo(click.format_filename(output))

    return command


tune = _command("tune")
train = click.Group(
    "train",
    [_command(name) for name in TRAINERS if name != "tune"],
    help="Train a network on your own pictures.",
)

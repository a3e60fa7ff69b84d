"""Command-line options from the fields that declare them."""

from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

import click

from impasto.options.declare import FLAG, Option, flag_name

PATH = click.Path(path_type=Path, readable=False)


def output[Command: Callable[..., Any]](
    help: str, metavar: str = "OUT", required: bool = False
) -> Callable[[Command], Command]:
    return click.option("-o", "--output", type=PATH, metavar=metavar, help=help, required=required)


def options[Command: Callable[..., Any]](
    declared: Mapping[str, Option], without: Collection[str] = (), hidden: Collection[str] = ()
) -> Callable[[Command], Command]:
    """Values stay text, and None when left out: `parse` converts and defaults them."""

    def decorate(command: Command) -> Command:
        for name, option in reversed([item for item in declared.items() if item[0] not in without]):
            words, default = [option.help], option.default
            if option.only:
                words.append(f"({', '.join(option.only)})")
            if default is not None and option.kind is not FLAG:
                words.append(
                    f"[default: {','.join(default) if isinstance(default, tuple) else default}]"
                )
            command = click.option(
                *["-m"] * (name == "method"),
                flag_name(name) + f"/--no-{name}" * (option.kind is FLAG and default is None),
                is_flag=option.kind is FLAG,
                default=None,
                metavar=option.kind.placeholder or None,
                help=" ".join(words),
                hidden=name in hidden,
            )(command)
        return command

    return decorate

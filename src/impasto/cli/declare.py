"""Command-line options from the dataclasses that declare them."""

from collections.abc import Callable, Mapping
from dataclasses import Field
from pathlib import Path
from typing import Any, TypeVar

import click

from impasto.methods.table import FILE_OPTIONS, METHODS
from impasto.options import FLAG, flag_name

Command = TypeVar("Command", bound=Callable[..., Any])
PATH = click.Path(path_type=Path, readable=False)


def options(
    declared: Mapping[str, "Field[Any]"],
    notes: Mapping[str, str] | None = None,
    defaults: Mapping[str, object] | None = None,
) -> Callable[[Command], Command]:
    """Values stay text, and None when left out: the dataclass parses and defaults them."""

    def decorate(command: Command) -> Command:
        for name, field in reversed(list(declared.items())):
            kind, default = field.metadata["kind"], (defaults or {}).get(name, field.default)
            words = [field.metadata["help"], (notes or {}).get(name, "")]
            if default is not None and kind is not FLAG:
                words.append(
                    f"[default: {','.join(default) if isinstance(default, tuple) else default}]"
                )
            help = " ".join(filter(None, words))
            command = click.option(
                flag_name(name),
                is_flag=kind is FLAG,
                default=None,
                metavar=kind.placeholder or None,
                help=help,
            )(command)
        return command

    return decorate


def method_options() -> Callable[[Command], Command]:
    declared = {
        k: field for method in METHODS.values() for k, field in method.options.declared().items()
    }
    users = {
        k: [name for name, method in METHODS.items() if k in method.options.declared()]
        for k in declared
    }
    return options(
        declared,
        {k: f"({', '.join(names)})" for k, names in users.items() if len(names) < len(METHODS)},
    )


def given(values: Mapping[str, object]) -> dict[str, object]:
    return {name: value for name, value in values.items() if value is not None}


def files_among(values: Mapping[str, object]) -> list[Path]:
    """Options that may name an input file, which no output may replace."""
    return [Path(str(values[name])) for name in FILE_OPTIONS if values.get(name)]

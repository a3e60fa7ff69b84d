"""An option is one annotated field. The command, Python's keywords and the docs all read it.

Every parser takes a Python value or the text that a user would type for it.
"""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cache
from typing import Any, get_args, get_type_hints

from impasto.errors import OptionError

_CLOCK = r"(?:(\d+):(?=[0-5]\d:))?(\d+):([0-5]\d(?:\.\d+)?)"


@dataclass(frozen=True)
class Kind:
    """What an option accepts. `parse` raises ValueError or TypeError for anything else."""

    expected: str
    placeholder: str
    parse: Callable[[Any], Any]


def _bounded(value: float, low: float, high: float) -> float:
    if not low <= value <= high:
        raise ValueError
    return value


def number(low: float, high: float = 1e15) -> Kind:
    """The default bound keeps sums and squares within float32."""
    expected = f"a number from {low:g} to {high:,.10g}"
    return Kind(expected, "X", lambda value: _bounded(float(value), low, high))


def whole(low: int, high: int = 2**32 - 1) -> Kind:
    expected = f"a whole number from {low} to {high:,}"
    return Kind(expected, "N", lambda value: _bounded(int(str(value)), low, high))


def _seconds(value: Any) -> float:
    if isinstance(value, str) and (clock := re.fullmatch(_CLOCK, value)):
        hours, minutes, seconds = clock.groups("0")
        value = 3600 * int(hours) + 60 * int(minutes) + Decimal(seconds)
    return _bounded(float(value), 0, 1e7)


def choice(literal: object) -> Kind:
    values = get_args(literal)
    names = [str(value) for value in values]
    return Kind(
        f"one of {', '.join(names)}", "|".join(names), lambda v: values[names.index(str(v))]
    )


def text(placeholder: str) -> Kind:
    return Kind("a name or a path", placeholder, os.fspath)


def _items(value: Any) -> list[Any]:
    items = [part.strip() for part in value.split(",")] if isinstance(value, str) else list(value)
    if not items:
        raise ValueError
    return items


def several(kind: Kind) -> Kind:
    return Kind(
        f"a list with commas, each {kind.expected}",
        f"{kind.placeholder},...",
        lambda value: tuple(map(kind.parse, _items(value))),
    )


def weighted_layers(value: Any) -> dict[str, float]:
    items = _items(value.items() if isinstance(value, Mapping) else value)
    pairs = [item.partition(":")[::2] if isinstance(item, str) else item for item in items]
    layers = {name: number(0).parse(1 if weight == "" else weight) for name, weight in pairs}
    if not any(layers.values()):
        raise ValueError
    return layers


FLAG = Kind("true or false", "", lambda value: (False, True)[(False, True).index(value)])
LAYERS = Kind("layers with weights, as in relu2_2,relu3_3:0.5", "LAYER[:X],...", weighted_layers)
TIME = Kind("seconds, or a time like 1:05.5", "TIME", _seconds)
_OF_TYPE = Kind("", "", str)


@dataclass(frozen=True)
class Option:
    default: Any
    help: str
    kind: Kind = _OF_TYPE
    """A Literal or a bool needs none."""
    only: tuple[str, ...] = ()
    """The methods or trainers that have it, if not all do."""


def flag_name(name: str) -> str:
    return "--" + name.replace("_", "-")


@cache
def declared(options: type, user: str | None = None) -> dict[str, Option]:
    """The fields of a TypedDict or dataclass: all, or those that one method or trainer has."""
    found = {}
    for name, hint in get_type_hints(options, include_extras=True).items():
        base, option = get_args(hint)
        if option.kind is _OF_TYPE:
            option = replace(option, kind=FLAG if base is bool else choice(base))
        if not (user and option.only) or user in option.only:
            found[name] = option
    return found


def given_only(values: Mapping[str, object]) -> dict[str, Any]:
    """None stands for an option left out."""
    return {name: value for name, value in values.items() if value is not None}


def refuse(names: Iterable[str], owner: str) -> None:
    for name in names:
        raise OptionError(f"{flag_name(name)} does not apply to {owner}")


def parse(options: type, given: Mapping[str, object], owner: str, user: str | None = None) -> Any:
    """Every field's value: the one given, checked and converted, or its default."""
    known, given = declared(options, user), given_only(given)
    refuse((name for name in given if name not in known), owner)
    values = {name: option.default for name, option in declared(options).items()}
    for name, value in given.items():
        try:
            values[name] = known[name].kind.parse(value)
        except TypeError, ValueError, OverflowError:
            expected = known[name].kind.expected
            raise OptionError(f"{flag_name(name)} must be {expected}, not {value!r}") from None
    return values

"""Options are declared once, as dataclass fields; the CLI, the studio and the docs read them.

Every parser takes a Python value or the text that a user would type for it.
"""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import Field, dataclass, field, fields
from typing import Any, Self, TypeVar

from impasto.errors import OptionError

T = TypeVar("T")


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


def _span(low: float, high: float) -> str:
    return f"from {low:g} to {high:,.10g}"


def number(low: float, high: float = 1e15) -> Kind:
    """The default bound keeps sums and squares within float32."""
    return Kind(f"a number {_span(low, high)}", "X", lambda v: _bounded(float(v), low, high))


def whole(low: int, high: float = 2**31 - 1) -> Kind:
    return Kind(
        f"a whole number {_span(low, high)}", "N", lambda v: _bounded(int(str(v)), low, high)
    )


def choice(*values: object) -> Kind:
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


def _weighted_layers(value: Any) -> tuple[tuple[str, float], ...]:
    items = _items(value.items() if isinstance(value, Mapping) else value)
    pairs = [item.partition(":")[::2] if isinstance(item, str) else item for item in items]
    layers = {name: number(0).parse(1 if weight == "" else weight) for name, weight in pairs}
    if not any(layers.values()):
        raise ValueError
    return tuple(layers.items())


FLAG = Kind("true or false", "", lambda value: (False, True)[(False, True).index(value)])
LAYERS = Kind("layers with weights, as in relu2_2,relu3_3:0.5", "LAYER[:X],...", _weighted_layers)


def flag_name(name: str) -> str:
    return "--" + name.replace("_", "-")


def option(default: T, kind: Kind, help: str) -> T:
    return field(default=default, metadata={"kind": kind, "help": help})


@dataclass(frozen=True)
class Options:
    """Checks and converts its fields, so an instance always holds valid values."""

    def __post_init__(self) -> None:
        for declared in fields(self):
            value, kind = getattr(self, declared.name), declared.metadata["kind"]
            if value is None and declared.default is None:
                continue
            try:
                object.__setattr__(self, declared.name, kind.parse(value))
            except (TypeError, ValueError, OverflowError):
                name = flag_name(declared.name)
                raise OptionError(f"{name} must be {kind.expected}, not {value!r}") from None

    def refuse(self, names: Iterable[str], owner: str) -> None:
        """For options that another option makes meaningless."""
        for name in names:
            if getattr(self, name) != self.declared()[name].default:
                raise OptionError(f"{flag_name(name)} does not apply to {owner}")

    @classmethod
    def declared(cls) -> dict[str, "Field[Any]"]:
        return {declared.name: declared for declared in fields(cls)}

    @classmethod
    def parse(cls, given: Mapping[str, object], owner: str) -> Self:
        """None stands for an option left out."""
        given = {name: value for name, value in given.items() if value is not None}
        for name in given:
            if name not in cls.declared():
                raise OptionError(f"{flag_name(name)} does not apply to {owner}")
        return cls(**given)

    @classmethod
    def take(cls, given: Mapping[str, object]) -> tuple[Self, dict[str, object]]:
        """This class's options out of a mixture, and the rest."""
        mine = {name: value for name, value in given.items() if name in cls.declared()}
        return cls.parse(mine, ""), {
            name: value for name, value in given.items() if name not in mine
        }

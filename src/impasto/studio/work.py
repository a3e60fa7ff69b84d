"""The work: one value that says everything about a picture. The page sends it whole."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from impasto.options.masks import MaskName
from impasto.options.painting import FileOptions, KeepColor, parse_options

Place = Literal["where", "part"]
"""A selection's: where the photo is painted, or which part of the painting is used."""

_Share = Annotated[float, Field(ge=0, le=1)]
_OF_STYLE = {"painting", "second", "share", "part", "keep_color", "patches", "refined"}
_AS_IN_THE_COMMAND = {"keep_color", "brush", "seed", "strength", "size", "dpi"}


class _Value(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Chosen(_Value):
    """A picture, by its upload's hash or its bundled name, and never by a path or URL."""

    id: str = Field(max_length=64)
    name: str = Field(default="", max_length=300)


class Mark(_Value):
    """One pull of the brush. Points are shares of each side; the width is of the long side."""

    erase: bool = False
    width: float = Field(gt=0, le=0.5)
    points: tuple[tuple[_Share, _Share], ...] = Field(min_length=1)


class Selection(_Value):
    base: MaskName | Chosen | None = None
    invert: bool = False
    """The base, before any marks."""
    marks: tuple[Mark, ...] = ()


class Work(_Value):
    photo: Chosen
    painting: Chosen
    second: Chosen | None = None
    share: _Share = 0.5
    part: Selection | None = None
    keep_color: KeepColor | None = None
    patches: bool = True
    refined: bool = False

    brush: float = Field(default=1.0, ge=0.5)
    abstraction: float | None = None
    likeness: float | None = None
    seed: int = 0

    strength: float = 1.0
    where: Selection | None = None
    feather: float = 0.0
    size: int | float | str | None = None
    dpi: float | None = None
    format: Literal["png", "jpg", "tif"] = "png"
    quality: int | None = None

    @property
    def paintings(self) -> list[Chosen]:
        return [self.painting, self.second] if self.second else [self.painting]

    @property
    def shares(self) -> tuple[float, ...]:
        return (round(1 - self.share, 6), self.share) if self.second else (1.0,)

    def options(self) -> FileOptions:
        """As the command takes them, less those that do not apply."""
        given = self.model_dump(include=_AS_IN_THE_COMMAND)
        given["method"] = "gatys" if self.refined else "meta"
        given["blend"] = self.shares if self.second else None
        given["quality"] = self.quality if self.format == "jpg" else None
        if self.patches:
            given |= {"abstraction": self.abstraction, "likeness": self.likeness}
        else:
            given["patches"] = False
        if self.where:
            inverted = self.where.invert and not self.is_brushed("where")
            given |= {"feather": self.feather, "invert_mask": inverted}
        return parse_options(given)

    def selection(self, place: Place) -> Selection | None:
        return self.where if place == "where" else self.part if self.patches else None

    def is_brushed(self, place: Place) -> bool:
        """Whether it takes a new file to say that selection to the command."""
        chosen = self.selection(place)
        return bool(
            chosen and (chosen.marks or not chosen.base or (chosen.invert and place == "part"))
        )

    def key(self, *more: str) -> str:
        """Names the style, with those other fields."""
        return self.model_dump_json(include={*_OF_STYLE, *more})

"""Styles as a method takes them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from torch import Tensor

from impasto.networks.style_model import STYLE_AREA, StyleModel, at_style_size
from impasto.ops.colour import Palette

Style = Tensor | StyleModel | str
"""A painting, a network, or the name of one of Dumoulin's styles."""


@dataclass(frozen=True)
class StyleBlend:
    """Styles, and their shares, which add up to one."""

    styles: Sequence[Style]
    shares: tuple[float, ...] = (1.0,)

    @property
    def paintings(self) -> list[Tensor]:
        return [style for style in self.styles if isinstance(style, Tensor)]

    @property
    def palette(self) -> Palette:
        return Palette.blend([Palette.of(painting) for painting in self.paintings], self.shares)

    def at_area(self, area: float = STYLE_AREA) -> StyleBlend:
        return replace(self, styles=[at_style_size(painting, area) for painting in self.paintings])

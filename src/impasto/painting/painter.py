"""What the two painters have in common: `alone.py` and `default/painter.py`."""

from collections.abc import Hashable
from typing import Protocol

from torch import Tensor

from impasto.methods.renderer import Report
from impasto.ops.tiles import Region
from impasto.painting.photo import Photo


class StylePainter(Protocol):
    """A style or a blend, ready for any number of photos."""

    name: Hashable
    """That of its style, under which its stages are kept."""

    def sketch(self, photo: Photo, report: Report, /) -> Tensor:
        """The finished picture at about 512 px. Every other size is made from this one."""

    def paint(self, photo: Photo, region: Region | None, report: Report, /) -> Tensor:
        """The sketch, carried to about the photo's size. Only that `region` need be right."""

"""A painting with all its pixels, from which each stage takes the size that it works at."""

import logging
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image, ImageStat
from torch import Tensor

from impasto.media.pictures.borders import inside_border
from impasto.media.pictures.read import Picture, Source, picture_size, read_picture
from impasto.media.pictures.tensors import to_tensor
from impasto.ops.colour import RECOLOUR_FLOOR, Palette, grey, match_colours
from impasto.options.painting import KeepColor
from impasto.samples import named_styles
from impasto.size import Size, scaled

Box = tuple[int, int, int, int]
"""Left, top, right and bottom, as Pillow takes them."""

_LONGEST_SHAPE = 6
# A painting gets a notice if more than this share of it is left out.
_MUCH = 0.2
METHODS_AREA = 1024**2
"""The most of a painting that a method alone uses."""


@dataclass(frozen=True)
class Recolouring:
    """What `--keep-color` does to a painting."""

    keep_color: KeepColor | None = None
    photo: Palette | None = None

    def __call__(self, painting: Tensor) -> Tensor:
        if self.photo and self.keep_color in ("cholesky", "sqrt"):
            return match_colours(painting, self.photo, self.keep_color, RECOLOUR_FLOOR).clamp(0, 1)
        return grey(painting) if self.keep_color else painting


@dataclass(frozen=True)
class Scan:
    image: Image.Image
    mask: Image.Image | None = None
    """Of the same size, and white on the parts that may be used."""
    bundled: bool = False
    """One of Impasto's own paintings, so the user has no other scan to give."""
    kept: float = 1
    """The share that cropping has left, of the picture or of what its mask selects."""

    @staticmethod
    def of(picture: Picture, mask: Image.Image | None = None) -> Scan:
        """Without any plain border, unless there is a mask, which may be meant to select that."""
        scan = Scan(picture.on_white(), mask, _is_bundled(picture))
        if mask:
            return scan
        return (scan.cropped(picture.alpha.getbbox()) if picture.alpha else scan).without_border()

    @property
    def size(self) -> Size:
        return self.image.height, self.image.width

    def at(self, size: Size, device: torch.device) -> Tensor:
        """Channels last. Torch resizes bytes eight times as fast as Pillow."""
        resized = F.interpolate(self._bytes, size, mode="bicubic", antialias=True)
        return resized.to(device).float().div_(255)

    @cached_property
    def _bytes(self) -> Tensor:
        return torch.from_numpy(np.array(self.image))[None].permute(0, 3, 1, 2)

    def without_border(self) -> Scan:
        return self.cropped(inside_border(self.image))

    def cropped(self, box: Box | None) -> Scan:
        if box in (None, (0, 0, *self.image.size)):
            return self
        part = self._changed(lambda image: image.crop(box))
        return replace(part, kept=self.kept * part._selected / max(self._selected, 1))

    @property
    def _selected(self) -> float:
        """In pixels."""
        return ImageStat.Stat(self.mask).sum[0] / 255 if self.mask else math.prod(self.size)

    def within(self, area: float) -> Scan:
        shrink = (area / math.prod(self.size)) ** 0.5
        if shrink >= 1:
            return self
        size = scaled(self.size, shrink)[::-1]
        return self._changed(lambda image: image.resize(size, reducing_gap=3))

    def folded(self) -> Scan:
        """A scroll is cut into lengths that lie side by side, or it would be all edge."""
        count = round((max(self.size) / min(self.size)) ** 0.5)
        if max(self.size) <= _LONGEST_SHAPE * min(self.size):
            return self
        return self._changed(lambda image: _folded(image, count))

    def _changed(self, change: Callable[[Image.Image], Image.Image]) -> Scan:
        return replace(self, image=change(self.image), mask=self.mask and change(self.mask))


def read_painting(source: Source, device: torch.device) -> Tensor:
    return painting_of(Scan.of(read_picture(source)), device)


def painting_of(scan: Scan, device: torch.device) -> Tensor:
    return to_tensor(scan.within(METHODS_AREA).image).to(device)


def tell_if_much_is_left_out(share: float) -> None:
    if share > _MUCH:
        logging.getLogger("impasto").warning(
            "%.0f%% of a painting is left out as a border, frame, wall, page or lettering; "
            "a style mask of 'all' keeps it",
            100 * share,
        )


def _is_bundled(picture: Picture) -> bool:
    """By its pixels, since the studio and a cluster pass on pictures and not their names."""
    paths = (style.path for style in named_styles().values())
    alike = (read_picture(path) for path in paths if picture_size(path) == picture.size)
    return any(own.rgb.tobytes() == picture.rgb.tobytes() for own in alike)


def _folded(image: Image.Image, count: int) -> Image.Image:
    if image.height > image.width:
        turn = Image.Transpose.TRANSPOSE
        return _folded(image.transpose(turn), count).transpose(turn)
    length = image.width // count
    folded = Image.new(image.mode, (length, count * image.height))
    for n in range(count):
        folded.paste(image, (-n * length, n * image.height))
    return folded

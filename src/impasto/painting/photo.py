"""The photo, at each size that a stage works at."""

from dataclasses import dataclass
from functools import cached_property

import torch
from PIL import Image
from torch import Tensor

from impasto.media.pictures.read import Picture
from impasto.media.pictures.tensors import to_tensor
from impasto.ops.pyramid import base_size, sketch_size
from impasto.options.painting import FileOptions
from impasto.painting.seeing.sight import Sight
from impasto.size import Size


@dataclass
class Photo:
    """The picture at its result's size, from which each stage takes the size that it works at."""

    picture: Picture
    options: FileOptions
    device: torch.device
    original: Picture | None = None
    """As it was read, if it is to be painted in patches. One level's difference would move them,
    so a picture of any size is composed from these same pixels."""
    sight: Sight | None = None

    @property
    def size(self) -> Size:
        return self.picture.size

    @property
    def luminance_only(self) -> bool:
        return self.options["keep_color"] == "luminance"

    def at(self, size: Size) -> Tensor:
        return self._tensor(_shrunk(self.picture.rgb, size))

    @cached_property
    def base(self) -> Tensor:
        """At the size where it is composed."""
        return self._tensor(self.base_image)

    @cached_property
    def base_image(self) -> Image.Image:
        if not self.original:
            return _shrunk(self.picture.rgb, base_size(self.size, self.options["brush"]))
        return _shrunk(self.original.rgb, sketch_size(self.original.size, self.options["brush"]))

    def light(self, size: Size) -> Tensor:
        """Its luminance."""
        return to_tensor(_shrunk(self._grey, size)).to(self.device)

    @cached_property
    def _grey(self) -> Image.Image:
        return (self.original or self.picture).rgb.convert("L")

    def _tensor(self, image: Image.Image) -> Tensor:
        image = image.convert("L").convert("RGB") if self.luminance_only else image
        return to_tensor(image).to(self.device)


def _shrunk(image: Image.Image, size: Size) -> Image.Image:
    return image.resize(size[::-1], Image.Resampling.LANCZOS, reducing_gap=1.5)

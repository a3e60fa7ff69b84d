"""The photo, at each size that a stage works at."""

from dataclasses import dataclass
from functools import cached_property

import torch
from PIL import Image
from torch import Tensor

from impasto.media.pictures.read import Picture, result_size
from impasto.media.pictures.tensors import to_tensor
from impasto.ops.pyramid import base_size
from impasto.options.painting import FileOptions
from impasto.size import Size

PREVIEW_SIDE = 1024


@dataclass(frozen=True)
class Photo:
    """The picture at its result's size, from which each stage takes the size that it works at."""

    picture: Picture
    options: FileOptions
    device: torch.device
    original: Picture | None = None
    """One level's difference moves the patches. So that a print is its preview, they are composed
    from the same pixels at every size: this picture's, by way of PREVIEW_SIDE."""

    @property
    def size(self) -> Size:
        return self.picture.size

    @property
    def luminance_only(self) -> bool:
        return self.options["keep_color"] == "luminance"

    @property
    def base_side(self) -> int:
        return max(base_size(self.size, self.options["brush"]))

    def at(self, size: Size) -> Tensor:
        return self._tensor(_shrunk(self.picture.rgb, size))

    @cached_property
    def base(self) -> Tensor:
        """At the size where it is composed."""
        return self._tensor(self.base_image)

    @cached_property
    def base_image(self) -> Image.Image:
        size = base_size(self.size, self.options["brush"])
        if not self.original:
            return _shrunk(self.picture.rgb, size)
        whole = self.original.size
        step = result_size(whole, min(max(whole), max(PREVIEW_SIDE, *size)))
        preview = self.original.rgb.resize(step[::-1], Image.Resampling.LANCZOS)
        return _shrunk(preview, result_size(step, max(size)))

    def _tensor(self, image: Image.Image) -> Tensor:
        image = image.convert("L").convert("RGB") if self.luminance_only else image
        return to_tensor(image).to(self.device)


def _shrunk(image: Image.Image, size: Size) -> Image.Image:
    return image.resize(size[::-1], Image.Resampling.LANCZOS, reducing_gap=1.5)

"""Laying painted pictures over the photo: strength, masks and the photo's own colours."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from impasto.media.read import Picture
from impasto.media.tensors import to_array, to_tensor
from impasto.media.write import Result
from impasto.ops.colour import with_luminance
from impasto.ops.resample import resize
from impasto.ops.tiles import strips
from impasto.options.painting import FileOptions


@dataclass
class Canvas:
    photo: Picture
    options: FileOptions

    @cached_property
    def result(self) -> Result:
        """The photo, until it is painted over. Made late, when painting has freed its memory."""
        pixels = np.array(self.photo.rgb, f"uint{self.options['bits']}")
        if self.options["bits"] == 16:
            pixels *= 257
        return Result(pixels, self.photo.alpha, self.photo.dpi)

    def preview(self, painted: Tensor, mask: Image.Image | None) -> Image.Image:
        copy = replace(self)
        copy.result = replace(self.result, pixels=self.result.pixels.copy())
        copy.lay(painted, mask)
        return copy.result.image()

    def lay(self, painted: Tensor, mask: Image.Image | None) -> None:
        """Add the painting's difference from the photo, where the mask lets it."""
        photo, strength, bits = self.photo.rgb, self.options["strength"], self.options["bits"]
        luminance_only = self.options["keep_color"] == "luminance"
        painted, pixels = resize(painted, (photo.height, photo.width)), self.result.pixels
        for rows in strips((photo.height, photo.width)):
            box = (0, rows.start, photo.width, rows.stop)
            strip = painted[:, :, rows].cpu()
            if luminance_only or mask or strength < 1:
                under = to_tensor(photo.crop(box))
                strip = (with_luminance(under, strip) if luminance_only else strip).clamp(0, 1)
                weight = strength * to_tensor(mask.crop(box)) if mask else strength
                so_far = torch.from_numpy(pixels[rows]).permute(2, 0, 1) / (2**bits - 1)
                strip = so_far + weight * (strip - under)
            pixels[rows] = to_array(strip, bits)

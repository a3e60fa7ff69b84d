"""Laying painted pictures over the photo: strength, masks and the photo's own colours."""

from dataclasses import dataclass, replace

import torch
from PIL import Image
from torch import Tensor

from impasto.media.pictures.tensors import to_array, to_tensor
from impasto.media.pictures.write import Result
from impasto.ops.colour import with_luminance
from impasto.ops.gentle import fit_tint, gentler
from impasto.ops.resample import resize, size_of, with_height
from impasto.ops.tiles import strips
from impasto.painting.photo import Photo


@dataclass
class Canvas:
    photo: Photo
    _result: Result | None = None

    @property
    def result(self) -> Result:
        """The photo, until it is painted over. Made late, when painting has freed its memory."""
        self._result = self._result or Result.of(self.photo.picture, self.photo.options)
        return self._result

    def preview(self, painted: Tensor, mask: Image.Image | None) -> Image.Image:
        copy = Canvas(self.photo, replace(self.result, pixels=self.result.pixels.copy()))
        copy.lay(painted, mask)
        return copy.result.image()

    def lay(self, painted: Tensor, mask: Image.Image | None) -> None:
        """Add the painting's difference from the photo, where the mask lets it."""
        photo, options = self.photo, self.photo.options
        painted, bits, strength = resize(painted, photo.size), options["bits"], options["strength"]
        if not (mask or photo.luminance_only or strength < 1):
            self._result = Result.of(photo.picture, options, to_array(painted, bits))
            return
        tint, pixels = self._tint(painted) if strength < 1 else None, self.result.pixels
        for rows in strips(photo.size):
            box = (0, rows.start, photo.size[1], rows.stop)
            weight = mask and mask.crop(box)
            if weight and not weight.getbbox():
                continue
            under = to_tensor(photo.picture.rgb.crop(box))
            strip = self._coloured(under, painted[:, :, rows])
            if tint is not None:
                slope, offset = with_height(tint, photo.size[0], rows).chunk(2, 1)
                strip = gentler(under, strip, slope, offset, strength).clamp_(0, 1)
            if weight:
                so_far = torch.from_numpy(pixels[rows]).permute(2, 0, 1) / (2**bits - 1)
                strip = so_far + to_tensor(weight) * (strip - under)
            pixels[rows] = to_array(strip, bits)

    def _coloured(self, under: Tensor, painted: Tensor) -> Tensor:
        painted = painted.cpu()
        return (with_luminance(under, painted) if self.photo.luminance_only else painted).clamp(
            0, 1
        )

    def _tint(self, painted: Tensor) -> Tensor:
        """Slopes and offsets, at the composed picture's height and the photo's width."""
        under = to_tensor(self.photo.base_image)
        maps = fit_tint(under, self._coloured(under, resize(painted, size_of(under))))
        return resize(torch.cat(maps, 1), (under.shape[2], self.photo.size[1]))

"""The photos and styles of each sample.

Every sample is a function of the seed and its own index. So a resumed run, and any number of
workers, draw exactly what one unbroken process would.
"""

import random
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from impasto.losses.perceptual import PerceptualLoss, Target
from impasto.networks.style_model import STYLE_AREA, at_style_size
from impasto.ops.resample import resize
from impasto.options.training import Recipe
from impasto.training.data import PictureSet, boldness, photo_crop, seeded, style_crop, varied_crop

_PHOTO_WINDOW, _PHOTO_REUSE = 128, 2
_DITHER = 0.25 / 255
_PREVIEW_SIDE = 384


class Window[T]:
    """An endless row of items that are costly to make, drawn from a span that slides along it."""

    def __init__(self, make: Callable[[int], T], size: int, reuse: int) -> None:
        self._size, self._reuse = size, reuse
        self._make = make
        self._held: dict[int, T] = {}

    def __getitem__(self, index: int) -> T:
        if index not in self._held:
            if len(self._held) > self._size:
                del self._held[min(self._held)]
            self._held[index] = self._make(index)
        return self._held[index]

    def draw(self, sample: int, rng: random.Random) -> T:
        return self[sample // self._reuse + rng.randrange(self._size)]


class PhotoSamples:
    def __init__(self, photos: PictureSet, recipe: Recipe, varied: bool) -> None:
        self._photos, self._recipe, self._varied = photos, recipe, varied
        # A large batch would otherwise wait on the decoder.
        reuse = max(_PHOTO_REUSE, recipe.batch // 2)
        self._window = Window(
            lambda n: photos.draw(seeded(recipe.seed, "photo", n)), _PHOTO_WINDOW, reuse
        )

    def __call__(self, samples: range) -> tuple[Tensor, Tensor]:
        """Crops of photos, and noise to go with them."""
        crops, noise, side, plain = [], [], self._recipe.crop, self._recipe.objective == "paper"
        for sample in samples:
            rng = seeded(self._recipe.seed, "crop", sample)
            photo = self._window.draw(sample, rng)
            crop = (
                varied_crop(photo, side, rng)
                if self._varied
                else photo_crop(photo, side, rng, plain)
            )
            generator = torch.Generator().manual_seed(rng.getrandbits(32))
            values, dither = torch.randn(2, 1, 1, side, side, generator=generator).to(crop.device)
            # On a perfectly flat crop every norm divides by nothing, and the gradient overflows.
            crops.append(crop + _DITHER * dither)
            noise.append(values)
        return torch.cat(crops), torch.cat(noise)

    def for_preview(self, index: int) -> tuple[Tensor, Tensor]:
        side = min(_PREVIEW_SIDE, 3 * self._recipe.crop)
        photo = photo_crop(self._photos.draw(seeded("preview", index)), side, seeded(index), True)
        noise = torch.randn(1, 1, side, side, generator=torch.Generator().manual_seed(index))
        return photo, noise.to(photo.device)


@dataclass(frozen=True)
class StyleSample:
    painting: Tensor
    target: Target


class StyleSamples:
    """Pieces of a whole folder of paintings."""

    def __init__(self, paintings: PictureSet, loss: PerceptualLoss) -> None:
        self._paintings, self._loss, self._recipe = paintings, loss, loss.recipe
        self.window = Window(
            self._make, 1 if loss.recipe.hold else loss.recipe.window, loss.recipe.reuse
        )

    def __call__(self, samples: range) -> tuple[Tensor, Target]:
        recipe = self._recipe
        if recipe.hold:
            found = [self.window[sample // recipe.batch // recipe.hold] for sample in samples]
        else:
            found = [self.window.draw(n, seeded(recipe.seed, "pick", n)) for n in samples]
        return torch.cat([s.painting for s in found]), Target.join([s.target for s in found])

    def for_preview(self, index: int) -> Tensor:
        rng, paintings = seeded("preview", index), self._paintings
        painting = max((paintings.draw(rng, paintings.held_out) for _ in range(4)), key=boldness)
        return at_style_size(painting, min(STYLE_AREA, 3 * self._recipe.style_crop**2))

    def _make(self, index: int) -> StyleSample:
        rng, side = seeded(self._recipe.seed, "style", index), self._recipe.style_crop
        if self._recipe.objective == "paper":
            painting = resize(self._paintings.draw(rng), (side, side)).clamp(0, 1)
        else:
            painting = style_crop(self._paintings, side, rng)
        return StyleSample(painting, self._loss.target(painting))

"""What the training loop needs from each kind of network."""

import random
from abc import ABC, abstractmethod
from pathlib import Path

import torch
from PIL import Image
from torch import Tensor, nn

from impasto.media.tensors import to_image
from impasto.ops.resample import resize, scaled, size_of
from impasto.training.data import PictureSet, Window, chance, photo_crop
from impasto.training.settings import Recipe
from impasto.weights.file import Stored

_PHOTO_WINDOW, _PHOTO_REUSE = 128, 2
_DITHER = 0.25 / 255
PREVIEW_SIDE = 384


class Task(nn.Module, ABC):
    """A module, so that DistributedDataParallel can wrap its whole forward pass."""

    name: str
    network: nn.Module

    def __init__(self, recipe: Recipe, photos: PictureSet) -> None:
        super().__init__()
        self.recipe, self.device = recipe, photos.device
        self.memory: dict[str, Tensor] = {}
        """What a task carries from one step to the next. Checkpoints keep it."""
        self._photo_set = photos
        self._photos = Window(
            lambda index: photos.draw(chance(recipe.seed, "photo", index)),
            _PHOTO_WINDOW,
            # A large batch would otherwise wait on the decoder.
            max(_PHOTO_REUSE, recipe.batch // 2),
        )

    @abstractmethod
    def forward(self, samples: range) -> dict[str, Tensor]:
        """Weighted losses by name, each a mean over these samples."""

    @abstractmethod
    def preview(self) -> list[tuple[str, Image.Image]]:
        """Labelled pictures for a sheet of four columns."""

    @abstractmethod
    def stored(self) -> Stored:
        """The network as its weights file holds it."""

    @abstractmethod
    def start(self, init: Path | None) -> None:
        """Set the first weights. A resumed run takes them from its checkpoint instead."""

    def crop(self, photo: Tensor, rng: random.Random) -> Tensor:
        return photo_crop(photo, self.recipe.crop, rng, plain=self.recipe.objective == "paper")

    def photos(self, samples: range) -> tuple[Tensor, Tensor]:
        """Crops of photos, and noise to go with them."""
        crops, noise, side = [], [], self.recipe.crop
        for sample in samples:
            rng = chance(self.recipe.seed, "crop", sample)
            photo = self._photos.draw(sample, rng)
            crop = self.crop(photo, rng)
            generator = torch.Generator().manual_seed(rng.getrandbits(32))
            noise.append(torch.randn(1, 1, side, side, generator=generator))
            # On a perfectly flat crop every norm divides by nothing, and the gradient overflows.
            dither = _DITHER * torch.randn(1, 1, side, side, generator=generator)
            crops.append(crop + dither.to(self.device))
        return torch.cat(crops), torch.cat(noise).to(self.device)

    def preview_photo(self, index: int) -> tuple[Tensor, Tensor]:
        photo = self._photo_set.draw(chance("preview", index))
        side = min(PREVIEW_SIDE, 3 * self.recipe.crop)
        photo = photo_crop(photo, side, chance(index), plain=True)
        noise = torch.randn(1, 1, side, side, generator=torch.Generator().manual_seed(index))
        return photo, noise.to(self.device)


def with_inset(painted: Tensor, painting: Tensor) -> Image.Image:
    """The result, with the painting in its corner."""
    image = to_image(painted)
    size = size_of(painting)
    image.paste(to_image(resize(painting, scaled(size, image.width / 3.5 / max(size)))))
    return image

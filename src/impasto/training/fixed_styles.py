"""Training for paintings known in advance: Johnson's and Dumoulin's networks."""

from abc import abstractmethod
from collections.abc import Mapping
from pathlib import Path

import torch
from PIL import Image
from torch import Tensor

from impasto.errors import WeightsError
from impasto.networks.style_model import StyleModel, at_style_size
from impasto.networks.transformation import Learned, layers
from impasto.networks.vgg import Vgg
from impasto.ops.colour import Palette
from impasto.training.data import PictureSet, chance
from impasto.training.objective import Objective, Target
from impasto.training.settings import FixedStylesRecipe, Recipe
from impasto.training.task import Task, with_inset
from impasto.weights.file import Stored
from impasto.weights.networks import read_named_styles, read_style, store_named_styles, store_style


class FixedStylesTask(Task):
    whole_half = False

    def __init__(
        self,
        recipe: Recipe,
        photos: PictureSet,
        paintings: Mapping[str, Tensor],
        vgg: Vgg,
        dtype: torch.dtype,
    ) -> None:
        super().__init__(recipe, photos)
        self.vgg, self.dtype, self.names = vgg, dtype, list(paintings)
        self._paintings = [at_style_size(painting) for painting in paintings.values()]
        self._objective = Objective(vgg, recipe, self.whole_half)
        self._targets = [self._objective.target(painting) for painting in self._paintings]

    @abstractmethod
    def model(self, styles: list[int]) -> StyleModel:
        """With one row of weights for each of these styles."""

    def forward(self, samples: range) -> dict[str, Tensor]:
        photos, noise = self.photos(samples)
        styles = [chance(self.recipe.seed, "pick", n).randrange(len(self.names)) for n in samples]
        painted = self.model(styles).to(self.device, self.dtype)(photos, Palette.of(photos), noise)
        target = Target.join([self._targets[s] for s in styles])
        return self._objective(painted, photos, target, samples)

    def preview(self) -> list[tuple[str, Image.Image]]:
        cells = []
        for index in range(4):
            style = index % len(self.names)
            photo, noise = self.preview_photo(index)
            painted = self.model([style]).to(self.device, self.dtype)(
                photo, Palette.of(photo), noise
            )
            cells.append((self.names[style], with_inset(painted, self._paintings[style])))
        return cells


class DumoulinTask(FixedStylesTask):
    name = "dumoulin"
    network: Learned

    def __init__(
        self,
        recipe: FixedStylesRecipe,
        photos: PictureSet,
        paintings: Mapping[str, Tensor],
        vgg: Vgg,
        dtype: torch.dtype,
    ) -> None:
        super().__init__(recipe, photos, paintings, vgg, dtype)
        self.width = recipe.width
        self.network = Learned(layers(self.width), len(self.names)).to(self.device)

    def model(self, styles: list[int]) -> StyleModel:
        shares = torch.eye(len(self.names), device=self.device)[styles]
        return StyleModel.of_transformation(self.network(shares))

    def start(self, init: Path | None) -> None:
        """Takes the kernels, and the gains and biases of the styles that keep their names."""
        if init:
            network, names = read_named_styles(init)
            for index, name in enumerate(self.names):
                shares = torch.tensor([[float(name == known) for known in names]])
                mix = shares if name in names else torch.full_like(shares, 1 / len(names))
                self._adopt(StyleModel.of_transformation(network(mix)), index, init)

    def stored(self) -> Stored:
        return store_named_styles(self.network, self.width, self.names)

    @torch.no_grad()
    def _adopt(self, model: StyleModel, index: int, path: Path) -> None:
        if not model.fits(self.model([index])):
            raise WeightsError(f"cannot start from {path}: its network has another layout")
        for name, kernel in self.network.kernels.items():
            kernel.copy_(model.weights[f"{name}.kernel"][0])
        for part, vectors in (("gain", self.network.gains), ("bias", self.network.biases)):
            for name, vector in vectors.items():
                vector[index] = model.weights[f"{name}.{part}"][0]


class JohnsonTask(DumoulinTask):
    """Dumoulin's network with one style is Johnson's."""

    name = "johnson"

    def start(self, init: Path | None) -> None:
        if init:
            self._adopt(read_style(init), 0, init)

    def stored(self) -> Stored:
        return store_style(self.model([0]))

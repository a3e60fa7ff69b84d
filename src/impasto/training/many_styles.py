"""What the tasks that learn from a whole folder of paintings have in common."""

from abc import abstractmethod
from dataclasses import dataclass

import torch
from PIL import Image
from torch import Tensor

from impasto.networks.style_model import STYLE_AREA, at_style_size
from impasto.networks.vgg import Vgg
from impasto.ops.resample import resize
from impasto.training.data import PictureSet, Window, boldness, chance, style_crop
from impasto.training.objective import Objective, Target
from impasto.training.settings import ManyStylesRecipe
from impasto.training.task import Task, with_inset


@dataclass(frozen=True)
class Style:
    painting: Tensor
    target: Target


class ManyStylesTask(Task):
    recipe: ManyStylesRecipe

    def __init__(
        self,
        recipe: ManyStylesRecipe,
        photos: PictureSet,
        paintings: PictureSet,
        vgg: Vgg,
        dtype: torch.dtype,
    ) -> None:
        super().__init__(recipe, photos)
        self.vgg, self.dtype, self._paintings = vgg, dtype, paintings
        self.objective = Objective(vgg, recipe, recipe.half_size == "whole")
        self._unseen = paintings.hold_out()
        self.window = Window(
            self._make_style, recipe.window if not recipe.hold else 1, recipe.reuse
        )

    @abstractmethod
    def paint(self, photo: Tensor, noise: Tensor, painting: Tensor) -> Tensor:
        """One picture as a user would get it."""

    def styles(self, samples: range) -> list[Style]:
        recipe = self.recipe
        if recipe.hold:
            return [self.window[sample // recipe.batch // recipe.hold] for sample in samples]
        return [self.window.draw(sample, chance(recipe.seed, "pick", sample)) for sample in samples]

    def preview(self) -> list[tuple[str, Image.Image]]:
        cells = []
        for index in range(4):
            rng = chance("preview", index)
            painting = max(
                (self._paintings.draw(rng, self._unseen) for _ in range(4)), key=boldness
            )
            area = min(STYLE_AREA, 3 * self.recipe.style_crop**2)
            painting = at_style_size(painting, area)
            cells.append(
                ("", with_inset(self.paint(*self.preview_photo(index), painting), painting))
            )
        return cells

    def _make_style(self, index: int) -> Style:
        rng, side = chance(self.recipe.seed, "style", index), self.recipe.style_crop
        if self.recipe.objective == "paper":
            painting = resize(self._paintings.draw(rng), (side, side)).clamp(0, 1)
        else:
            painting = style_crop(self._paintings, side, rng)
        return Style(painting, self.objective.target(painting))

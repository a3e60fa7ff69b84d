"""Training a meta network, compact or as published."""

from dataclasses import asdict
from pathlib import Path

import torch
from torch import Tensor

from impasto.errors import WeightsError
from impasto.networks.meta import MetaConfig, MetaNetwork
from impasto.networks.published import PublishedMeta
from impasto.networks.style_model import StyleModel
from impasto.networks.summary import Summary
from impasto.networks.vgg import Vgg
from impasto.ops.colour import Palette
from impasto.training.data import PictureSet
from impasto.training.edges import paint_with_edge_loss
from impasto.training.many_styles import ManyStylesTask
from impasto.training.objective import Target
from impasto.training.settings import MetaRecipe
from impasto.weights.file import Stored, read_weights
from impasto.weights.networks import fill, store_meta

_FIT_STYLES = 256


class MetaTask(ManyStylesTask):
    name = "meta"
    recipe: MetaRecipe
    network: MetaNetwork

    def __init__(
        self,
        recipe: MetaRecipe,
        photos: PictureSet,
        paintings: PictureSet,
        vgg: Vgg,
        dtype: torch.dtype,
    ) -> None:
        super().__init__(recipe, photos, paintings, vgg, dtype)
        self.config = MetaConfig(recipe.network, recipe.style_input, recipe.width)
        self.network = self.config.build().to(self.device)

    def start(self, init: Path | None) -> None:
        if init:
            stored = read_weights(init, "meta")
            if stored.config != asdict(self.config):
                raise WeightsError(
                    f"cannot start from {init}: it is another network, {stored.config}"
                )
            fill(self.network, stored, init)
        elif not isinstance(self.network, PublishedMeta):
            count = min(self.recipe.window, _FIT_STYLES)
            self.network.fit(Summary.join([self.window[i].target.full for i in range(count)]))

    def forward(self, samples: range) -> dict[str, Tensor]:
        photos, noise = self.photos(samples)
        target = Target.join([style.target for style in self.styles(samples)])
        model = self._generate(target.full)
        painted, edge = paint_with_edge_loss(model, photos, noise, self.recipe.edge_weight)
        return self.objective(painted, photos, target, samples) | edge

    def paint(self, photo: Tensor, noise: Tensor, painting: Tensor) -> Tensor:
        return self._generate(Summary.of(self.vgg, painting))(photo, Palette.of(photo), noise)

    def stored(self) -> Stored:
        return store_meta(self.network, self.config)

    def _generate(self, summary: Summary) -> StyleModel:
        return StyleModel(
            self.network.architecture, self.network(summary), summary.palette, self.dtype
        )

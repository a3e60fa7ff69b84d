"""Tuning: the generated network goes on learning one painting, with every weight now free."""

import random
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor, nn

from impasto.errors import WeightsError
from impasto.networks.style_model import StyleModel
from impasto.networks.vgg import STYLE_LAYERS, STYLE_SHARES, Vgg
from impasto.ops.colour import Palette
from impasto.ops.losses import content_distance, relative_distance
from impasto.training.data import PictureSet, chance, varied_crop
from impasto.training.edges import paint_with_edge_loss
from impasto.training.fixed_styles import FixedStylesTask
from impasto.training.objective import (
    CONTENT_LAYER,
    as_shown,
    grid_loss,
    palette_loss,
    patches,
    style_statistics,
)
from impasto.training.settings import TuneRecipe
from impasto.weights.file import Stored
from impasto.weights.networks import read_style, store_style

# The running statistics span about this many steps.
_SPAN = 10
# Other photos keep a little less of their content than the few that are trained on.
_CONTENT_MARGIN = 0.015
# The content weight's logarithm follows the sum of the content lost, and its recent mean.
_SUM_GAIN, _RECENT_GAIN, _RECENT_SHARE = 0.5, 6.0, 0.2
_LARGEST_SUM = 5.0


class TuneTask(FixedStylesTask):
    name = "tune"
    whole_half = True
    recipe: TuneRecipe
    network: nn.ParameterDict

    def __init__(
        self,
        recipe: TuneRecipe,
        photos: PictureSet,
        paintings: Mapping[str, Tensor],
        vgg: Vgg,
        generated: StyleModel,
    ) -> None:
        super().__init__(recipe, photos, paintings, vgg, generated.dtype)
        self._generated = generated
        (self._target,) = self._targets
        # A parameter's name cannot hold a dot.
        self.network = nn.ParameterDict(
            {k.replace(".", ":"): w[0].clone() for k, w in generated.weights.items()}
        )

    def forward(self, samples: range) -> dict[str, Tensor]:
        recipe = self.recipe
        if recipe.objective == "paper":
            return super().forward(samples)
        photos, noise = self.photos(samples)
        model = self.model([0] * len(samples))
        painted, edge = paint_with_edge_loss(model, photos, noise, recipe.edge_weight)
        shown = as_shown(painted)
        rngs = [chance(recipe.seed, "patch", sample) for sample in samples]
        full = self.vgg(patches(shown, recipe.patch, 1, rngs), STYLE_LAYERS)
        half = self.vgg(self._halved(shown, samples), STYLE_LAYERS)
        wanted = self._content_features(photos, samples)
        content = content_distance(half[CONTENT_LAYER], wanted)
        with torch.no_grad():
            # One sample a step is enough to steer by.
            before = self._generated(photos[:1], Palette.of(photos[:1]), noise[:1]).clamp(0, 1)
            allowed = content_distance(self._content_features(before, samples[:1]), wanted[:1])
            weight = self._content_weight(content[0] - allowed[0] + _CONTENT_MARGIN)
        return {
            "content": weight * content.mean(),
            "style": self._style(full, half),
            "palette": palette_loss(painted, self._target, recipe.palette_weight),
            "grid": grid_loss(painted),
            **edge,
        }

    def _halved(self, pictures: Tensor, samples: range) -> Tensor:
        return patches(pictures, 0, 2, [chance(self.recipe.seed, "half", n) for n in samples])

    def _content_features(self, pictures: Tensor, samples: range) -> Tensor:
        return self.vgg(self._halved(pictures, samples), [CONTENT_LAYER])[CONTENT_LAYER]

    def _content_weight(self, lost: Tensor) -> Tensor:
        """Rises while more content is lost than by the generated network, and falls otherwise.
        With one fixed weight, a bold painting would trade the photo away."""
        total, recent = (self.memory.setdefault(k, torch.zeros_like(lost)) for k in ("sum", "mean"))
        total.add_(lost).clamp_(-_LARGEST_SUM, _LARGEST_SUM)
        recent.lerp_(lost, _RECENT_SHARE)
        return self.recipe.content_weight * (_SUM_GAIN * total + _RECENT_GAIN * recent).exp()

    def _style(self, full: dict[str, Tensor], half: dict[str, Tensor]) -> Tensor:
        """A crop shows too little to tell what whole pictures lack. The mean over recent crops
        does, so `trust` of the distance is measured there, while the gradient is the crop's."""
        shares, distances = 2 * STYLE_SHARES, []
        layers = [
            *style_statistics(full, self._target.full, self.recipe),
            *style_statistics(half, self._target.half, self.recipe),
        ]
        for index, (values, wanted) in enumerate(layers):
            crops = values.view(-1, len(half[CONTENT_LAYER]), *wanted.shape[1:]).mean(0)
            found = crops.detach().mean(0)
            running = self.memory.setdefault(f"style {index}", found).lerp_(found, 1 / _SPAN)
            steadied = crops + self.recipe.trust * (running - crops.detach())
            distances.append(shares[index] * relative_distance(steadied, wanted))
        return torch.stack(distances).mean()

    def crop(self, photo: Tensor, rng: random.Random) -> Tensor:
        return varied_crop(photo, self.recipe.crop, rng)

    def model(self, styles: list[int]) -> StyleModel:
        weights = {
            k.replace(":", "."): w.expand(len(styles), *w.shape) for k, w in self.network.items()
        }
        return replace(self._generated, weights=weights)

    @torch.no_grad()
    def start(self, init: Path | None) -> None:
        if init:
            model = read_style(init)
            if not model.fits(self._generated):
                raise WeightsError(f"cannot start from {init}: its network has another layout")
            for key, weight in self.network.items():
                weight.copy_(model.weights[key.replace(":", ".")][0])

    def stored(self) -> Stored:
        return store_style(self.model([0]))

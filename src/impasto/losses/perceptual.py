"""The perceptual losses that painting networks are trained on (Johnson and others, 2016)."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from impasto.losses import distances
from impasto.networks.summary import Summary
from impasto.networks.vgg import CONTENT_LAYER, STYLE_LAYERS, STYLE_SHARES, Vgg
from impasto.ops.colour import colour_quantiles
from impasto.ops.resample import halve
from impasto.ops.statistics import channel_mean, gram, moments
from impasto.options.training import Recipe

_QUANTILES = 32
_RANGE_WEIGHT = 2.0
_GRID_WEIGHT = 4.0
# Running statistics span about this many steps.
_SPAN = 10


@dataclass(frozen=True)
class Target:
    """Paintings at full and half size. The half size asks for the broader strokes."""

    full: Summary
    half: Summary
    quantiles: Tensor

    @staticmethod
    def join(parts: Sequence[Target]) -> Target:
        return Target(
            Summary.join([part.full for part in parts]),
            Summary.join([part.half for part in parts]),
            torch.cat([part.quantiles for part in parts]),
        )


@dataclass(frozen=True)
class PerceptualLoss:
    vgg: Vgg
    recipe: Recipe
    running: dict[str, Tensor] | None = None
    """Where to keep running statistics, if there is only one painting."""

    def target(self, paintings: Tensor) -> Target:
        half = Summary.of(self.vgg, halve(paintings), self._half_layers)
        return Target(
            Summary.of(self.vgg, paintings), half, colour_quantiles(paintings, _QUANTILES)
        )

    def __call__(
        self, painted: Tensor, photos: Tensor, target: Target, samples: range
    ) -> dict[str, Tensor]:
        """Weighted terms by name. That of content has one value for each sample, at least."""
        recipe = self.recipe
        if recipe.objective == "paper":
            return self._squared(painted, photos, target.full)
        # VGG sees what a viewer would, but the gradient still reaches clipped pixels.
        shown = painted + (painted.clamp(0, 1) - painted).detach()
        full = self.vgg(self._crops(shown, recipe.patch, 1, samples), STYLE_LAYERS)
        half = self.vgg(self._half_crops(shown, samples), self._half_layers)
        content = distances.content_distance(half[CONTENT_LAYER], self.content(photos, samples))
        layers = [self._statistics(full, target.full), self._statistics(half, target.half)]
        beyond = (painted - shown.detach()).abs().mean()
        colours = distances.quantile_distance(painted, target.quantiles).mean()
        return {
            "content": recipe.content_weight * content,
            "style": self._sampled(layers)
            if self.running is None
            else self._steadied(layers, len(samples)),
            "palette": recipe.palette_weight * colours + _RANGE_WEIGHT * beyond,
        }

    def content(self, pictures: Tensor, samples: range) -> Tensor:
        return self.vgg(self._half_crops(pictures, samples), [CONTENT_LAYER])[CONTENT_LAYER]

    @property
    def _half_layers(self) -> Sequence[str]:
        # At half size a patch is too small for relu4_3 to say much.
        return STYLE_LAYERS if self.recipe.half_size == "whole" else STYLE_LAYERS[:3]

    def _statistics(self, maps: dict[str, Tensor], target: Summary) -> list[tuple[Tensor, Tensor]]:
        """For each layer, a statistic as crops × paintings × ..., and the paintings' own."""
        pairs = []
        for found, matrix, mean in zip(maps.values(), target.grams, target.means, strict=True):
            rows = (-1, len(matrix))
            if self.recipe.style_loss == "gram":
                weight = distances.gram_weights(matrix, self.recipe.evenness)
                pairs.append((gram(found).unflatten(0, rows) * weight, matrix * weight))
            else:
                values = moments(gram(found), channel_mean(found))
                pairs.append((values.unflatten(0, rows), moments(matrix, mean)))
        return pairs

    def _sampled(self, sizes: list[list[tuple[Tensor, Tensor]]]) -> Tensor:
        trust = self.recipe.trust
        found = [[distances.sampled_distance(v[0], v[-1], a, trust) for v, a in s] for s in sizes]
        return torch.stack([torch.stack(layers).mean() for layers in found]).mean()

    def _steadied(self, sizes: list[list[tuple[Tensor, Tensor]]], count: int) -> Tensor:
        """A crop shows too little to tell what whole pictures lack. The mean over recent crops
        does, so `trust` of the distance is measured there, while the gradient is the crop's."""
        assert self.running is not None
        shares, found = 2 * [*STYLE_SHARES.values()], []
        for index, (values, wanted) in enumerate(pair for layers in sizes for pair in layers):
            crops = values.view(-1, count, *wanted.shape[1:]).mean(0)
            now = crops.detach().mean(0)
            running = self.running.setdefault(f"style {index}", now).lerp_(now, 1 / _SPAN)
            steadied = crops + self.recipe.trust * (running - crops.detach())
            found.append(shares[index] * distances.relative_distance(steadied, wanted))
        return torch.stack(found).mean()

    def _squared(self, painted: Tensor, photos: Tensor, target: Summary) -> dict[str, Tensor]:
        """Mean squared errors, with each Gram matrix divided by its channels as well."""
        features = self.vgg(painted, STYLE_LAYERS)
        wanted = self.vgg(photos, [CONTENT_LAYER])[CONTENT_LAYER]
        errors = []
        for found, matrix, mean in zip(features.values(), target.grams, target.means, strict=True):
            if self.recipe.style_loss == "gram":
                errors.append((gram(found) - matrix).square().mean() / matrix.shape[1] ** 2)
            else:
                values = moments(gram(found), channel_mean(found))
                errors.append((values - moments(matrix, mean)).square().mean())
        # α = 1 and β = 1 / ratio, as the papers write it.
        return {
            "content": F.mse_loss(features[CONTENT_LAYER].float(), wanted.float()),
            "style": torch.stack(errors).sum() / max(self.recipe.content_weight, 1e-12),
        }

    def _half_crops(self, pictures: Tensor, samples: range) -> Tensor:
        side = 0 if self.recipe.half_size == "whole" else self.recipe.patch * 5 // 4
        return halve(self._crops(pictures, side, 2, samples))

    def _crops(self, pictures: Tensor, side: int, multiple: int, samples: range) -> Tensor:
        """Two from opposite sides of each picture, all first ones first; or, for a side of 0,
        nearly the whole. Their random offsets keep a network from locking to VGG's pooling grid.
        """
        whole = pictures.shape[2]
        span = min(side or whole - 8, whole) // multiple * multiple
        room = whole - span
        rows: list[list[Tensor]] = [[], []] if side else [[]]
        for picture, sample in zip(pictures, samples, strict=True):
            rng = random.Random(f"{self.recipe.seed} {multiple} {sample}")
            upright = rng.random() < 0.5
            for index, row in enumerate(rows):
                near = rng.randint(0, room // 4 if side else room)
                a, b = room - near if index else near, rng.randint(0, room)
                top, left = (a, b) if upright else (b, a)
                row.append(picture[:, top : top + span, left : left + span])
        return torch.stack([crop for row in rows for crop in row])


def grid_loss(painted: Tensor, period: int = 8) -> Tensor:
    """For networks that would otherwise learn a lattice locked to their strides."""
    return _GRID_WEIGHT * distances.grid_pattern(painted, period).mean()

"""The perceptual losses that every painting network is trained on."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from impasto.networks.summary import Summary
from impasto.networks.vgg import STYLE_LAYERS, Vgg
from impasto.ops import losses
from impasto.ops.resample import halve
from impasto.ops.statistics import channel_mean, gram, moments
from impasto.training.data import chance
from impasto.training.settings import Recipe

CONTENT_LAYER = "relu3_3"
_QUANTILES = 32
_RANGE_WEIGHT = 2.0
_GRID_WEIGHT, _GRID_PERIOD = 4.0, 8


@dataclass(frozen=True)
class Target:
    """Paintings at full and half size. The half size asks for the broader strokes."""

    full: Summary
    half: Summary
    quantiles: Tensor

    @staticmethod
    def join(parts: Sequence["Target"]) -> "Target":
        return Target(
            Summary.join([part.full for part in parts]),
            Summary.join([part.half for part in parts]),
            torch.cat([part.quantiles for part in parts]),
        )


class Objective:
    def __init__(self, vgg: Vgg, recipe: Recipe, whole_half: bool) -> None:
        self._vgg, self._recipe, self._whole_half = vgg, recipe, whole_half
        # At half size a patch is too small for relu4_3 to say much.
        self._half_layers = STYLE_LAYERS if whole_half else STYLE_LAYERS[:3]

    def target(self, paintings: Tensor) -> Target:
        half = Summary.of(self._vgg, halve(paintings), self._half_layers)
        quantiles = losses.colour_quantiles(paintings, _QUANTILES)
        return Target(Summary.of(self._vgg, paintings), half, quantiles)

    def __call__(
        self, painted: Tensor, photos: Tensor, target: Target, samples: range
    ) -> dict[str, Tensor]:
        recipe = self._recipe
        if recipe.objective == "paper":
            return self._squared(painted, photos, target.full)
        rngs = [chance(recipe.seed, "patch", sample) for sample in samples]
        shown = as_shown(painted)
        full = self._vgg(patches(shown, recipe.patch, 1, rngs), STYLE_LAYERS)
        side = 0 if self._whole_half else recipe.patch * 5 // 4
        both = patches(torch.cat([shown, photos], 1), side, 2, rngs)
        small, small_photos = both.chunk(2, 1)
        half = self._vgg(small, self._half_layers)
        wanted = self._vgg(small_photos.detach(), [CONTENT_LAYER])[CONTENT_LAYER]
        content = losses.content_distance(half[CONTENT_LAYER], wanted).mean()
        return {
            "content": recipe.content_weight * content,
            "style": (self._style(full, target.full) + self._style(half, target.half)) / 2,
            "palette": palette_loss(painted, target, recipe.palette_weight),
        }

    def _style(self, features: dict[str, Tensor], target: Summary) -> Tensor:
        distances = [
            losses.sampled_distance(values[0], values[-1], wanted, self._recipe.trust)
            for values, wanted in style_statistics(features, target, self._recipe)
        ]
        return torch.stack(distances).mean()

    def _squared(self, painted: Tensor, photos: Tensor, target: Summary) -> dict[str, Tensor]:
        """Mean squared errors, with each Gram matrix divided by its channels as well."""
        features = self._vgg(painted, STYLE_LAYERS)
        wanted = self._vgg(photos, [CONTENT_LAYER])[CONTENT_LAYER]
        errors = []
        for found, matrix, mean in zip(features.values(), target.grams, target.means, strict=True):
            if self._recipe.style_loss == "gram":
                errors.append(F.mse_loss(gram(found), matrix) / matrix.shape[1] ** 2)
            else:
                errors.append(
                    F.mse_loss(moments(gram(found), channel_mean(found)), moments(matrix, mean))
                )
        # α = 1 and β = 1 / ratio, as the papers write it.
        return {
            "content": F.mse_loss(features[CONTENT_LAYER].float(), wanted.float()),
            "style": torch.stack(errors).sum() / max(self._recipe.content_weight, 1e-12),
        }


def as_shown(painted: Tensor) -> Tensor:
    """VGG sees what a viewer would, but the gradient still reaches clipped pixels."""
    return painted + (painted.clamp(0, 1) - painted).detach()


def style_statistics(
    features: dict[str, Tensor], target: Summary, recipe: Recipe
) -> Iterator[tuple[Tensor, Tensor]]:
    """For each layer, a statistic as patches × paintings × ..., and the paintings' own."""
    for found, matrix, mean in zip(features.values(), target.grams, target.means, strict=True):
        rows = (-1, len(matrix))
        if recipe.style_loss == "gram":
            weight = losses.gram_weights(matrix, recipe.evenness)
            yield gram(found).unflatten(0, rows) * weight, matrix * weight
        else:
            values = moments(gram(found), channel_mean(found))
            yield values.unflatten(0, rows), moments(matrix, mean)


def palette_loss(painted: Tensor, target: Target, weight: float) -> Tensor:
    beyond = (painted - painted.detach().clamp(0, 1)).abs().mean()
    distance = losses.quantile_distance(painted, target.quantiles).mean()
    return weight * distance + _RANGE_WEIGHT * beyond


def grid_loss(painted: Tensor) -> Tensor:
    """For networks that would otherwise learn a lattice locked to their strides."""
    return _GRID_WEIGHT * losses.grid_pattern(painted, _GRID_PERIOD).mean()


def patches(pictures: Tensor, side: int, shrink: int, rngs: Sequence[random.Random]) -> Tensor:
    """Two patches from opposite sides of each picture, all first ones first; or, for a side of
    0, nearly the whole. Their random offsets keep a network from locking to VGG's pooling grid.
    """
    whole = pictures.shape[2]
    span = min(side or whole - 8, whole) // shrink * shrink
    room = whole - span
    rows: list[list[Tensor]] = [[], []] if side else [[]]
    for picture, rng in zip(pictures, rngs, strict=True):
        upright = rng.random() < 0.5
        for index, row in enumerate(rows):
            near = rng.randint(0, room // 4 if side else room)
            a, b = room - near if index else near, rng.randint(0, room)
            top, left = (a, b) if upright else (b, a)
            row.append(picture[:, top : top + span, left : left + span])
    stacked = torch.stack([patch for row in rows for patch in row])
    return halve(stacked) if shrink == 2 else stacked

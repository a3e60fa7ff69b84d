"""Tuning: the generated network goes on learning one painting, with every weight now free."""

from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor, nn

from impasto.errors import WeightsError
from impasto.losses.distances import content_distance
from impasto.losses.edges import paint_with_edge_loss
from impasto.losses.perceptual import PerceptualLoss, grid_loss
from impasto.methods.meta import generate
from impasto.networks.style_model import StyleModel, at_style_size
from impasto.ops.colour import Palette
from impasto.scans import read_painting
from impasto.training.task import Task
from impasto.weights.file import Stored
from impasto.weights.networks import read_style_file, shipped, store_style

# Other photos keep a little less of their content than the few that are trained on.
_CONTENT_MARGIN = 0.015
# The content weight's logarithm follows the sum of the content lost, and its recent mean.
_SUM_GAIN, _RECENT_GAIN, _RECENT_SHARE = 0.5, 6.0, 0.2
_LARGEST_SUM = 5.0


class TuneTask(Task):
    network: nn.ParameterDict

    def build(self) -> nn.ParameterDict:
        recipe, runtime = self.recipe, self.runtime
        if recipe.objective == "relative":  # Its content weight is then steered here.
            steered = replace(recipe, half_size="whole", content_weight=1.0)
            self.loss = PerceptualLoss(self.loss.vgg, steered, self.memory)
        self._painting = at_style_size(read_painting(self.paintings.paths[0], runtime.device))
        self._target = self.loss.target(self._painting)
        self._generated = generate(
            self._painting, Path(recipe.model or shipped(recipe.method or "meta")), runtime
        )
        # A parameter's name cannot hold a dot.
        return nn.ParameterDict(
            {k.replace(".", ":"): w[0].clone() for k, w in self._generated.weights.items()}
        )

    @torch.no_grad()
    def start(self, init: Path | None) -> None:
        if init:
            model = read_style_file(init)
            if not model.fits(self._generated):
                raise WeightsError(f"cannot start from {init}: its network has another layout")
            for key, weight in self.network.items():
                weight.copy_(model.weights[key.replace(":", ".")][0])

    def forward(self, samples: range) -> dict[str, Tensor]:
        (photos, noise), model = self.photos(samples), self._model(len(samples))
        if self.recipe.objective == "paper":
            return self.loss(
                model(photos, Palette.of(photos), noise), photos, self._target, samples
            )
        painted, edge = paint_with_edge_loss(model, photos, noise, self.recipe.edge_weight)
        losses = self.loss(painted, photos, self._target, samples)
        with torch.no_grad():
            # One sample a step is enough to steer by.
            before = self._generated(photos[:1], Palette.of(photos[:1]), noise[:1]).clamp(0, 1)
            allowed = content_distance(
                *(self.loss.content(p, samples[:1]) for p in (before, photos[:1]))
            )
            weight = self._content_weight(losses["content"][0] - allowed[0] + _CONTENT_MARGIN)
        return losses | {"content": weight * losses["content"], "grid": grid_loss(painted)} | edge

    def preview(self, photo: Tensor, noise: Tensor, index: int) -> tuple[Tensor, Tensor]:
        return self._painting, self._model(1)(photo, Palette.of(photo), noise)

    def stored(self) -> Stored:
        return store_style(self._model(1))

    def _content_weight(self, lost: Tensor) -> Tensor:
        """Rises while more content is lost than by the generated network, and falls otherwise.
        With one fixed weight, a bold painting would trade the photo away."""
        total, recent = (self.memory.setdefault(k, torch.zeros_like(lost)) for k in ("sum", "mean"))
        total.add_(lost).clamp_(-_LARGEST_SUM, _LARGEST_SUM)
        recent.lerp_(lost, _RECENT_SHARE)
        return self.recipe.content_weight * (_SUM_GAIN * total + _RECENT_GAIN * recent).exp()

    def _model(self, count: int) -> StyleModel:
        weights = {k.replace(":", "."): w.expand(count, *w.shape) for k, w in self.network.items()}
        return replace(self._generated, weights=weights)

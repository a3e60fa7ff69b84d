"""Training a meta network, compact or as published."""

from dataclasses import asdict
from pathlib import Path

from torch import Tensor

from impasto.errors import WeightsError
from impasto.losses.edges import paint_with_edge_loss
from impasto.losses.perceptual import grid_loss
from impasto.networks.meta import MetaConfig, MetaNetwork
from impasto.networks.published import PublishedMeta
from impasto.networks.style_model import StyleModel
from impasto.networks.summary import Summary
from impasto.ops.colour import Palette
from impasto.training.samples import StyleSamples
from impasto.training.task import Task
from impasto.weights.file import Stored, read_weights
from impasto.weights.networks import fill, in_float16

_FIT_STYLES = 256


class MetaTask(Task):
    network: MetaNetwork

    def build(self) -> MetaNetwork:
        self.styles = StyleSamples(self.paintings, self.loss)
        self.config = MetaConfig(self.recipe.network, self.recipe.style_input, self.recipe.width)
        return self.config.build()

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
            self.network.fit(
                Summary.join([self.styles.window[i].target.full for i in range(count)])
            )

    def forward(self, samples: range) -> dict[str, Tensor]:
        (photos, noise), (_, target) = self.photos(samples), self.styles(samples)
        model = self._generate(target.full)
        painted, edge = paint_with_edge_loss(model, photos, noise, self.recipe.edge_weight)
        losses = self.loss(painted, photos, target, samples) | edge
        if self.recipe.network == "factored" and self.recipe.objective == "relative":
            # It takes no noise, so in plain areas its strides are all that it can draw with.
            losses["grid"] = 2 * grid_loss(painted, model.multiple)
        return losses

    def preview(self, photo: Tensor, noise: Tensor, index: int) -> tuple[Tensor, Tensor]:
        painting = self.styles.for_preview(index)
        model = self._generate(Summary.of(self.loss.vgg, painting))
        return painting, model(photo, Palette.of(photo), noise)

    def stored(self) -> Stored:
        return Stored("meta", asdict(self.config), in_float16(self.network))

    def _generate(self, summary: Summary) -> StyleModel:
        weights = self.network(summary)
        return StyleModel(self.network.architecture, weights, summary.palette, self.runtime.dtype)

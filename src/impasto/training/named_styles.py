"""Training for paintings known in advance. Dumoulin's network with one style is Johnson's."""

from pathlib import Path

import torch
from torch import Tensor

from impasto.errors import OptionError, WeightsError
from impasto.losses.edges import paint_with_edge_loss
from impasto.losses.perceptual import Target
from impasto.networks.style_model import StyleModel, at_style_size
from impasto.networks.transformation import Learned, layers
from impasto.ops.colour import Palette
from impasto.scans import read_painting
from impasto.training.data import seeded
from impasto.training.task import Task
from impasto.weights.file import Stored
from impasto.weights.networks import (
    read_named_styles,
    read_style_file,
    store_named_styles,
    store_style,
)


class NamedStylesTask(Task):
    network: Learned

    def build(self) -> Learned:
        paintings = self.paintings.paths
        self.names = [path.stem for path in paintings]
        for path in paintings:
            if self.names.count(path.stem) > 1:
                raise OptionError(f"two paintings would both be named '{path.stem}'; rename {path}")
        self._paintings = [
            at_style_size(read_painting(path, self.runtime.device)) for path in paintings
        ]
        self._targets = [self.loss.target(painting) for painting in self._paintings]
        return Learned(layers(self.recipe.width or 16), len(self.names))

    def start(self, init: Path | None) -> None:
        """Takes the kernels, and the gains and biases of the styles that keep their names."""
        if init and self.name == "johnson":
            self._adopt(read_style_file(init), 0, init)
        elif init:
            network, names = read_named_styles(init)
            for index, name in enumerate(self.names):
                shares = torch.tensor([[float(name == known) for known in names]])
                mix = shares if name in names else torch.full_like(shares, 1 / len(names))
                self._adopt(StyleModel.of_transformation(network(mix)), index, init)

    def forward(self, samples: range) -> dict[str, Tensor]:
        photos, noise = self.photos(samples)
        styles = [seeded(self.recipe.seed, "pick", n).randrange(len(self.names)) for n in samples]
        model, target = self._model(styles), Target.join([self._targets[s] for s in styles])
        painted, edge = paint_with_edge_loss(model, photos, noise, self.recipe.edge_weight)
        return self.loss(painted, photos, target, samples) | edge

    def preview(self, photo: Tensor, noise: Tensor, index: int) -> tuple[Tensor, Tensor]:
        style = index % len(self.names)
        return self._paintings[style], self._model([style])(photo, Palette.of(photo), noise)

    def stored(self) -> Stored:
        if self.name == "johnson":
            return store_style(self._model([0]))
        return store_named_styles(self.network, self.names)

    def _model(self, styles: list[int]) -> StyleModel:
        """With one row of weights for each of these styles."""
        device, dtype = self.runtime.device, self.runtime.dtype
        shares = torch.eye(len(self.names), device=device)[styles]
        return StyleModel.of_transformation(self.network(shares)).to(device, dtype)

    @torch.no_grad()
    def _adopt(self, model: StyleModel, index: int, path: Path) -> None:
        if not model.fits(self._model([index])):
            raise WeightsError(f"cannot start from {path}: its network has another layout")
        for name, kernel in self.network.kernels.items():
            kernel.copy_(model.weights[f"{name}.kernel"][0])
        for part, vectors in (("gain", self.network.gains), ("bias", self.network.biases)):
            for name, vector in vectors.items():
                vector[index] = model.weights[f"{name}.{part}"][0]

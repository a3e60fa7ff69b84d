"""Training the decoder of AdaIN, or the inverse network of style swap."""

from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from impasto.losses.distances import relative_distance
from impasto.losses.perceptual import grid_loss
from impasto.methods.adain import adain, encode
from impasto.methods.swap import swap_for_decoder
from impasto.networks.decoder import LAYER, Autoencoder, Decoder
from impasto.ops.colour import Palette
from impasto.ops.feature_patches import patch_bank
from impasto.ops.statistics import mean_and_deviation
from impasto.training.samples import StyleSamples
from impasto.training.task import Task
from impasto.weights.file import Stored, read_weights
from impasto.weights.networks import fill, in_float16

_TRAINING_PATCHES = 512
_INVERTED_SIDE = 48
_INVERSION_WEIGHT = 0.25


class DecoderTask(Task):
    network: Decoder

    def build(self) -> Decoder:
        self.styles = StyleSamples(self.paintings, self.loss)
        return Decoder()

    def start(self, init: Path | None) -> None:
        if init:
            fill(self.network, read_weights(init, self.name), init)

    def forward(self, samples: range) -> dict[str, Tensor]:
        (photos, noise), (paintings, target) = self.photos(samples), self.styles(samples)
        results = map(
            self._decode, photos.split(1), noise.split(1), paintings.split(1), strict=True
        )
        restyled, painted = map(torch.cat, zip(*results, strict=True))
        losses = self.loss(painted, photos, target, samples) | {"grid": grid_loss(painted)}
        if self.name == "inverse":
            losses["inversion"] = self._inversion(photos, paintings, restyled, noise)
        return losses

    def preview(self, photo: Tensor, noise: Tensor, index: int) -> tuple[Tensor, Tensor]:
        painting = self.styles.for_preview(index)
        return painting, self._decode(photo, noise, painting)[1]

    def stored(self) -> Stored:
        return Stored(self.name, {"layer": LAYER}, in_float16(self.network))

    def _encode(self, pictures: Tensor) -> Tensor:
        return self.loss.vgg(pictures, [LAYER])[LAYER]

    def _decode(self, photo: Tensor, noise: Tensor, painting: Tensor) -> tuple[Tensor, Tensor]:
        if self.name == "adain":
            restyle = adain(*mean_and_deviation(self._encode(painting)))
        else:
            restyle = swap_for_decoder(patch_bank(self._encode(painting), 3, _TRAINING_PATCHES))
        palette, dtype = Palette.of(painting), self.runtime.dtype
        network = Autoencoder(partial(encode, self.loss.vgg), self.network, restyle, palette, dtype)
        features = network.encode(photo, Palette.of(photo))
        return features, network.decode(features, noise)

    def _inversion(
        self, photos: Tensor, paintings: Tensor, swapped: Tensor, noise: Tensor
    ) -> Tensor:
        """Chen and Schmidt's loss, on a corner of each photo, painting and swap."""
        side = min(_INVERTED_SIDE, photos.shape[2], paintings.shape[2]) // 8 * 8
        real = torch.cat([pictures[..., :side, :side] for pictures in (photos, paintings)])
        features = torch.cat([self._encode(real).float(), swapped[..., : side // 4, : side // 4]])
        noise = noise[..., :side, :side].repeat(3, 1, 1, 1)
        decoded = self.network(features.to(self.runtime.dtype), noise)
        return _INVERSION_WEIGHT * relative_distance(self._encode(decoded).float(), features)

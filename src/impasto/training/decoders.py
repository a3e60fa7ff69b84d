"""Training the decoders of AdaIN and of style swap."""

from abc import abstractmethod
from pathlib import Path

import torch
from torch import Tensor

from impasto.networks.decoder import LAYER, Autoencoder, Decoder, Restyle, adain_of, swap
from impasto.networks.vgg import Vgg
from impasto.ops.colour import Palette
from impasto.ops.losses import relative_distance
from impasto.ops.patches import patch_bank
from impasto.training.data import PictureSet
from impasto.training.many_styles import ManyStylesTask
from impasto.training.objective import Target, grid_loss
from impasto.training.settings import ManyStylesRecipe
from impasto.weights.file import Stored, read_weights
from impasto.weights.networks import fill, halved

_TRAINING_PATCHES = 512
_INVERTED_SIDE = 48
_INVERSION_WEIGHT = 0.25


class DecoderTask(ManyStylesTask):
    network: Decoder

    def __init__(
        self,
        recipe: ManyStylesRecipe,
        photos: PictureSet,
        paintings: PictureSet,
        vgg: Vgg,
        dtype: torch.dtype,
    ) -> None:
        super().__init__(recipe, photos, paintings, vgg, dtype)
        self.network = Decoder().to(self.device)

    @abstractmethod
    def restyle(self, features: Tensor) -> Restyle:
        """From the painting's features."""

    def start(self, init: Path | None) -> None:
        if init:
            fill(self.network, read_weights(init, self.name), init)

    def forward(self, samples: range) -> dict[str, Tensor]:
        photos, noise = self.photos(samples)
        styles = self.styles(samples)
        paintings = torch.cat([style.painting for style in styles])
        results = [
            self._decode(photos[n, None], noise[n, None], paintings[n, None])
            for n in range(len(styles))
        ]
        restyled, painted = (torch.cat(parts) for parts in zip(*results, strict=True))
        losses = self.objective(
            painted, photos, Target.join([style.target for style in styles]), samples
        )
        losses["grid"] = grid_loss(painted)
        return losses | self.extra_losses(photos, paintings, restyled, noise)

    def extra_losses(
        self, photos: Tensor, paintings: Tensor, restyled: Tensor, noise: Tensor
    ) -> dict[str, Tensor]:
        return {}

    def paint(self, photo: Tensor, noise: Tensor, painting: Tensor) -> Tensor:
        return self._decode(photo, noise, painting)[1]

    def stored(self) -> Stored:
        return Stored(self.name, {"layer": LAYER}, halved(self.network))

    def _decode(self, photo: Tensor, noise: Tensor, painting: Tensor) -> tuple[Tensor, Tensor]:
        restyle = self.restyle(self.vgg(painting, [LAYER])[LAYER])
        network = Autoencoder(self.vgg, self.network, restyle, Palette.of(painting), self.dtype)
        features = network.encode(photo, Palette.of(photo))
        return features, network.decode(features, noise)


class AdainTask(DecoderTask):
    name = "adain"

    def restyle(self, features: Tensor) -> Restyle:
        return adain_of(features)


class InverseTask(DecoderTask):
    name = "inverse"

    def restyle(self, features: Tensor) -> Restyle:
        return swap(patch_bank(features, 3, _TRAINING_PATCHES))

    def extra_losses(
        self, photos: Tensor, paintings: Tensor, restyled: Tensor, noise: Tensor
    ) -> dict[str, Tensor]:
        """Chen and Schmidt's loss, on a corner of each photo, painting and swap."""
        side = min(_INVERTED_SIDE, photos.shape[2], paintings.shape[2]) // 8 * 8
        real = torch.cat([pictures[..., :side, :side] for pictures in (photos, paintings)])
        features = torch.cat(
            [self.vgg(real, [LAYER])[LAYER].float(), restyled[..., : side // 4, : side // 4]]
        )
        decoded = self.network(features.to(self.dtype), noise[..., :side, :side].repeat(3, 1, 1, 1))
        error = relative_distance(self.vgg(decoded, [LAYER])[LAYER].float(), features)
        return {"inversion": _INVERSION_WEIGHT * error.mean()}

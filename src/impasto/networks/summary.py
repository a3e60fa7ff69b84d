"""What VGG and the colours say about a painting: all that a meta network or a loss needs."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from impasto.networks.vgg import STYLE_LAYERS, Vgg, width
from impasto.ops.colour import Palette, colour_quantiles
from impasto.ops.statistics import channel_mean, gram, moments

MOMENT_VALUES = 2 * sum(map(width, STYLE_LAYERS))
POOLED_SIDES = (64, 128, 256, 256)
QUANTILES = 8
COLOUR_VALUES = 3 + 9 + 13 * QUANTILES


@dataclass(frozen=True)
class Summary:
    """One row for each painting, and in the lists one entry for each layer."""

    grams: list[Tensor]
    means: list[Tensor]
    palette: Palette
    colours: Tensor

    @staticmethod
    def of(vgg: Vgg, paintings: Tensor, layers: Sequence[str] = STYLE_LAYERS) -> Summary:
        features = vgg(paintings, layers).values()
        palette = Palette.of(paintings)
        shape = colour_quantiles(palette.whiten(paintings), QUANTILES).flatten(1)
        colours = torch.cat([palette.mean, palette.root().flatten(1), shape], 1)
        return Summary([*map(gram, features)], [*map(channel_mean, features)], palette, colours)

    @staticmethod
    def join(parts: Sequence[Summary]) -> Summary:
        return Summary(
            [torch.cat(layer) for layer in zip(*(part.grams for part in parts), strict=True)],
            [torch.cat(layer) for layer in zip(*(part.means for part in parts), strict=True)],
            Palette(
                torch.cat([part.palette.mean for part in parts]),
                torch.cat([part.palette.covariance for part in parts]),
            ),
            torch.cat([part.colours for part in parts]),
        )

    def moments(self) -> list[Tensor]:
        """Each layer's channel means, then its deviations: Shen's view of a style."""
        return [moments(g, mean) for g, mean in zip(self.grams, self.means, strict=True)]

    def pooled(self) -> list[Tensor]:
        """Liu's view: the Gram matrices, with relu4_3's averaged down from 512² to 256²."""
        return [*self.grams[:3], F.avg_pool2d(self.grams[3], 2)]

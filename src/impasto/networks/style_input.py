"""The two ways in which a meta network can be shown a style."""

from collections.abc import Sequence

import torch.nn.functional as F
from torch import Tensor

from impasto.networks.vgg import STYLE_LAYERS, width

MOMENT_VALUES = 2 * sum(map(width, STYLE_LAYERS))
POOLED_SIDES = (64, 128, 256, 256)


def pool_grams(grams: Sequence[Tensor]) -> list[Tensor]:
    """As Liu does: relu4_3's matrix is averaged down from 512² to 256²."""
    return [
        matrix if matrix.shape[-1] == side else F.avg_pool2d(matrix, 2)
        for matrix, side in zip(grams, POOLED_SIDES, strict=True)
    ]

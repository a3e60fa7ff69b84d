"""A picture as DINOv2's tokens."""

from torch import Tensor

from impasto.networks.dino import CELL, Dino
from impasto.ops.resample import resize, size_of
from impasto.size import with_area

TOKENS = 700


def tokens_of(dino: Dino, picture: Tensor, count: int = TOKENS) -> Tensor:
    """1 × 768 × rows × columns, in a grid of about `count` cells over the whole picture."""
    rows, columns = (min(side, count // 4) for side in with_area(size_of(picture), count))
    return dino(resize(picture, (CELL * rows, CELL * columns)))

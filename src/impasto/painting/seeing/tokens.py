"""A picture as DINOv2's tokens."""

import torch.nn.functional as F
from torch import Tensor

from impasto.networks.dino import CELL, WIDTH, Dino
from impasto.ops.resample import resize, size_of
from impasto.ops.statistics import as_rows
from impasto.size import with_area

TOKENS = 700
_OF_THE_MEDIUM = 0.7  # This much of the mean token says only "a photo" or "a painting".


def tokens_for(picture: Tensor) -> int:
    """A small picture has no more to show than a token for every few pixels."""
    return max(16, min(TOKENS, picture[0, 0].numel() // 100))


def tokens_of(dino: Dino, picture: Tensor, count: int = TOKENS) -> Tensor:
    """1 × 768 × rows × columns, in a grid of about `count` cells over the whole picture."""
    rows, columns = (min(side, count // 4) for side in with_area(size_of(picture), count))
    return dino(resize(picture, (CELL * rows, CELL * columns)))


def meanings(tokens: Tensor) -> Tensor:
    """Unit rows that can be compared between a photo and a painting."""
    rows = as_rows(tokens)[:, WIDTH:]
    return F.normalize(rows - _OF_THE_MEDIUM * rows.mean(0), dim=1)

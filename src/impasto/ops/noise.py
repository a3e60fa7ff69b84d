"""Unit Gaussian noise that depends only on the seed and the position.

So tiles, video frames and an exported network all see the same noise without storing it.
"""

import torch
from torch import Tensor

# Values repeat with one period and signs with the other; the product repeats every 16,637 px.
_VALUE_PERIOD, _SIGN_PERIOD = 131, 127


def noise_tables(seed: int) -> tuple[Tensor, Tensor]:
    generator = torch.Generator().manual_seed(seed)
    values = torch.randn(_VALUE_PERIOD, _VALUE_PERIOD, generator=generator)
    signs = torch.randint(2, (_SIGN_PERIOD, _SIGN_PERIOD), generator=generator) * 2.0 - 1
    return values, signs


def noise_at(tables: tuple[Tensor, Tensor], rows: Tensor, columns: Tensor) -> Tensor:
    values, signs = (
        table.index_select(1, columns % len(table)).index_select(0, rows % len(table))
        for table in tables
    )
    return (values * signs)[None, None]

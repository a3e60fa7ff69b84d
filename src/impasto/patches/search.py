"""PatchMatch (Barnes and others, 2009), for all of a picture's cells at once."""

import torch
import torch.nn.functional as F
from torch import Tensor

from impasto.patches.index import SIDE, STRIDE, Level
from impasto.size import Size

# Going on from a neighbour keeps strokes whole, so any other place must be this much better.
LOYALTY = 2.0
# Against laying one spot again and again: in typical costs, for each use beyond a fair number.
PRICE, _FREE_USES, _MOST_USES, _MEMORY = 0.16, 1.5, 8, 0.6
# A repeat of an odd patch shows more.
_ODD_PRICE = 16.0
_STEPS = (2, 8)
# Cells at a time, so that their candidates' vectors stay in cache.
CHUNK = 1024


class Search:
    """A field holds one place in the level's atlas for each cell of the picture."""

    def __init__(self, level: Level, generator: torch.Generator) -> None:
        self._level, self._generator = level, generator
        self._prices = torch.zeros_like(level.fair_use)

    def nearest(self, wanted: Tensor, among: Tensor) -> Tensor:
        """For each wanted vector, the best of these places."""
        keys = self._level.vectors[among, : wanted.shape[2]]
        offsets = keys.square().sum(1) + self._prices[self._level.cell(among)]
        parts = wanted.flatten(0, 1).split(CHUNK // 4)
        best = [torch.addmm(offsets, part, keys.T, alpha=-2).min(1).indices for part in parts]
        return among[torch.cat(best)].view(wanted.shape[:2])

    def improve(self, field: Tensor | None, wanted: Tensor, jumps: int = 0) -> Tensor:
        """Try the neighbours' continuations, small random steps and some far `jumps`."""
        level, tries = self._level, []
        if jumps:
            tries.append(self.nearest(wanted, level.anywhere(jumps, self._generator)))
        field = tries[0] if field is None else field
        for reach in _STEPS:
            steps = torch.randint(-reach, reach + 1, (2, *field.shape), generator=self._generator)
            tries.append(field + (steps[0] * level.width + steps[1]).to(field.device))
        sides = ((0, 1), (1, 0), (0, -1), (-1, 0))
        loyal = [
            field,
            *(field.roll((y, x), (0, 1)) + STRIDE * (y * level.width + x) for y, x in sides),
        ]
        places = torch.stack(loyal + tries, 2).clamp_(0, level.last).flatten(0, 1)
        costs = torch.cat(
            [*map(self._costs, places.split(CHUNK), wanted.flatten(0, 1).split(CHUNK))]
        )
        typical = costs.amin(1).median()
        costs[:, len(loyal) :] *= LOYALTY
        costs += self._prices[level.cell(places)]
        best = places.gather(1, costs.min(1, keepdim=True).indices)[:, 0]
        uses = torch.bincount(level.cell(best), minlength=len(self._prices))
        excess = uses / (len(best) * level.fair_use).clamp_min(1) - _FREE_USES
        charge = excess.clamp_(0, _MOST_USES) * (1 + _ODD_PRICE * level.oddness)
        self._prices = _MEMORY * self._prices + PRICE * typical * charge
        return best.view(field.shape)

    def _costs(self, places: Tensor, wanted: Tensor) -> Tensor:
        found, count = F.embedding(places, self._level.vectors), wanted.shape[1]
        # Whole vectors are subtracted, which is quicker than a part of each.
        found -= F.pad(wanted, (0, found.shape[2] - count))[:, None]
        distances: Tensor = torch.linalg.vector_norm(found[..., :count], dim=2)
        return distances.square_()


def doubled(field: Tensor, coarse: Level, fine: Level, size: Size) -> Tensor:
    """The same patches in the next level, for a picture of that size."""
    y, x = (torch.arange(-(-side // STRIDE), device=field.device) for side in size)
    parents = field[(y // 2).clamp(max=field.shape[0] - 1)][
        :, (x // 2).clamp(max=field.shape[1] - 1)
    ]
    margin = (SIDE - STRIDE) // 2
    rows = parents // coarse.width * 2 + margin + y[:, None] % 2 * STRIDE
    columns = parents % coarse.width * 2 + margin + x % 2 * STRIDE
    return rows * fine.width + columns

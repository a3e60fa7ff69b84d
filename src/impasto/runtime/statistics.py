"""One set of statistics for all the tiles of a picture."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from impasto.networks.generated import EPSILON, rescale, scale_and_shift

# A large map's statistics come from evenly spaced rows, enough for about this much of it.
_MEASURED_POSITIONS, _MEASURED_ROWS = 40_000, 32


class Statistics:
    """A picture's moments at each norm."""

    def __init__(self) -> None:
        self.moments: dict[str, tuple[Tensor, Tensor]] = {}

    def measure(self, name: str, features: Tensor) -> None:
        # An odd step, so that the rows do not all share one phase of the network's strides.
        step = features[:, 0].numel() // _MEASURED_POSITIONS | 1
        rows = features[:, :, :: min(step, features.shape[2] // _MEASURED_ROWS | 1)].float()
        rows = rows.contiguous(memory_format=torch.channels_last)
        _, mean, inverse = torch.native_batch_norm(rows, None, None, None, None, True, 0, EPSILON)
        self.moments[name] = mean, inverse**-2 - EPSILON


@dataclass(frozen=True)
class SharedNorm:
    """A `Norm` by these statistics, which it first updates if it `measures`."""

    statistics: Statistics
    measures: bool

    def factors(
        self, name: str, sample: Callable[[], Tensor], gain: Tensor, bias: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Each channel's scale and shift. `sample` gives features to measure, if any are needed."""
        if self.measures:
            self.statistics.measure(name, sample())
        return scale_and_shift(*self.statistics.moments[name], gain, bias)

    def __call__(self, name: str, features: Tensor, gain: Tensor, bias: Tensor) -> Tensor:
        """In place: on a large map, fetching memory takes longer than the arithmetic."""
        scale, shift = self.factors(name, lambda: features, gain, bias)
        return rescale(features, scale, shift, in_place=True)

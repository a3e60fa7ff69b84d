"""What a method hands back from `prepare`, and the form of it that all networks share."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

import torch
from torch import Tensor

from impasto.methods.table import Common
from impasto.networks.shared_norm import Statistics
from impasto.networks.tiling import Network, run_network
from impasto.ops.resample import Size, size_of

Report = Callable[[str, float, float, Tensor | None], None]
"""(stage, done, total, the picture so far)"""


@dataclass
class Work:
    """One call of a painter. Frames of a shot share `statistics`, which holds them steady."""

    report: Report
    statistics: defaultdict[Size, Statistics] = field(
        default_factory=lambda: defaultdict(Statistics)
    )
    travel: tuple[float, float] = (0, 0)
    """How far the camera has moved down and across, in frames. The noise stays on the scene."""


class Renderer(Protocol):
    """Both calls may overwrite their input."""

    def compose(self, photo: Tensor, work: Work, /) -> Tensor:
        """Paint a photo at the size where the picture is composed."""

    def detail(self, underpainting: Tensor, work: Work, /) -> Tensor:
        """Lay fine strokes over an enlarged painting. Only the detail of the result is kept."""


@dataclass(frozen=True)
class NetworkRenderer:
    network: Network
    options: Common
    faster: Network | None = None
    """A rougher form of the network, good enough for detail."""

    def compose(self, photo: Tensor, work: Work) -> Tensor:
        return self._run(self.network, photo, work)

    def detail(self, underpainting: Tensor, work: Work) -> Tensor:
        return self._run(self.faster or self.network, underpainting, work)

    @torch.no_grad()
    def _run(self, network: Network, photo: Tensor, work: Work) -> Tensor:
        size = size_of(photo)

        def on_tile(done: int, total: int) -> None:
            work.report(f"Painting at {max(size)} px", done, total, None)

        seed, tile = self.options.seed, self.options.tile
        origin = round(work.travel[0] * size[0]), round(work.travel[1] * size[1])
        return run_network(network, photo, seed, tile, work.statistics[size], on_tile, origin)

"""What a method hands back from `prepare`, and the form of it that all networks share."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol

from torch import Tensor

from impasto.errors import DivergedError
from impasto.ops.resample import size_of
from impasto.ops.tiles import Region
from impasto.options.painting import StyleOptions
from impasto.runtime.tiling import Network, run_network

Report = Callable[[str, float, float, Tensor | None], None]
"""(stage, done, total, the picture so far)"""


class Renderer(Protocol):
    """Its stages may overwrite their input."""

    def compose(self, photo: Tensor, report: Report, /) -> Tensor:
        """Paint a photo at the size where the picture is composed."""

    def seeded(self, seed: int, /) -> Renderer:
        """One that paints another variation."""

    def detail(self, enlarged: Tensor, region: Region | None, report: Report, /) -> Tensor:
        """Lay fine strokes over an enlarged painting, or at least over a region of it. Only the
        detail of the result is kept."""


def composed(renderer: Renderer, photo: Tensor, seed: int, report: Report) -> Tensor:
    painted = renderer.seeded(seed).compose(photo.clone(), report)
    if not painted.sum().isfinite():
        raise DivergedError("the network gave values that are not numbers; check --model")
    return painted


@dataclass(frozen=True)
class NetworkRenderer(Renderer):
    network: Network
    options: StyleOptions
    faster: Network | None = None
    """A rougher form of the network, good enough for detail."""

    def compose(self, photo: Tensor, report: Report) -> Tensor:
        return self._run(self.network, photo, None, report)

    def detail(self, enlarged: Tensor, region: Region | None, report: Report) -> Tensor:
        return self._run(self.faster or self.network, enlarged, region, report)

    def seeded(self, seed: int) -> NetworkRenderer:
        return replace(self, options={**self.options, "seed": seed})

    def _run(
        self, network: Network, photo: Tensor, region: Region | None, report: Report
    ) -> Tensor:
        def on_tile(done: int, total: int) -> None:
            report(f"Painting at {max(size_of(photo))} px", done, total, None)

        seed, tile = self.options["seed"], self.options["tile"]
        return run_network(network, photo, seed, tile, on_tile, region)

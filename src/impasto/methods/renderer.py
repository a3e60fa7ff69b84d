"""What a method hands back from `prepare`, and the form of it that all networks share."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Protocol

from torch import Tensor

from impasto.ops.resample import size_of
from impasto.ops.tiles import Region
from impasto.options.painting import StyleOptions
from impasto.runtime.statistics import Statistics
from impasto.runtime.tiling import Network, run_network
from impasto.size import Size

Report = Callable[[str, float, float, Tensor | None], None]
"""(stage, done, total, the picture so far)"""


@dataclass
class Camera:
    """How far it has moved down and across within a shot, in frames."""

    travel: tuple[float, float] = (0, 0)


class Renderer(Protocol):
    """Its stages may overwrite their input."""

    def compose(self, photo: Tensor, report: Report, /) -> Tensor:
        """Paint a photo at the size where the picture is composed."""

    def seeded(self, seed: int, /) -> "Renderer":
        """One that paints another variation."""

    def detail(self, enlarged: Tensor, region: Region | None, report: Report, /) -> Tensor:
        """Lay fine strokes over an enlarged painting, or at least over a region of it. Only the
        detail of the result is kept."""

    def for_shot(self, camera: Camera, /) -> "Renderer":
        """One that holds the frames of a video's shot steady."""
        return self


@dataclass(frozen=True)
class NetworkRenderer(Renderer):
    network: Network
    options: StyleOptions
    faster: Network | None = None
    """A rougher form of the network, good enough for detail."""
    camera: Camera | None = None
    held: dict[Size, Statistics] = field(default_factory=dict)

    def compose(self, photo: Tensor, report: Report) -> Tensor:
        return self._run(self.network, photo, None, report)

    def detail(self, enlarged: Tensor, region: Region | None, report: Report) -> Tensor:
        return self._run(self.faster or self.network, enlarged, region, report)

    def seeded(self, seed: int) -> "NetworkRenderer":
        return replace(self, options={**self.options, "seed": seed})

    def for_shot(self, camera: Camera) -> "NetworkRenderer":
        return replace(self, camera=camera, held={})

    def _run(
        self, network: Network, photo: Tensor, region: Region | None, report: Report
    ) -> Tensor:
        size, statistics, origin = size_of(photo), Statistics(), (0, 0)
        if self.camera:
            statistics, (down, across) = self.held.setdefault(size, statistics), self.camera.travel
            origin = round(down * size[0]), round(across * size[1])

        def on_tile(done: int, total: int) -> None:
            report(f"Painting at {max(size)} px", done, total, None)

        seed, tile = self.options["seed"], self.options["tile"]
        return run_network(network, photo, seed, tile, statistics, on_tile, origin, region)

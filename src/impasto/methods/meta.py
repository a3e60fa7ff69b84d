"""A meta network turns each painting into a small painting network (Liu and others, 2020).

`meta`, `liu` and `shen` differ only in their shipped weights, which name their own layout.
"""

from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from impasto.errors import OptionError
from impasto.methods.renderer import NetworkRenderer, Renderer, Report
from impasto.networks.style_model import COMPACT, STYLE_AREA, StyleModel, at_style_size
from impasto.networks.summary import Summary
from impasto.ops.resample import halve, resize, size_of
from impasto.ops.tiles import Region
from impasto.options.painting import StyleOptions
from impasto.runtime.context import Runtime
from impasto.runtime.integers import Int8Model
from impasto.styles import StyleBlend
from impasto.weights.networks import read_meta, shipped


@torch.no_grad()
def generate(
    painting: Tensor, weights: Path, runtime: Runtime, area: float = STYLE_AREA
) -> StyleModel:
    network = read_meta(weights, runtime.device)
    summary = Summary.of(runtime.vgg16(), at_style_size(painting, area))
    return StyleModel(network.architecture, network(summary), summary.palette, runtime.dtype)


def prepare(
    styles: StyleBlend, options: StyleOptions, runtime: Runtime, area: float = STYLE_AREA
) -> NetworkRenderer:
    if options["model"] and not styles.paintings:
        raise OptionError("--model does not apply to a style file, which is already a network")
    weights = Path(options["model"] or shipped(options["method"]))
    models = [
        generate(s, weights, runtime, area) if isinstance(s, Tensor) else s for s in styles.styles
    ]
    ready = [m.to(runtime.device, runtime.dtype) for m in models if isinstance(m, StyleModel)]
    if not all(model.fits(ready[0]) for model in ready):
        raise OptionError("these styles cannot be blended: their networks differ in layout")
    model = StyleModel.blend(ready, styles.shares)
    in_bytes = runtime.integers and model.architecture == COMPACT
    return NetworkRenderer(model, options, Int8Model(model) if in_bytes else None)


@dataclass(frozen=True)
class Underpainter(Renderer):
    """The same at half the size, which is all of it that the redraw looks at."""

    network: NetworkRenderer

    @staticmethod
    def of(styles: StyleBlend, options: StyleOptions, runtime: Runtime) -> "Underpainter":
        return Underpainter(prepare(styles, options, runtime, STYLE_AREA / 4))

    def compose(self, photo: Tensor, report: Report) -> Tensor:
        return resize(self.network.compose(halve(photo), report), size_of(photo))

    def detail(self, enlarged: Tensor, region: Region | None, report: Report) -> Tensor:
        return self.network.detail(enlarged, region, report)

    def seeded(self, seed: int) -> "Underpainter":
        return Underpainter(self.network.seeded(seed))

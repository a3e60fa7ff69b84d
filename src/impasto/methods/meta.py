"""A meta network turns each painting into a small painting network (Liu and others, 2020).

`meta`, `liu` and `shen` differ only in their shipped weights, which name their own layout.
"""

from pathlib import Path

import torch
from torch import Tensor

from impasto.blend import StyleBlend
from impasto.errors import OptionError
from impasto.methods.renderer import NetworkRenderer
from impasto.networks.style_model import COMPACT, STYLE_AREA, StyleModel, at_style_size
from impasto.networks.summary import Summary
from impasto.options.painting import StyleOptions
from impasto.runtime.context import Runtime
from impasto.runtime.integers import Int8Model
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


def prepare_underpainter(
    styles: StyleBlend, options: StyleOptions, runtime: Runtime
) -> NetworkRenderer:
    """From a smaller copy of the painting, which is quicker and gives finer lines to redraw."""
    return prepare(styles, options, runtime, 0.36 * STYLE_AREA)

"""Partial transfer (Novak and Nikulin, 2016): low layers keep the photo, high ones the style."""

from collections.abc import Sequence

from torch import Tensor

from impasto.methods.gatys import Recipe, evenly, follow
from impasto.methods.optimised import Plan
from impasto.methods.renderer import Renderer
from impasto.methods.table import Layered
from impasto.optimiser.terms import content_relative
from impasto.progress import OnProgress

RECIPE = Recipe(
    Plan(steps=(30, 20), rate=0.017, smoothing=2.0, palette_weight=0.0, recolour=False),
    content_relative,
    (("rgb", 8.0), ("relu1_2", 1.0)),
    5.0,
    evenly("relu3_1", "relu3_3", "relu4_3"),
)


def prepare(
    styles: Sequence[Tensor], shares: Sequence[float], options: Layered, on_progress: OnProgress
) -> Renderer:
    return follow(RECIPE, styles, shares, options, on_progress)

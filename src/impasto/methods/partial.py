"""Partial transfer (Novak and Nikulin, 2016): low layers keep the photo, high ones the style."""

from impasto.blend import StyleBlend
from impasto.losses.terms import content_relative
from impasto.methods.gatys import Preset, optimise_for
from impasto.methods.optimising import Plan
from impasto.methods.renderer import Renderer
from impasto.optimiser.loop import AdamSettings
from impasto.options.painting import StyleOptions
from impasto.runtime.context import Runtime

PRESET = Preset(
    Plan(
        steps=(12, 10),
        rate=0.018,
        smoothing=2.0,
        palette_weight=0.0,
        recolour=False,
        adam=AdamSettings(betas=(0.55, 0.6), broad=3.0),
    ),
    content_relative,
    {"rgb": 5.0, "relu1_2": 1.0},
    3.6,
    {"relu3_1": 1.0, "relu3_3": 1.0, "relu4_3": 1.0},
    finishing_content=1.5,
)


def prepare(styles: StyleBlend, options: StyleOptions, runtime: Runtime) -> Renderer:
    return optimise_for(PRESET, styles, options, runtime)

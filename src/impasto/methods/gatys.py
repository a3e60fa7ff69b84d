"""Gatys, Ecker and Bethge (2016): minimise α · content + β · style over the pixels."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from torch import Tensor

from impasto.blend import StyleBlend
from impasto.losses.terms import Term, content_cosine, content_squared, style_terms
from impasto.methods.optimising import OptimisingRenderer, Plan, TermMaker, backbone_for
from impasto.methods.renderer import Renderer
from impasto.networks.vgg import STYLE_SHARES, Vgg
from impasto.optimiser.loop import AdamSettings
from impasto.options.declare import weighted_layers
from impasto.options.painting import StyleOptions
from impasto.runtime.blocks import features_of
from impasto.runtime.context import Runtime


@dataclass(frozen=True)
class Preset:
    plan: Plan
    content: Callable[[str, float, Tensor], Term]
    content_layers: Mapping[str, float]
    content_weight: float
    style_layers: Mapping[str, float]
    classic: bool = False
    """The papers' squared errors, on VGG as they ran it."""
    finishing_content: float = 1.0
    """Scales the content weight at the last of several scales."""


DEFAULT = Preset(
    Plan(
        steps=(12, 14, 9),
        rate=0.022,
        smoothing=0.7,
        palette_weight=1.6,
        # So few steps need a short memory: the gradient changes a lot from one to the next.
        adam=AdamSettings(betas=(0.65, 0.7), broad=2.0),
    ),
    content_cosine,
    {"relu3_3": 1.0},
    0.46,
    STYLE_SHARES,
    finishing_content=0.6,
)
PAPER = Preset(
    Plan(steps=(500,), rate=0.06, smoothing=0.0, palette_weight=0.0, init="noise"),
    content_squared,
    {"relu4_2": 1.0},
    1e-4,
    {f"relu{block}_1": 1.0 for block in range(1, 6)},
    classic=True,
)
# Sorting or matching the large early maps would take most of the time and add little.
_OWN_LAYERS = {
    "histogram": "relu2_2,relu3_3,relu4_3",
    "mrf": "relu3_1,relu4_1",
    "nearest": "relu1_2,relu2_2,relu3_1,relu3_2",
}


def prepare(styles: StyleBlend, options: StyleOptions, runtime: Runtime) -> Renderer:
    return optimise_for(
        PAPER if options["preset"] == "paper" else DEFAULT, styles, options, runtime
    )


def optimise_for(
    preset: Preset, styles: StyleBlend, options: StyleOptions, runtime: Runtime
) -> OptimisingRenderer:
    vgg = backbone_for(options, runtime)
    vgg = vgg.classic() if preset.classic else vgg
    return OptimisingRenderer(vgg, styles, options, preset.plan, terms_of(preset, vgg, options))


def terms_of(preset: Preset, vgg: Vgg, options: StyleOptions) -> TermMaker:
    content_layers = weighted_layers(options["content_layers"] or preset.content_layers)
    style_layers = [
        (
            kind,
            weighted_layers(options["style_layers"] or _OWN_LAYERS.get(kind, preset.style_layers)),
        )
        for kind in options["style_loss"]
    ]
    vgg.check([*content_layers, *style_layers[0][1]])
    ratio = (
        preset.content_weight if options["content_weight"] is None else options["content_weight"]
    )
    ratio /= sum(content_layers.values())

    def make_terms(photo: Tensor, scaled: StyleBlend, finishing: bool) -> list[Term]:
        alpha = ratio * (preset.finishing_content if finishing else 1)
        maps = features_of(vgg, photo, content_layers)
        terms = [preset.content(n, alpha * share, maps[n]) for n, share in content_layers.items()]
        for kind, layers in style_layers:
            terms += style_terms(vgg, kind, layers, scaled, 1 / len(style_layers), preset.classic)
        return terms

    return make_terms

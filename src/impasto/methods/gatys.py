"""Gatys, Ecker and Bethge (2016): minimise α · content + β · style over the pixels."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial

from torch import Tensor

from impasto.losses.terms import Term, content_cosine, content_squared, style_terms
from impasto.methods.optimising import OptimisingRenderer, Plan, TermMaker, backbone_for
from impasto.methods.redraw import LAYERS, Pass
from impasto.methods.renderer import Renderer
from impasto.networks.vgg import STYLE_SHARES, Vgg
from impasto.optimiser.loop import AdamSettings, Schedule
from impasto.options.declare import weighted_layers
from impasto.options.painting import StyleOptions
from impasto.runtime.blocks import features_of
from impasto.runtime.context import Runtime
from impasto.styles import StyleBlend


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
    "nearest": ",".join(LAYERS),
}


# After the default's sketch, beside the redraw's own terms.
FINISH = Preset(
    Plan(steps=(6,), rate=0.016, smoothing=0.0, palette_weight=0.0),
    content_cosine,
    {LAYERS[-1]: 1.0},
    0.46,
    dict.fromkeys(("relu1_2", "relu2_2", LAYERS[-1]), 1.0),
)
_FINISH_SHARE, _FINISH_FALL = 0.15, 0.12


def finishing_passes(styles: StyleBlend, vgg: Vgg, options: StyleOptions) -> list[Pass]:
    """The steps that go on from the default's sketch. There are none where the optimiser's own
    picture takes the network's place instead. `styles` are at the sketch's scale."""
    classic = options["preset"] == "paper" or options["init"] or vgg.name != "vgg16"
    if options["method"] != "gatys" or classic:
        return []
    plan, make_terms = FINISH.plan.with_options(options), _terms_of(FINISH, vgg, options)
    rule = "local" if options["optimizer"] == "adam" else options["optimizer"]

    def more(zoom: float, photo: Tensor) -> list[Term]:
        area = styles.paintings[0][0, 0].numel() * (zoom * options["style_scale"]) ** 2
        terms = make_terms(photo, styles.at_area(max(area, 32**2)), False)
        return [replace(term, weight=_FINISH_SHARE * term.weight) for term in terms]

    zooms = [0.5**n for n in reversed(range(len(plan.steps)))]
    return [
        Pass(
            zoom,
            Schedule(steps, plan.rate, rule, fall=_FINISH_FALL),
            partial(more, zoom),
            plan.smoothing,
        )
        for zoom, steps in zip(zooms, plan.steps, strict=True)
    ]


def prepare(styles: StyleBlend, options: StyleOptions, runtime: Runtime) -> Renderer:
    return optimise_for(
        PAPER if options["preset"] == "paper" else DEFAULT, styles, options, runtime
    )


def optimise_for(
    preset: Preset, styles: StyleBlend, options: StyleOptions, runtime: Runtime
) -> OptimisingRenderer:
    vgg = backbone_for(options, runtime)
    vgg = vgg.classic() if preset.classic else vgg
    return OptimisingRenderer(vgg, styles, options, preset.plan, _terms_of(preset, vgg, options))


def _terms_of(preset: Preset, vgg: Vgg, options: StyleOptions) -> TermMaker:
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

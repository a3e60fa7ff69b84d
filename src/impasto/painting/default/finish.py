"""What `-m gatys` adds to the default's sketch."""

from dataclasses import replace
from functools import partial

from torch import Tensor

from impasto.blend import StyleBlend
from impasto.losses.terms import Term, content_cosine
from impasto.methods.gatys import Preset, terms_of
from impasto.methods.optimising import Plan
from impasto.networks.vgg import Vgg
from impasto.optimiser.loop import Schedule
from impasto.options.painting import StyleOptions
from impasto.painting.default.redraw import LAYERS, Pass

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
    plan, make_terms = FINISH.plan.with_options(options), terms_of(FINISH, vgg, options)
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

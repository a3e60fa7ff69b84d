"""Optimising pixels for content and style (Gatys, Ecker and Bethge, 2016)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from torch import Tensor

from impasto.methods.optimised import OptimisingRenderer, Plan, backbone_for, style_terms
from impasto.methods.renderer import Renderer
from impasto.methods.table import Gatys, Layered, Layers
from impasto.networks.vgg import STYLE_LAYERS, STYLE_SHARES
from impasto.optimiser.loop import AdamSettings
from impasto.optimiser.objective import features_of
from impasto.optimiser.terms import Term, content_cosine, content_squared
from impasto.progress import OnProgress


def evenly(*names: str) -> Layers:
    return tuple((name, 1.0) for name in names)


@dataclass(frozen=True)
class Recipe:
    plan: Plan
    content: Callable[[str, float, Tensor], Term]
    content_layers: Layers
    content_weight: float
    style_layers: Layers
    squared: bool = False
    finishing_content: float = 1.0
    """Scales the content weight at the last scale, where the coarser one holds the shapes."""


DEFAULT = Recipe(
    Plan(
        steps=(12, 14, 9),
        rate=0.022,
        smoothing=0.7,
        palette_weight=1.6,
        # So few steps need a short memory: the gradient changes a lot from one to the next.
        adam=AdamSettings(betas=(0.65, 0.7), broad=2.0),
    ),
    content_cosine,
    evenly("relu3_3"),
    0.46,
    tuple(zip(STYLE_LAYERS, STYLE_SHARES, strict=True)),
    finishing_content=0.6,
)
PAPER = Recipe(
    Plan(steps=(500,), rate=0.02, smoothing=0.0, palette_weight=0.0, init="noise"),
    content_squared,
    evenly("relu4_2"),
    1e-4,
    evenly(*(f"relu{block}_1" for block in range(1, 6))),
    squared=True,
)
# Sorting or matching the large early maps would take most of the time and add little.
_OWN_LAYERS = {
    "histogram": evenly("relu2_2", "relu3_3", "relu4_3"),
    "mrf": evenly("relu3_1", "relu4_1"),
}


def follow(
    recipe: Recipe,
    styles: Sequence[Tensor],
    shares: Sequence[float],
    options: Layered,
    on_progress: OnProgress,
) -> Renderer:
    vgg = backbone_for(options, on_progress)
    content_layers = options.content_layers or recipe.content_layers
    vgg.check([name for name, _ in content_layers + (options.style_layers or ())])
    ratio = recipe.content_weight if options.content_weight is None else options.content_weight
    ratio /= sum(share for _, share in content_layers)

    def make_terms(photo: Tensor, paintings: Sequence[Tensor], finishing: bool) -> list[Term]:
        pull = ratio * (recipe.finishing_content if finishing else 1)
        maps = features_of(vgg, photo, [name for name, _ in content_layers])
        terms = [recipe.content(name, pull * share, maps[name]) for name, share in content_layers]
        for kind in options.style_loss:
            layers = options.style_layers or _OWN_LAYERS.get(kind, recipe.style_layers)
            weight = 1 / len(options.style_loss)
            terms += style_terms(vgg, kind, layers, paintings, shares, weight, recipe.squared)
        return terms

    plan = recipe.plan.with_options(options, options.scales)
    return OptimisingRenderer(vgg, styles, shares, options, plan, make_terms)


def prepare(
    styles: Sequence[Tensor], shares: Sequence[float], options: Gatys, on_progress: OnProgress
) -> Renderer:
    return follow(
        PAPER if options.preset == "paper" else DEFAULT, styles, shares, options, on_progress
    )

"""The coarse-to-fine run that every optimising method shares. A method supplies its terms."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor

from impasto.blend import StyleBlend
from impasto.losses.distances import palette_distance, quantile_distance, roughness
from impasto.losses.terms import Term, style_terms
from impasto.media.pictures.read import read_picture
from impasto.media.pictures.tensors import to_tensor
from impasto.methods.renderer import Renderer, Report
from impasto.networks.vgg import Vgg
from impasto.ops.colour import Palette, colour_quantiles, match_colours, weighted_sum
from impasto.ops.resample import averaged, halve, resize, size_of
from impasto.ops.tiles import Region
from impasto.optimiser.loop import AdamSettings, Schedule, optimise
from impasto.optimiser.objective import Objective
from impasto.options.painting import StyleOptions
from impasto.runtime.context import Runtime
from impasto.size import Size, with_area

PAINTING_AREA = 0.56
"""The painting's area as a share of the picture's, before --style-scale."""
_LARGEST_PAINTING = 1024**2
_SMALLEST_SCALE = 48
# Few enough pixels that `colour_quantiles` takes them all, so the gradient is smooth.
_PALETTE_AREA, _QUANTILES = 64**2, 64
_DETAIL_LAYERS = {"relu1_2": 1.0, "relu2_2": 1.0, "relu3_1": 1.0}
_DETAIL_STEPS, _DETAIL_RATE = 4, 0.03
_DETAIL_PAINTING = 600**2


@dataclass(frozen=True)
class Plan:
    """A method's defaults; `with_options` lays the user's choices over them."""

    steps: tuple[int, ...]
    """For each scale, coarsest first."""
    rate: float
    smoothing: float
    palette_weight: float
    init: str = "photo"
    recolour: bool = True
    """Whether the picture takes on the painting's colours from the start."""
    adam: AdamSettings = field(default_factory=AdamSettings)

    def with_options(self, options: StyleOptions) -> Plan:
        count = options["scales"] or len(self.steps)
        steps = ((self.steps[0],) * count + self.steps)[-count:]
        if total := options["steps"]:
            # Rounded down from the coarse end, so the finest scale always gets a step.
            marks = [total * sum(steps[:n]) // sum(steps) for n in range(count + 1)]
            steps = tuple(b - a for a, b in pairwise(marks))
        chosen = {
            "rate": options["rate"],
            "smoothing": options["smoothing"],
            "init": options["init"],
        }
        given: dict[str, Any] = {name: value for name, value in chosen.items() if value is not None}
        return replace(self, steps=steps, **given)


def backbone_for(options: StyleOptions, runtime: Runtime) -> Vgg:
    # L-BFGS reads curvature from differences of gradients, which 8-bit rounding would drown.
    return runtime.vgg(floats=options["optimizer"] == "lbfgs")


TermMaker = Callable[[Tensor, StyleBlend, bool], list[Term]]
"""From the photo and the paintings, all scaled for one level; and whether that level is the
last of several, where only strokes are left to add."""


class OptimisingRenderer(Renderer):
    def __init__(
        self, vgg: Vgg, styles: StyleBlend, options: StyleOptions, plan: Plan, make_terms: TermMaker
    ) -> None:
        self._vgg, self._styles, self._options, self._make_terms = vgg, styles, options, make_terms
        self._plan = plan = plan.with_options(options)
        self._palette, tiny = styles.at_area().palette, styles.at_area(_PALETTE_AREA).paintings
        self._quantiles = weighted_sum(
            [colour_quantiles(p, _QUANTILES) for p in tiny], styles.shares
        )
        self._init = None if plan.init in ("photo", "noise") else read_picture(plan.init).on_white()

    def compose(self, photo: Tensor, report: Report) -> Tensor:
        """Coarse to fine."""
        plan, size = self._plan, size_of(photo)
        photos = [photo]
        while len(photos) < len(plan.steps) and max(size_of(photos[0])) >= 2 * _SMALLEST_SCALE:
            photos.insert(0, halve(photos[0]))
        # A small picture has fewer scales; its coarsest takes the steps of those it lacks.
        lacking = len(plan.steps) - len(photos)
        counts = [sum(plan.steps[: lacking + 1]), *plan.steps[lacking + 1 :]]
        total = sum(steps * level.numel() for level, steps in zip(photos, counts, strict=True))
        picture = self._start(photo, size_of(photos[0]))
        colours = self._step_colours(photo)
        done, coarser = 0, None
        for level, steps in zip(photos, counts, strict=True):
            finishing = level is photo and coarser is not None
            terms = self._make_terms(level, self._scaled_styles(size_of(level)), finishing)
            half_scale = coarser if finishing else None
            objective = Objective(
                self._vgg, terms, self._pixel_loss, self._options["tile"], half_scale
            )
            rate = plan.rate * (max(size) / max(size_of(level))) ** 0.5

            def on_step(step: float, current: Tensor, before: int = done) -> None:
                report("Optimising", before + step * current.numel(), total, current)

            schedule = Schedule(steps, rate, self._options["optimizer"], colours, plan.adam)
            start = resize(picture, size_of(level)).clamp(0, 1)
            picture = optimise(start, objective, schedule, on_step)
            done, coarser = done + steps * level.numel(), objective
        return picture

    def seeded(self, seed: int) -> OptimisingRenderer:
        other = copy(self)
        other._options = {**self._options, "seed": seed}
        return other

    def detail(self, enlarged: Tensor, region: Region | None, report: Report) -> Tensor:
        """A few steps on the early layers, whose textures are what an enlargement lacks."""
        size = size_of(enlarged)
        styles = self._scaled_styles(size, _DETAIL_PAINTING)
        if not self._plan.recolour:
            palette = Palette.sampled(enlarged)
            matched = [
                match_colours(painting, palette).clamp(0, 1) for painting in styles.paintings
            ]
            styles = replace(styles, styles=matched)
        terms = style_terms(self._vgg, "gram", _DETAIL_LAYERS, styles)
        objective = Objective(
            self._vgg, terms, lambda pixels: roughness(pixels)[0], self._options["tile"]
        )
        schedule = Schedule(_DETAIL_STEPS, _DETAIL_RATE, "adam", self._step_colours(enlarged))

        def on_step(step: float, current: Tensor) -> None:
            report(f"Adding detail at {max(size)} px", step, _DETAIL_STEPS, current)

        return optimise(enlarged.clamp_(0, 1), objective, schedule, on_step)

    def _start(self, photo: Tensor, size: Size) -> Tensor:
        if self._init:
            return to_tensor(self._init.resize(size_of(photo)[::-1])).to(photo.device)
        if self._plan.init == "noise":
            generator = torch.Generator().manual_seed(self._options["seed"])
            white = torch.randn(1, 3, *size, generator=generator).to(photo.device)
            return (self._palette if self._plan.recolour else Palette.of(photo)).colour(white / 8)
        return match_colours(photo, self._palette) if self._plan.recolour else photo

    def _scaled_styles(self, size: Size, largest: int = _LARGEST_PAINTING) -> StyleBlend:
        area = min(PAINTING_AREA * size[0] * size[1], largest) * self._options["style_scale"] ** 2
        return self._styles.at_area(min(max(area, 32**2), _LARGEST_PAINTING))

    def _step_colours(self, photo: Tensor) -> Tensor:
        """Long steps along the colours that the palette spans, short ones across them."""
        palette = self._palette if self._plan.recolour else Palette.sampled(photo)
        shape = Palette(palette.mean, palette.root()).root()
        return shape / (shape.square().sum() / 3).sqrt().clamp_min(0.1)

    def _pixel_loss(self, pixels: Tensor) -> Tensor:
        loss = self._plan.smoothing * roughness(pixels)[0]
        if self._plan.palette_weight:
            tiny = averaged(pixels, with_area(size_of(pixels), _PALETTE_AREA))
            moments = palette_distance(Palette.of(pixels), self._palette)
            shape = quantile_distance(tiny, self._quantiles)
            loss = loss + self._plan.palette_weight * (moments + shape)[0]
        return loss

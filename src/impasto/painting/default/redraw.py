"""Redrawing a picture in the painter's shapes: a few steps on the nearest-neighbour loss."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import torch
import torch.nn.functional as F
from torch import Tensor

from impasto.losses.distances import roughness
from impasto.losses.nearest import KEYS, Bank, Steering, pooled, spacing
from impasto.losses.terms import Term, content_by_place, nearest_in
from impasto.networks.vgg import Vgg
from impasto.ops.colour import Palette, luminance
from impasto.ops.filters import contrast_of, gaussian
from impasto.ops.nearest import drawn
from impasto.ops.resample import halve, resize, size_of
from impasto.ops.statistics import as_rows
from impasto.optimiser.loop import Schedule, optimise
from impasto.optimiser.objective import Objective
from impasto.options.painting import StyleOptions
from impasto.painting.default.plan import Plan
from impasto.painting.default.scene import Scene
from impasto.painting.seeing.study import Study
from impasto.runtime.blocks import features_of
from impasto.runtime.context import Runtime
from impasto.size import Size, cells_of, scaled

# Deeper layers cost a third more and do not show, since there is a pass at half the size.
LAYERS = ("relu1_2", "relu2_2", "relu3_1", "relu3_2")
# Beside the cosine of two features: the plan's weight, a turned stroke's cost, and the seed's say.
_MEANING, _TURNED, _LUCK = 0.5, 0.03, 0.02
# The photo's weight, and how much more it has where its lines are held.
_CONTENT, _HELD_CONTENT = 0.1, 0.4
_STEPS_PER_MATCH = 4
# Zeros would draw a frame.
_PADDING = "replicate"
# The contrast that earns a full step, and how much shorter steps are where lines are held.
_USUAL_CONTRAST, _HELD_STEPS = 0.033, 0.55
_ROUGH_CONTRAST, _BUSY = 0.025, 0.2
# The photo's contrast that halves a coarse pass's steps, which would make its outlines wobble.
_OUTLINE = 0.035


@dataclass(frozen=True)
class Pass:
    zoom: float
    """Its size, as a share of the composed picture's."""
    schedule: Schedule
    more: Callable[[Tensor], list[Term]] = lambda photo: []
    """Further terms, for the photo at that size."""
    smoothing: float = 0.0


def passes_for(abstraction: float) -> list[Pass]:
    """Steps at a smaller size draw larger shapes. An abstraction of 0 has none."""
    bold = 2 * abstraction
    steps = {0.125: round(6 * (bold - 1)), 0.25: round(4 * bold**1.3), 0.5: math.ceil(3 * bold)}
    rate, fall = 0.02 * min(bold, bold**0.5), 0.18 * bold
    return [
        Pass(zoom, Schedule(count, rate, "local", fall=fall))
        for zoom, count in steps.items()
        if count > 0
    ]


@dataclass(frozen=True)
class _Samples:
    """Some of a painting's features at one layer and size."""

    bank: Bank
    places: Tensor
    """For each: 1 if it was turned, and where it lies, down and across from −1 to 1."""

    def steering(self, plan: Plan, cells: Size, generator: torch.Generator) -> Steering:
        where = self.places[None, None, :, [2, 1]]
        offers = as_rows(F.grid_sample(plan.offers, where, "bilinear", "border", False))
        luck = torch.randn(len(offers), 1, generator=generator).to(offers)
        wants = F.pad(_MEANING * resize(plan.wants, cells), (0, 0, 0, 0, 0, 1), value=1)
        return Steering(wants, torch.cat([offers, _LUCK * luck - _TURNED * self.places[:, :1]], 1))


@dataclass(frozen=True)
class Redraw:
    studies: Sequence[Study]
    shares: Sequence[float]
    runtime: Runtime
    _samples: dict[float, list[dict[str, _Samples]]] = field(default_factory=dict)

    def __call__(
        self,
        picture: Tensor,
        scene: Scene,
        passes: Sequence[Pass],
        options: StyleOptions,
        on_step: Callable[[float, float, Tensor], None],
    ) -> Tensor:
        """At the last pass's size. Each pass goes on from what the last one changed."""
        start, generator = picture, torch.Generator().manual_seed(options["seed"])
        held, colours = scene.held_shapes(options["likeness"]), scene.colours(options["likeness"])
        busy = contrast_of(halve(luminance(scene.tinted)))
        paint, loose = resize(scene.contrast, size_of(busy)), 1 - resize(held, size_of(busy))
        # The loss is blind to contrast, and would mottle what the painter left plain.
        freedom = ((paint + _BUSY * busy) / _USUAL_CONTRAST).clamp_(0.1, 1.2)
        freedom *= 1 - _HELD_STEPS * (1 - loose)
        # Under rough paint, a smooth part is meant to be stirred up.
        rough = (paint / _ROUGH_CONTRAST).clamp_(1, 3) ** loose
        costs = [one.schedule.steps * one.zoom**2 for one in passes]
        change = torch.zeros_like(picture[..., :1, :1])
        for number, one in enumerate(passes):
            under = resize(start, size := scaled(size_of(start), one.zoom))
            photo = resize(colours, size)
            terms, steerings = self._terms(scene, one.zoom, photo, held, generator)
            smooth = partial(_smoothness, one.smoothing)
            objective = Objective(
                self.vgg, terms + one.more(photo), smooth, options["tile"], padding=_PADDING
            )
            schedule = replace(
                one.schedule,
                colours=self._colours,
                freedom=resize(
                    freedom / (1 + busy / _OUTLINE) if one.zoom < 0.5 else freedom, size
                ),
                fall=one.schedule.fall * resize(rough, size),
            )
            tell = partial(
                _stepped, steerings, on_step, sum(costs[:number]), one.zoom**2, sum(costs)
            )
            picture = optimise(
                (under + resize(change, size)).clamp_(0, 1), objective, schedule, tell
            )
            change = picture - under
        return picture

    @property
    def vgg(self) -> Vgg:
        """Pooling by averages gives smooth gradients, which so few steps need."""
        return self.runtime.vgg().classic(in_levels=False)

    def _terms(
        self, scene: Scene, zoom: float, photo: Tensor, held: Tensor, generator: torch.Generator
    ) -> tuple[list[Term], list[Steering]]:
        if zoom not in self._samples:
            self._samples[zoom] = [self._sampled(study, zoom) for study in self.studies]
        target = features_of(self.vgg, photo, [LAYERS[-1]], _PADDING)[LAYERS[-1]]
        weights = _CONTENT + _HELD_CONTENT * resize(held, size_of(target))
        terms, steerings = [content_by_place(LAYERS[-1], weights, target)], []
        for samples, plan, share in zip(self._samples[zoom], scene.plans, self.shares, strict=True):
            for layer, found in samples.items():
                steerings.append(
                    found.steering(plan, cells_of(size_of(photo), spacing(layer)), generator)
                )
                terms.append(nearest_in(found.bank, layer, share / len(LAYERS), steerings[-1]))
        return terms, steerings

    @cached_property
    def _colours(self) -> Tensor:
        """Steps follow the colours of the painting's own strokes. Plain RGB leaves confetti."""
        halves = [halve(study.picture) for study in self.studies]
        root = Palette.blend([Palette.of(x - gaussian(x, 4)) for x in halves], self.shares).root(
            1e-8
        )
        return 1.5 * root / root.square().sum().sqrt()

    def _sampled(self, study: Study, zoom: float) -> dict[str, _Samples]:
        painting = resize(study.picture, scaled(size_of(study.picture), zoom))
        # A turned copy offers strokes in more directions. The first passes settle those.
        turns = range(2 if zoom < 0.5 else 1)
        maps = [features_of(self.vgg, painting.rot90(n, (2, 3)), LAYERS, _PADDING) for n in turns]
        samples = {}
        for layer in LAYERS:
            upright = [pooled(maps[n][layer], layer).rot90(-n, (2, 3)) for n in turns]
            size = size_of(upright[0])
            axes = [torch.arange(len(turns)), *((2 * torch.arange(n) + 1) / n - 1 for n in size)]
            places = torch.cartesian_prod(*(axis.to(painting) for axis in axes))
            # Raised to a power, since a feature also sees what lies around it.
            usable = (study.usable_at(size) ** 4 + 1e-9).flatten().repeat(len(turns))
            some = drawn(usable, KEYS).unique()
            samples[layer] = _Samples(
                Bank.of(torch.cat([*map(as_rows, upright)])[some]), places[some]
            )
        return samples


def _smoothness(weight: float, pixels: Tensor) -> Tensor:
    return weight * roughness(pixels)[0]


def _stepped(
    steerings: Sequence[Steering],
    on_step: Callable[[float, float, Tensor], None],
    before: float,
    cost: float,
    total: float,
    step: float,
    picture: Tensor,
) -> None:
    if step % _STEPS_PER_MATCH == 0:
        for steering in steerings:
            steering.matches.clear()
    on_step(before + step * cost, total, picture)

"""Redrawing a picture in the painter's marks: steps through the thin network, each of which pulls
a place's features towards their nearest in the painting (after Kolkin and others, 2022)."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import torch
import torch.nn.functional as F
from torch import Tensor

from impasto.losses.distances import TINY, total_variation
from impasto.losses.nearest import Bank, cosines
from impasto.losses.terms import Term
from impasto.networks.thin import STRIDES
from impasto.ops.colour import Palette, weighted_sum
from impasto.ops.filters import gaussian
from impasto.ops.resample import averaged, halve, resize, size_of
from impasto.ops.statistics import as_map, as_rows, gram
from impasto.ops.tiles import Region
from impasto.optimiser.loop import OnStep, optimise
from impasto.optimiser.objective import Objective
from impasto.options.painting import StyleOptions
from impasto.painting.default.aim import Aim
from impasto.painting.default.passes import Pass
from impasto.painting.default.samples import Samples, samples_of, wants
from impasto.painting.seeing.study import Study
from impasto.runtime.blocks import BLOCK, features_of
from impasto.runtime.context import Runtime

# Beside the nearest features' weight of 1: the photo's, where it is busy or held; and contrast's.
_CONTENT_WEIGHT = 0.48
_GRAM_WEIGHT = 0.55
_STEPS_PER_MATCH = 6
# With none, a picture takes only the drabbest paint. With all, a plain wall takes scraps of things.
_SPREAD = 0.35
# The allowed contrast that earns a full step. Full steps would mottle what is to be plain.
_FULL_CONTRAST = 0.04


@dataclass(frozen=True)
class _Goal:
    """What one layer's features are pulled towards."""

    searches: Sequence[tuple[Bank, Tensor, Tensor]]
    """For each painting: its features, what each place wants, and what each feature offers."""
    shares: Sequence[float]
    content: Tensor
    """The directions of the photo's own features, times their weights."""
    matched: dict[tuple[int, int], tuple[Tensor, ...]] = field(default_factory=dict)
    """By the corner of each block of the picture. They last until they are cleared."""

    def sums(self, features: Tensor, region: Region) -> Tensor:
        corner = region[0].start, region[1].start
        if corner not in self.matched:
            self.matched[corner] = self._match(features.detach(), region)
        directions, best, wanted = self.matched[corner]
        # A sum of cosines with several targets is one product with the sum of their directions.
        misfit = best - cosines(as_rows(features).float(), directions).sum()
        return torch.cat(
            [misfit[None], torch.cat([gram(features), wanted]).flatten() * len(directions)]
        )

    def loss(self, gram_weight: float, totals: Tensor, count: int) -> Tensor:
        """Cosines are blind to contrast. The Gram matrix of the matches brings it."""
        found, wanted = (totals[1:] / count).chunk(2)
        distance = (found - wanted).square().sum() / (wanted.detach().square().sum() + TINY)
        return totals[0] / count + gram_weight * distance

    def _match(self, features: Tensor, region: Region) -> tuple[Tensor, ...]:
        """The directions to take, the best fit that they allow, and their Gram matrix."""
        found = [
            bank.nearest(
                as_rows(features).float(), (as_rows(wanted[..., *region]), offers), _SPREAD
            )
            for bank, wanted, offers in self.searches
        ]
        directions = weighted_sum([F.normalize(rows) for rows in found], self.shares)
        grams = [gram(as_map(rows, size_of(features))) for rows in found]
        directions += as_rows(self.content[..., *region])
        return directions, directions.norm(dim=1).sum(), weighted_sum(grams, self.shares)


@dataclass(frozen=True)
class Redraw:
    studies: Sequence[Study]
    shares: Sequence[float]
    runtime: Runtime
    style_scale: float
    _samples: dict[float, list[dict[str, Samples]]] = field(default_factory=dict)

    def __call__(
        self, picture: Tensor, aim: Aim, one: Pass, options: StyleOptions, on_step: OnStep
    ) -> Tensor:
        goals = self._goals(aim, one, picture)
        # At small sizes a painting is soft, and its contrast would blur the photo's shapes.
        gram_weight = _GRAM_WEIGHT * (one.zoom >= 1)
        terms = [
            Term(layer, 1 / len(goals), goal.sums, partial(goal.loss, gram_weight))
            for layer, goal in goals.items()
        ]
        thin, block = self.runtime.thin(), options["tile"] or 2 * BLOCK
        objective = Objective(thin, terms, lambda x: one.smoothing * total_variation(x)[0], block)
        freedom = (aim.allowed / _FULL_CONTRAST + aim.busy / 2).clamp_(max=1)
        if one.zoom < 1:  # So broad a mark would be a blotch on a face.
            freedom *= (1 - aim.held) ** 2
        schedule = replace(
            one.schedule, colours=self._colours, freedom=resize(freedom, size_of(picture))
        )

        def stepped(step: float, so_far: Tensor) -> None:
            for goal in goals.values() if step % _STEPS_PER_MATCH == 0 else ():
                goal.matched.clear()
            on_step(step, so_far)

        return aim.anchored(optimise(picture, objective, schedule, stepped))

    def _goals(self, aim: Aim, one: Pass, picture: Tensor) -> dict[str, _Goal]:
        thin, zoom, goals = self.runtime.thin(), one.zoom * self.style_scale, {}
        if zoom not in self._samples:
            self._samples[zoom] = [samples_of(study, zoom, thin) for study in self.studies]
        weights = _CONTENT_WEIGHT * (one.content * aim.busy + aim.held)
        for layer, own in features_of(thin, resize(aim.colours, size_of(picture)), STRIDES).items():
            cells = size_of(own)
            searches = [
                (found[layer].bank, wants(aim, match, cells), found[layer].offers(match))
                for found, match in zip(self._samples[zoom], aim.scene.matches, strict=True)
            ]
            content = F.normalize(own.float()) * averaged(weights, cells)
            goals[layer] = _Goal(searches, self.shares, content)
        return goals

    @cached_property
    def _colours(self) -> Tensor:
        """Steps follow the colours of the painting's own strokes. Plain RGB leaves confetti."""
        halves = [halve(study.picture) for study in self.studies]
        strokes = Palette.blend([Palette.of(x - gaussian(x, 4)) for x in halves], self.shares)
        root = strokes.root(1e-8)
        return 1.5 * root / root.square().sum().sqrt()

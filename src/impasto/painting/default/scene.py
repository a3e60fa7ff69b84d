"""A photo and its paintings, seen together; and the underpainting that follows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import torch
import torch.nn.functional as F
from torch import Tensor

from impasto.ops.colour import luminance, weighted_sum, with_luminance
from impasto.ops.filters import contrast_of, gaussian
from impasto.ops.guided import guided
from impasto.ops.lab import from_lab
from impasto.ops.resample import halve, resize, size_of
from impasto.painting.default.colours import natural, tinted
from impasto.painting.default.plan import Plan
from impasto.painting.seeing.sight import Sight
from impasto.painting.seeing.study import Study
from impasto.size import span

# How much of the method's picture is taken, and how much of its broad colour is then taken out.
_MARKS, _BROAD = 0.7, 0.7
# At a likeness of 1, how firmly each region keeps the photo's tones, and its lines.
_TONES = {"skin": 1.12, "hair": 0.95, "animal": 0.9, "person": 0.45, "subject": 0.2}
_SHAPES = {"face": 1.1, "skin": 0.85, "hair": 0.45, "animal": 0.4, "person": 0.25}
# Where those are held, the shares of their own light, and of the method's marks that are left out.
_OWN_LIGHT, _FEWER_MARKS = 0.8, 0.85
_PLAIN, _LARGE_FACE = 0.015, 0.25


@dataclass(frozen=True)
class Scene:
    sight: Sight
    plans: Sequence[Plan]
    tinted: Tensor
    """The photo in the painting's colours."""
    natural: Tensor
    """The photo in its own colours, as far as the painting's medium has them."""
    contrast: Tensor
    """The usual contrast of the paint that each part takes."""
    keeps_colour: bool = False

    @staticmethod
    def of(
        sight: Sight, studies: Sequence[Study], shares: Sequence[float], kept: Tensor | None = None
    ) -> Scene:
        """`kept` is the photo, if its colours are to stay."""
        plans = [Plan.between(sight, study) for study in studies]
        contrast = weighted_sum([plan.contrast for plan in plans], shares)
        if kept is not None:
            kept = resize(kept, size_of(sight.picture)).clamp(0, 1)
            return Scene(sight, plans, kept, kept, contrast, keeps_colour=True)
        tints = [*map(partial(tinted, sight), studies, plans, strict=True)]
        own = [natural(sight, study) for study in studies]
        tint, tones = (from_lab(weighted_sum(x, shares)) for x in (tints, own))
        return Scene(sight, plans, tint, tones, contrast)

    def held_shapes(self, likeness: float) -> Tensor:
        """From 0 to 1: how closely each place must follow the photo's lines."""
        return (likeness * self._shapes).clamp_(max=1)

    def colours(self, likeness: float) -> Tensor:
        """The painting's hues, with people and animals in their own light and shade."""
        lit, held = (
            with_luminance(self.tinted, self.natural),
            (likeness * self._tones).clamp_(max=1),
        )
        return self.tinted.lerp(lit, _OWN_LIGHT * held).clamp_(0, 1)

    def underpainting(self, marks: Tensor, likeness: float) -> Tensor:
        """A method's picture, in the scene's colours."""
        size = size_of(marks)
        colours, held = (resize(x(likeness), size) for x in (self.colours, self.held_shapes))
        marks = _MARKS * (marks.clamp(0, 1) - colours)
        own = gaussian(contrast_of(halve(luminance(colours))), 1)
        # On a plain backdrop a network leaves blotches, and an aura around the subject.
        plain = resize((-((own / _PLAIN) ** 2)).exp_(), size)
        marks -= (_BROAD * self._smoothed(marks, 12, 4e-3)).lerp_(
            self._smoothed(marks, 4, 1e-3), plain
        )
        # It knows nothing of what goes where, and would litter a sky that is to be calm.
        loudness, allowed = contrast_of(halve(marks)), resize(self.contrast, size_of(own)) + own
        share = resize((allowed / gaussian(loudness, 4)).clamp_(0, 1), size)
        return colours.addcmul(marks, share * (1 - _FEWER_MARKS * held)).clamp_(0, 1)

    def with_likeness(self, picture: Tensor, likeness: float) -> Tensor:
        """People and animals in their own tones again, under the same strokes."""
        picture = self.towards_likeness(picture, likeness).add_(picture)
        if self.keeps_colour:  # All else too, broadly.
            picture += self._smoothed(resize(self.natural, size_of(picture)) - picture, 24, 1e-2)
        return picture.clamp_(0, 1)

    def towards_likeness(self, picture: Tensor, likeness: float) -> Tensor:
        own, held = (resize(x, size_of(picture)) for x in (self.natural, self._tones))
        return self._smoothed((likeness * held).clamp_(0, 1) * (own - picture), 6, 5e-4)

    @cached_property
    def _shapes(self) -> Tensor:
        face = self.sight.regions.face
        # A large face can bear strokes that would wipe out a small one.
        large = (2 * gaussian(face, span(size_of(face)) / 24) - 0.4).clamp_(0, 1)
        return self._greatest(_SHAPES) * (1 - _LARGE_FACE * large)

    @cached_property
    def _tones(self) -> Tensor:
        """A pixel narrower than the regions, or the photo's background would show as a rim."""
        return -F.max_pool2d(-self._greatest(_TONES), 3, 1, 1)

    def _greatest(self, weights: dict[str, float]) -> Tensor:
        parts = [weight * getattr(self.sight.regions, name) for name, weight in weights.items()]
        return torch.stack(parts).amax(0)

    def _smoothed(self, values: Tensor, deviation: float, plain: float) -> Tensor:
        """Within the photo's own shapes. `deviation` is in pixels of a 512 px picture."""
        guide = resize(self.sight.picture, size_of(values))
        return guided(guide, values, deviation * span(size_of(values)) / 512, plain)

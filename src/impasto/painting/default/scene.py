"""A photo and its paintings, seen together."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from torch import Tensor

from impasto.ops.colour import weighted_sum
from impasto.ops.lab import from_lab
from impasto.ops.resample import resize, size_of
from impasto.painting.default.colours import natural, tinted
from impasto.painting.default.match import Match
from impasto.painting.seeing.sight import Sight
from impasto.painting.seeing.study import Study


@dataclass(frozen=True)
class Scene:
    sight: Sight
    matches: Sequence[Match]
    tinted: Tensor
    """The photo in the painting's colours."""
    natural: Tensor
    """The photo in its own colours, as far as the painting's medium has them."""
    contrast: Tensor
    """The usual contrast of the paint that each part takes."""

    @staticmethod
    def of(
        sight: Sight, studies: Sequence[Study], shares: Sequence[float], kept: Tensor | None = None
    ) -> Scene:
        """`kept` is the photo, if its colours are to stay."""
        matches = [Match.between(sight, study) for study in studies]
        contrast = weighted_sum([match.contrast for match in matches], shares)
        if kept is not None:
            kept = resize(kept, size_of(sight.picture)).clamp(0, 1)
            return Scene(sight, matches, kept, kept, contrast)
        own = [natural(sight, study) for study in studies]
        tints = [*map(partial(tinted, sight), studies, matches, own, strict=True)]
        tint, tones = (from_lab(weighted_sum(x, shares)) for x in (tints, own))
        return Scene(sight, matches, tint, tones, contrast)

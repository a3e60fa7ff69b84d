"""The picture that the steps aim at, and how far each place may leave it. Likeness acts here."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from impasto.ops.colour import RECOLOUR_FLOOR, Palette, luminance, match_colours, with_luminance
from impasto.ops.filters import contrast_of, gaussian
from impasto.ops.guided import guided
from impasto.ops.resample import resize, size_of
from impasto.painting.default.scene import Scene
from impasto.size import cells_of, span

# At a likeness of 1, how much of its own colours each region keeps.
_KEPT = {"skin": 1.12, "hair": 0.72, "animal": 0.76, "person": 0.55, "subject": 0.25}
# Of a place that keeps all its colours, how firmly the lines are held if it is plain.
_HELD_IF_PLAIN = 0.66
# A place of the photo counts as half busy at this contrast, plus half that of its paint.
_HALF_BUSY = 0.01
# Painters set a thing off from its neighbours more firmly than a lens does.
_CLARITY = 0.6
# The contrast that marks may add: as a multiple of their paint's, and more where the photo is busy.
_ALLOWED_BY_PAINT = 2
_ALLOWED_IF_BUSY = 0.12
# How much of a pass's change to the broad colours is taken back; half as much where it is busy.
_ANCHOR = 0.75


@dataclass(frozen=True)
class Aim:
    scene: Scene
    colours: Tensor
    """The photo, recoloured."""
    busy: Tensor
    """From 0 where the photo is plain, to 1."""
    held: Tensor
    """From 0 to 1: how closely each place must follow the photo's lines."""
    allowed: Tensor
    """The contrast that marks may add: little on skin, and where paint and photo are calm."""

    @staticmethod
    def of(scene: Scene, light: Tensor, likeness: float) -> Aim:
        """At the size of `light`, the photo's luminance."""
        photo, regions, size = scene.sight.picture, scene.sight.regions, size_of(light)
        kept = torch.stack([share * getattr(regions, name) for name, share in _KEPT.items()])
        # A pixel narrower than the regions, or the photo's background would show as a rim.
        kept = -F.max_pool2d(-(likeness * kept.amax(0)).clamp_(max=1), 3, 1, 1)
        # Light and shade make a likeness more than hues do, so more of them is kept.
        lit = scene.tinted.lerp(scene.natural, (1.5 * kept).clamp_(max=1))
        change = with_luminance(scene.tinted.lerp(scene.natural, kept), lit) - luminance(photo)
        change += _CLARITY * (1 - regions.skin) * _shading(photo)
        colours, kept = (light + resize(change, size)).clamp_(0, 1), resize(kept, size).clamp(0, 1)
        paint = resize(scene.contrast, size).clamp_min(0)
        busy = 1 / (1 + ((_HALF_BUSY + paint / 2) / contrast_of(luminance(colours))) ** 2)
        # Closest at eyes and lips, and in small figures, which are busy all over.
        held = (kept**2 * (_HELD_IF_PLAIN + kept * busy**3 / 2)).clamp_(max=1)
        allowed = paint**2 / (paint + _HALF_BUSY) * _ALLOWED_BY_PAINT + _ALLOWED_IF_BUSY * gaussian(
            busy, 2
        ) * (1 - kept**2)
        return Aim(scene, colours, busy, held, allowed * (1 - held) ** (2 / 3))

    def underpainting(self, painted: Tensor) -> Tensor:
        """The colours, with the marks of a method that has `painted` them."""
        painted = match_colours(painted, Palette.of(self.colours), floor=RECOLOUR_FLOOR)
        marks = self._calmed(painted, self.colours)
        return self.colours.addcmul(marks, (1 - self.held) / 2).clamp_(0, 1)

    def anchored(self, picture: Tensor) -> Tensor:
        """With its broad colours pulled back, since steps drift."""
        size = size_of(picture)
        colours, held = resize(self.colours, size), resize(self.held, size)
        broad = guided(colours, picture - colours, span(size) / 64, 1e-3)
        marks = self._calmed(picture - broad, colours)
        # On skin, a mark of another hue reads as a rash.
        marks.lerp_(luminance(marks), held**2).mul_(1 - held**2 / 2)
        loose = 1 - _ANCHOR * (1 - resize(self.busy, size) / 2)
        return marks.addcmul_(broad, loose * (1 - held)).add_(colours).clamp_(0, 1)

    def _calmed(self, picture: Tensor, colours: Tensor) -> Tensor:
        """The change from those colours to that picture, adding no more contrast than is allowed.
        Or a scrap of a tree might stand in a clear sky."""
        half = cells_of(size_of(self.colours), 2)
        after, before = (contrast_of(resize(x, half)) ** 2 for x in (picture, colours))
        added = gaussian(after - before, 2).clamp_(min=1e-8).sqrt_()
        share = (resize(self.allowed, half) / added).clamp_(0, 1)
        return (picture - colours) * resize(share, size_of(picture))


def _shading(photo: Tensor) -> Tensor:
    """Within its shapes, and on the dark side of its outlines. In roots, so that dark parts gain
    most."""
    roots = (luminance(photo) + 0.01).sqrt_()
    within = gaussian(roots - guided(photo, roots, 8, 0.005), 1)
    return within + (roots - gaussian(roots, 2)).clamp_max(0)

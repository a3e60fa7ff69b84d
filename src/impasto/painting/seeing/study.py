"""What is seen in a painting: what its parts show, and which of them are paint."""

import logging
import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import torch
from torch import Tensor

from impasto.media.pictures.tensors import to_tensor
from impasto.networks.dino import Dino
from impasto.ops.lab import to_lab
from impasto.ops.resample import resize, size_of
from impasto.painting.seeing.paint import inside_surround, lettering_on
from impasto.painting.seeing.regions import Regions, probed
from impasto.painting.seeing.tokens import tokens_for, tokens_of
from impasto.scans import Recolouring, Scan, tell_if_much_is_left_out
from impasto.size import Size, scaled, spelled

# Beside a picture composed at 512 × 384, strokes then have about the size that they have in it.
_AREA = 0.8 * 512 * 384
_LEAST_AREA = 96**2  # A smaller painting is enlarged, to leave room for patches.
_MOST_ENLARGED = 1.4  # Beyond this a painting's strokes are soft, so they are laid smaller instead.
_TOO_SMALL = 2  # A painting gets a notice if its strokes are laid this many times too small.
_TOKENS = 500  # Fewer than a photo has, since no outline is taken from them.


@dataclass(frozen=True)
class Study:
    scan: Scan
    picture: Tensor
    """At the scale of the composed picture."""
    tokens: Tensor
    regions: Regions
    usable: Tensor
    """1 on paint that may be used, at the picture's size."""
    recolour: Recolouring = field(default_factory=Recolouring)
    _told: set[str] = field(default_factory=set)

    @staticmethod
    def of(scan: Scan, dino: Dino, device: torch.device) -> Study:
        """Only its paint is usable, unless its mask is all white or lies mostly on what is not."""
        if scan.mask and scan.mask.getextrema() == (255, 255):
            return _looked_at(scan, dino, device)
        study = _looked_at(scan.without_border() if scan.mask else scan, dino, device)
        if box := inside_surround(study.picture, study.tokens, study.scan.size):
            study = _looked_at(study.scan.cropped(box), dino, device)
        paint = study.usable * (1 - lettering_on(study.picture, study.regions.lettering))
        kept = study.scan.kept * float(paint.sum() / study.usable.sum().clamp_min(1e-6))
        if scan.mask and kept < 0.5:
            return _looked_at(scan, dino, device)
        tell_if_much_is_left_out(1 - kept)
        return replace(study, usable=paint)

    @cached_property
    def lab(self) -> Tensor:
        return to_lab(resize(self.picture, scaled(size_of(self.picture), 0.5)))

    @property
    def largest_scale(self) -> float:
        """How much larger than `picture` its strokes stay sharp."""
        return max(1, _MOST_ENLARGED * self.scan.size[0] / self.picture.shape[2])

    def tell_if_too_small(self, scale: float) -> None:
        """For a result `scale` times the composed size: once, however many are painted."""
        if scale > _TOO_SMALL * self.largest_scale and not (self.scan.bundled or self._told):
            self._told.add("too small")
            logging.getLogger("impasto").warning(
                "a painting of %s px is small for this size, so its strokes come out finer than "
                "the painter's; a larger scan, or a smaller size, suits better",
                spelled(self.scan.size),
            )

    def at(self, size: Size) -> Tensor:
        if size == size_of(self.picture):
            return self.picture
        return self.recolour(self.scan.at(size, self.picture.device))

    def recoloured(self, recolour: Recolouring) -> Study:
        return replace(self, picture=recolour(self.picture), recolour=recolour)

    def for_method(self) -> Tensor:
        """The picture, with a mirror image or else the mean colour over what may not be used."""
        mean = (self.picture * self.usable).sum((2, 3), True) / self.usable.sum().clamp_min(1e-6)
        filled = mean.expand_as(self.picture)
        for axes in ((2, 3), (2,), (3,), ()):
            filled = filled.lerp(self.picture.flip(axes), self.usable.flip(axes))
        return filled

    def usable_at(self, size: Size) -> Tensor:
        return resize(self.usable, size).clamp(0, 1)


def _looked_at(scan: Scan, dino: Dino, device: torch.device) -> Study:
    scan = scan.folded()
    area = math.prod(scan.size)
    wanted = max(min(_AREA, _MOST_ENLARGED**2 * area), _LEAST_AREA)
    height, width = (side // 4 * 4 for side in scaled(scan.size, (wanted / area) ** 0.5))
    picture = scan.at((height, width), device).contiguous()
    tokens = tokens_of(dino, picture, min(_TOKENS, tokens_for(picture)))
    usable = torch.ones_like(picture[:, :1])
    if scan.mask:
        usable = to_tensor(scan.mask.resize((width, height), reducing_gap=2)).to(device)
    return Study(scan, picture, tokens, probed(tokens), usable)

"""What is seen in a painting: what its parts show, and which of them are paint."""

import logging
import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import torch
import torch.nn.functional as F
from torch import Tensor

from impasto.media.pictures.tensors import to_tensor
from impasto.networks.dino import Dino
from impasto.ops.lab import to_lab
from impasto.ops.resample import resize, size_of
from impasto.painting.seeing.regions import Regions, probed
from impasto.painting.seeing.tokens import tokens_for, tokens_of
from impasto.scans import Recolouring, Scan
from impasto.size import Size, scaled, spelled

# Beside a picture composed at 512 × 384, strokes then have about the size that they have in it.
_AREA, _LEAST_AREA = 0.8 * 512 * 384, 96**2
MOST_ENLARGED = 1.4
"""Beyond this a painting's strokes are soft, so they are laid smaller instead."""
# A painting gets a notice if its strokes are laid this many times too small.
_TOO_SMALL = 2
# A surround is cut off if it takes this share of the picture.
_FRAMED = 0.08
# Fewer than a photo has, since no outline is taken from them.
_TOKENS = 500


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
        study = _looked_at(scan.folded(), dino, device)
        box = _inside_surround(study)
        return _looked_at(study.scan.cropped(box), dino, device) if box else study

    @cached_property
    def lab(self) -> Tensor:
        return to_lab(resize(self.picture, scaled(size_of(self.picture), 0.5)))

    @property
    def largest_scale(self) -> float:
        """How much larger than `picture` its strokes stay sharp."""
        return max(1.0, MOST_ENLARGED * self.scan.size[0] / self.picture.shape[2])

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
    area = math.prod(scan.size)
    wanted = max(min(_AREA, MOST_ENLARGED**2 * area), _LEAST_AREA)
    height, width = (side // 4 * 4 for side in scaled(scan.size, (wanted / area) ** 0.5))
    picture = scan.at((height, width), device).contiguous()
    tokens = tokens_of(dino, picture, min(_TOKENS, tokens_for(picture)))
    regions = probed(tokens)
    unwanted = F.interpolate(regions.lettering, (height, width), mode="bilinear") > 0.3
    usable = (~unwanted).float()
    # Where lettering is most of a work, it is the work.
    usable = usable if usable.mean() > 0.5 else torch.ones_like(usable)
    if scan.mask:
        chosen = to_tensor(scan.mask.resize((width, height), reducing_gap=2)).to(device)
        usable = chosen * usable if (chosen * usable).sum() > chosen.sum() / 2 else chosen
    return Study(scan, picture, tokens, regions, usable)


def _inside_surround(study: Study) -> tuple[int, int, int, int] | None:
    """The box of the scan that a frame or a wall leaves, if there is one."""
    paint = study.regions.surround[0, 0] < 0.5
    if not _FRAMED < 1 - paint.float().mean() < 1 - _FRAMED:
        return None
    edges = []
    for axis, length in zip((0, 1), study.scan.image.size, strict=True):
        shares = paint.float().mean(axis)
        inside = (shares > shares.max() / 2).nonzero()[:, 0].tolist()
        # A little further in, so that nothing of the frame is left.
        first = inside[0] + (inside[0] > 0) / 2
        last = inside[-1] + 1 - (inside[-1] + 1 < len(shares)) / 2
        edges.append([round(length * n / len(shares)) for n in (first, last)])
    (left, right), (top, bottom) = edges
    return (left, top, right, bottom) if right > left and bottom > top else None

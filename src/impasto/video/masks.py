"""A clip's masks. A file stays where it is; one by name is found on keyframes, and carried."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import repeat

import numpy as np
from PIL import Image, ImageChops

from impasto.media.pictures.masks import feathered, read_mask
from impasto.media.pictures.read import Picture, Source
from impasto.options.masks import MaskName
from impasto.options.painting import FileOptions
from impasto.painting.seeing.masks import coarse_mask, named_mask, nothing_found
from impasto.painting.seeing.matting import small_copy
from impasto.painting.seeing.tokens import tokens_of
from impasto.painting.selections import masks_for, named
from impasto.runtime.context import Runtime
from impasto.video.carry import Keyframe
from impasto.video.draw import drawn
from impasto.video.footage import Footage, Frame
from impasto.video.keyframes import LONGEST_WAIT, Pace, whole_keyframe
from impasto.video.render import layers
from impasto.video.track import Carried, track

# An outline shows every error, and finding one again is cheap beside painting.
_PACE = Pace(Fraction(1, 3), 0.02)
_LOOK_EVERY = Fraction(1, 2)


@dataclass
class _Found:
    name: MaskName
    runtime: Runtime
    gradual: bool = True

    def awaited(self, frame: Frame, waited: Fraction) -> bool:
        return waited < LONGEST_WAIT

    def at(self, frame: Frame, past: Carried | None, waited: Fraction) -> Keyframe | None:
        if not _PACE.is_due(frame, past, waited):
            return None
        with self.runtime.turn():
            dino, device = self.runtime.dino(), self.runtime.device
            mask = named_mask(self.name, frame.picture, dino, device, required=False)
        return whole_keyframe(frame, np.asarray(mask))


def clip_masks(
    sources: Sequence[Source], footage: Footage, options: FileOptions, runtime: Runtime
) -> Iterator[list[Image.Image]]:
    """For each frame, each style's share of each pixel. Bad masks are refused at once."""
    size, invert = footage.grid.size, options["invert_mask"]
    if not any(map(named, sources)):
        return repeat(masks_for(sources, Picture(Image.new("RGB", size[::-1])), options, runtime))
    each: list[Iterator[Image.Image]] = []
    for source in sources:
        if name := named(source):
            _check_found(name, footage, runtime)
            found = _carried(name, footage, runtime)
            each.append(map(ImageChops.invert, found) if invert else found)
        else:
            each.append(repeat(read_mask(source, size, invert)))
    return (feathered(masks, options["feather"]) for masks in zip(*each, strict=False))


def _carried(name: MaskName, footage: Footage, runtime: Runtime) -> Iterator[Image.Image]:
    grid = footage.grid
    for shown in track(footage, _Found(name, runtime)):
        if shown:
            masks = layers(shown, lambda key: key.texture)
            yield Image.fromarray(drawn(masks, grid.zoom))
        else:
            yield Image.new("L", grid.size[::-1])


def _check_found(name: MaskName, footage: Footage, runtime: Runtime) -> None:
    looked = None
    for frame in footage:
        moment = frame.moment
        due = looked is None or moment.time >= looked + _LOOK_EVERY or moment.closes_shot
        if due and not moment.fade.empty:
            looked = moment.time
            with runtime.turn():
                tokens = tokens_of(runtime.dino(), small_copy(frame.picture.rgb).to(runtime.device))
                if coarse_mask(name, tokens).any():
                    return
    raise nothing_found(name, "the clip")

"""Keyframes that choose themselves: at cuts, and where the carried paint has worn out."""

from dataclasses import dataclass, replace
from fractions import Fraction

import cv2
import numpy as np
import torch
from torch import Tensor

from impasto.media.pictures.tensors import to_array
from impasto.painting.painter import StylePainter
from impasto.painting.photo import Earlier, Photo
from impasto.painting.pipeline import Pipeline, composite
from impasto.painting.seeing.regions import Regions
from impasto.progress import ignore
from impasto.video.carry import FRESH, WORN, Keyframe
from impasto.video.draw import Layer, Texture, drawn
from impasto.video.footage import Frame
from impasto.video.grid import (
    STRIDE,
    Grid,
    Pixels,
    added,
    as_bytes,
    blurred,
    by_cell,
    centres,
    grown,
    mixed,
    ramp,
)
from impasto.video.render import light_of
from impasto.video.track import Carried

LONGEST_WAIT = Fraction(2)
# How much more these matter than the rest.
_WEIGHTS = {"face": 20, "animal": 3, "subject": 1.5}
# Earlier in a fade, a frame is too much rounding error to set a shot's look, or to paint from.
_BRIGHT, _VISIBLE = 0.6, 0.25
# Each carrying resamples the paint, so it is renewed in the end.
_RESAMPLED = 0.7
# The carried picture's share of the underpainting where it has worn out.
_WORN_SHARE = 0.3
# Of the shot's colours. With all of them, errors would add up from one keyframe to the next.
_KEPT_COLOUR = 0.8


@dataclass(frozen=True)
class Pace:
    """How soon a keyframe follows the last. The wear is a share of the frame."""

    shortest_wait: Fraction
    too_worn: float

    def is_due(self, frame: Frame, past: Carried | None, waited: Fraction) -> bool:
        last = frame.moment.closes_shot or waited >= LONGEST_WAIT
        bright = frame.moment.fade.gain >= (_VISIBLE if past else _BRIGHT)
        if not past:
            return bright or last
        weights = past.pointers.taken(past.key.weights)
        worn = np.average(ramp(past.pointers.wear, FRESH, WORN), weights=weights)
        if last:  # No later keyframe will reach these frames.
            return bool(worn > self.too_worn * (0.36 if bright else 2))
        return bool(bright and waited >= self.shortest_wait and worn > self.too_worn)


_IN_PATCHES = Pace(Fraction(1, 3), 0.33)
# A network's keyframes cost less, and it does not see where the faces are.
_BY_NETWORK = Pace(Fraction(1, 8), 0.1)


def whole_keyframe(frame: Frame, paint: Pixels) -> Keyframe:
    ones = np.ones(frame.grid.cells, np.float32)
    return Keyframe(frame.guide, paint, _tint(frame.guide, paint, frame.grid), ones, ones, 0 * ones)


@dataclass
class Painted:
    """In the style that has that number among the `masks`."""

    pipeline: Pipeline
    masks: int
    number: int
    gradual: bool = False

    def awaited(self, frame: Frame, waited: Fraction) -> bool:
        return waited < LONGEST_WAIT

    def at(self, frame: Frame, past: Carried | None, waited: Fraction) -> Keyframe | None:
        pipeline = self.pipeline
        if not (_IN_PATCHES if pipeline.has_patches else _BY_NETWORK).is_due(frame, past, waited):
            return None
        photo = replace(pipeline.read(frame.original, {"strength": 1.0}), shown=frame.picture)
        with pipeline.runtime.working():
            weights = np.ones(frame.grid.cells, np.float32)
            weights = _weights(photo.sight.regions, frame.grid) if pipeline.has_patches else weights
            painter = pipeline.painters(photo, self.masks)[self.number]
            if past:
                key = _renewed(frame, past, photo, painter, ramp(weights, 5, 10))
            else:
                key = whole_keyframe(frame, composite(photo, [painter], [], ignore).pixels)
        return replace(key, weights=weights)


def _tint(guide: Pixels, paint: Pixels, grid: Grid) -> Pixels:
    painted, footage = (by_cell(x).astype(np.float32) for x in (grid.guide(paint), guide))
    return np.asarray(np.atleast_3d(painted) - footage)


def _renewed(
    frame: Frame, past: Carried, photo: Photo, painter: StylePainter, face: Pixels
) -> Keyframe:
    """The carried paint where it is good, and new paint that goes on from it elsewhere."""
    grid, pointers = frame.grid, past.pointers
    worn = blurred(ramp(pointers.wear, FRESH - 2, FRESH + 2), 1.5)
    # A face is renewed all at once, or its features would be of two moments.
    if np.average(worn, weights=face + 1e-9) > 0.3:
        worn = np.maximum(worn, face)
    renewed = blurred(grown((worn > 0.4).astype(np.float32)), 0.7)
    carried = drawn([Layer(Texture(past.key.paint), pointers.offsets)], grid.zoom)
    lit = grid.guide(carried) + light_of(
        cv2.subtract(frame.guide, pointers.shown, dtype=cv2.CV_32F)
    )
    trust = ramp(pointers.wear, 1.5 * WORN, FRESH)
    # Marks on a face would add up from one keyframe to the next.
    kept = trust * (1 - renewed * (1 - _WORN_SHARE * (1 - face)))
    earlier = Earlier(_tensor(lit / 255, grid), _tensor(kept, grid))
    fresh = composite(replace(photo, earlier=earlier), [painter], [], ignore).pixels
    # A face has its own tones in any keyframe.
    shift = _KEPT_COLOUR * (1 - face[..., None]) * _shift(frame, lit, fresh, trust)
    fresh = added(fresh, grid.enlarged(as_bytes(shift)))
    paint = mixed(carried, fresh, grid.enlarged(renewed))
    guide = mixed(pointers.shown, frame.guide, cv2.resize(renewed, frame.guide.shape[1::-1]))
    wear = (1 - renewed) * (pointers.age + _RESAMPLED * pointers.offsets.any(2))
    return Keyframe(
        guide, paint, _tint(guide, paint, grid), renewed, renewed, wear.astype(np.float32)
    )


def _shift(frame: Frame, carried: Pixels, fresh: Pixels, trust: Pixels) -> Pixels:
    """For each cell, what keeps the shot's colours: how the carried paint differs from the new on
    things that are near it and of its colour."""
    gap = by_cell(carried - frame.grid.guide(fresh))
    colours = by_cell(frame.guide).astype(np.float32)
    places = centres(frame.grid.cells) / max(frame.guide.shape)
    traits = torch.from_numpy(np.dstack([colours / 20, places / 0.12]).reshape(-1, 5))
    known = np.s_[:: len(traits) // 1024 | 1]
    likeness = (-torch.cdist(traits, traits[known]).square() / 2).clamp_(min=-30).exp_().numpy()
    likeness *= trust.flatten()[known]
    shift = likeness @ gap.reshape(-1, 3)[known] / (likeness.sum(1, keepdims=True) + 0.3)
    return blurred(shift.reshape(gap.shape), 0.7)


def _weights(regions: Regions, grid: Grid) -> Pixels:
    parts = [weight * getattr(regions, name) for name, weight in _WEIGHTS.items()]
    levels = to_array(torch.stack(parts).amax(0) / max(_WEIGHTS.values()))[..., 0]
    found = by_cell(grid.guide(cv2.resize(levels, grid.size[::-1])))
    return np.asarray(1 + found * (max(_WEIGHTS.values()) / 255), np.float32)


def _tensor(values: Pixels, grid: Grid) -> Tensor:
    """Of a guide or a map of cells, the part that the frame covers."""
    height, width = (STRIDE * count for count in grid.cells)
    full = cv2.resize(values, (width, height)).reshape(height, width, -1)
    rows, columns = (-(-side // grid.zoom) for side in grid.size)
    return torch.from_numpy(full[:rows, :columns]).permute(2, 0, 1)[None]

"""Carrying a keyframe: each cell of a frame points at the place in it that shows the same thing.

After Jamriška and others (2019). Pointers ride the optical flow, and are searched for again only
where they no longer show what the frame does.
"""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import cv2
import numpy as np
import torch
from torch import Tensor

from impasto.painting.default.patches.field import Field
from impasto.painting.default.patches.search import search
from impasto.painting.default.patches.settings import Settings
from impasto.painting.default.patches.source import Source, wanted_by
from impasto.size import Size
from impasto.video.draw import TORN, Texture
from impasto.video.grid import (
    STRIDE,
    Pixels,
    added,
    as_bytes,
    blurred,
    by_cell,
    centres,
    enlarged,
    grown,
    halved,
    largest,
    moved,
    ramp,
)
from impasto.video.hues import hue_table
from impasto.video.motion import STILL, motion_between, offsets_of

# Footage is matched with footage, so colour and contrast count as they are.
_SEARCH = Settings(stride=STRIDE, sweeps=1, colour=1, contrast=1, occupancy=0.03, keys=256, block=2)
_SEARCH_EVERY = 4
# With this share of backdrop, a quicker look at the motion will do.
_CALM = 0.4
# Errors and wear are in 8-bit levels.
FRESH, WORN = 7.0, 14.0
"""Paint ceases to be good between these."""
_WRONG, _BORROWED, _OUTSIDE = 20.0, 18.0, 60.0
# The wear of paint that is stretched or sheared by its own length, beyond what does not show.
_STRETCHED, _UNSEEN_STRETCH = 40.0, 0.12
# A cell stays with the backdrop unless moving saves the first, and rejoins it below the second.
_OWN_MOTION, _SAME = 0.8, 6.0
# For each broad change, the part that counts as one of light, and so not as an error.
_AS_LIGHT = as_bytes(0.65 * np.arange(-128.0, 128).clip(-_WRONG, _WRONG))
# The share of its drift from the keyframe that a pointer makes good in each frame.
_PULL = 0.4


@dataclass(frozen=True, eq=False)
class Keyframe:
    guide: Pixels
    """The footage that its paint shows."""
    paint: Pixels
    tint: Pixels
    """For each cell, the paint's colour less the footage's."""
    weights: Pixels
    """For each cell, how much it matters that it is right."""
    renewed: Pixels
    """For each cell, how far its paint is new, and not the last keyframe's."""
    wear: Pixels
    """For each cell, what its paint has suffered before."""

    @cached_property
    def texture(self) -> Texture:
        return Texture.of(self.paint)

    @cached_property
    def footage(self) -> Texture:
        return Texture.of(self.guide)

    @cached_property
    def hues(self) -> Pixels:
        return hue_table(by_cell(self.guide), self.tint)

    @cached_property
    def peculiar(self) -> Pixels:
        """1 on paint that its footage does not account for, such as a drawn sun. It is not lent."""
        footage = np.dstack([by_cell(self.guide), np.ones_like(self.wear)]).reshape(-1, 4)
        tint = self.tint.reshape(len(footage), -1)
        odd = np.abs(tint - footage @ np.linalg.lstsq(footage, tint)[0]).max(1)
        return np.asarray(grown(odd.reshape(self.wear.shape)) > 4 * np.median(odd) + 25, np.float32)

    @cached_property
    def source(self) -> Source:
        lent = torch.from_numpy(1 - grown(self.peculiar))
        return Source(_tensor(self.guide), lent[None, None], _SEARCH)


@dataclass(frozen=True)
class Pointers:
    """From one frame's cells into a keyframe."""

    offsets: Pixels
    camera: Pixels
    """From this frame to the keyframe."""
    fixed: Pixels
    """1 where a cell is of the backdrop, and so has the camera's offset."""
    borrowed: Pixels
    """1 where it shows only something like its own thing."""
    error: Pixels
    age: Pixels
    """The wear of its paint, apart from the error."""
    guide: Pixels
    """This frame's."""
    shown: Pixels
    """The keyframe's guide, drawn through them."""
    steps: int = 0

    @staticmethod
    def at(key: Keyframe, guide: Pixels) -> Pointers:
        none, error = np.zeros_like(key.wear), _error(guide, key.guide)
        return Pointers(
            np.dstack([none, none]), STILL, none + 1, none, error, key.wear, guide, key.guide
        )

    @property
    def wear(self) -> Pixels:
        return np.asarray(blurred(self.error, 0.8) + self.age)

    def taken(self, values: Pixels) -> Pixels:
        """What a map of the keyframe's cells says for this frame's."""
        return moved(values, self.offsets / STRIDE)


def advanced(key: Keyframe, last: Pointers, now: Pixels) -> Pointers:
    """To the neighbouring frame with that guide, which may be earlier or later."""
    if np.array_equal(last.guide, now):
        return last
    motion = motion_between(_grey(now), _anchored(last), last.fixed.mean() < _CALM)
    steps, camera = motion.flow / STRIDE, last.camera @ motion.camera
    # A blend of two distant pointers is a third place, so there the nearer one is taken.
    blend, near = (moved(last.offsets, steps, how) for how in (cv2.INTER_LINEAR, cv2.INTER_NEAREST))
    offsets = motion.flow + np.where(largest(abs(blend - near))[..., None] < 1, blend, near)
    borrowed = moved(last.borrowed, steps, cv2.INTER_NEAREST)
    # A few cells that go their own way have caught on something that passed.
    usual = cv2.merge([cv2.medianBlur(axis, 5) for axis in cv2.split(offsets)])
    stray = (largest(abs(offsets - usual)) > TORN) & (grown(borrowed, 2) == 0)
    offsets[stray] = usual[stray]
    error = _error(now, _shown(key, offsets))
    error += _WRONG * borrowed * moved(key.peculiar, offsets / STRIDE)

    rigid = offsets_of(camera, offsets)
    still = _error(now, _shown(key, rigid))
    was = moved(last.fixed, offsets_of(motion.camera, offsets) / STRIDE, cv2.INTER_NEAREST)
    fixed = _backdrop(was > 0, still + _OUTSIDE * _outside(rigid), error)
    for own, backdrop in ((offsets, rigid), (error, still), (borrowed, 0 * borrowed)):
        cv2.copyTo(backdrop, fixed.view(np.uint8), own)

    wrong = (error > np.minimum(_WRONG, FRESH + grown(motion.detail))) | (_outside(offsets) == 1)
    if wrong.any() and last.steps % _SEARCH_EVERY == 0:
        found = _searched(key, now, offsets, wrong)
        gain = error + _OUTSIDE * _outside(offsets) - 1.3 * _error(now, _shown(key, found))
        wrong &= gain > 0
        borrowed[wrong & (largest(abs(found - offsets)) > TORN)] = 1
        offsets[wrong] = found[wrong]
    shown = _shown(key, offsets)
    age = moved(key.wear, offsets / STRIDE) + blurred(_strain(offsets, borrowed), 1)
    return Pointers(
        offsets,
        camera,
        fixed.astype(np.float32),
        borrowed,
        _error(now, shown),
        age,
        now,
        shown,
        last.steps + 1,
    )


def forgiven(pointers: Pointers) -> Pointers:
    """Worn only where it shows the wrong thing, however stretched it is."""
    return replace(pointers, age=blurred(_BORROWED * pointers.borrowed, 1))


def _anchored(last: Pointers) -> Pixels:
    """The last frame, with its detail partly where the pointers have it. Motion from this mends
    their drift."""
    grey = _grey(last.guide)
    gap = cv2.subtract(_grey(last.shown), grey, dtype=cv2.CV_32F)
    pull = _PULL * ramp(grown(last.error), WORN, FRESH) * (1 - last.borrowed)
    return cv2.add(grey, (gap - cv2.blur(gap, (9, 9))) * enlarged(pull), dtype=cv2.CV_8U)


def _backdrop(was: Pixels, still: Pixels, moving: Pixels) -> Pixels:
    """Which cells the camera's motion explains. Flow is guesswork on a plain wall, and whoever
    crosses it would drag its paint along. So it spreads back over what has been uncovered."""
    saved = cv2.blur(np.clip(still - moving, -2, 2 * _OWN_MOTION), (3, 3))
    noise = float(np.median(still[was])) if was.any() else _SAME
    plain = (still < min(_SAME, 1 + 2 * noise)) & (still < moving + _OWN_MOTION / 2)
    fixed = (was & (saved < np.minimum(_OWN_MOTION, 0.25 + moving / 8)) & (still < _WRONG)) | (
        plain & (was | ((saved < -1) & (grown(still) < _SAME)))
    )
    for _ in range(4):
        fixed |= plain & (cv2.blur(fixed.astype(np.float32), (3, 3)) > 0.3)
    return np.asarray(fixed)


def _searched(key: Keyframe, now: Pixels, offsets: Pixels, wrong: Pixels) -> Pixels:
    """Other offsets for the cells that are `wrong`."""
    left, top, width, height = cv2.boundingRect(grown(wrong.astype(np.uint8)))
    box, corner = np.s_[top : top + height, left : left + width], STRIDE * np.array([left, top])
    part = now[STRIDE * top : STRIDE * (top + height), STRIDE * left : STRIDE * (left + width)]
    start = torch.from_numpy(offsets[box] + corner).round().long().permute(2, 0, 1).flip(0)
    wanted, generator = wanted_by(_tensor(part), _SEARCH), torch.Generator().manual_seed(0)
    field = search(key.source, wanted, Field(start, STRIDE), _SEARCH, generator)
    found = offsets.copy()
    found[box][wrong[box]] = (field.offsets.flip(0).permute(1, 2, 0).numpy() - corner)[wrong[box]]
    return found


def _shown(key: Keyframe, offsets: Pixels) -> Pixels:
    """Its guide through them. For speed, the pieces at a tear do not fade into each other."""
    factor, places = key.footage.factor, enlarged(offsets)
    torn = largest(cv2.morphologyEx(offsets, cv2.MORPH_GRADIENT, np.ones((3, 3)))) > 2 * TORN
    if torn.any():
        pieces, where = (enlarged(x, sharply=True) for x in (offsets, torn.view(np.uint8)))
        cv2.copyTo(pieces, where, places)
    return key.footage.at(cv2.scaleAdd(places, factor, _homes(places.shape[:2], factor)))


@lru_cache(4)
def _homes(size: Size, factor: int) -> Pixels:
    down, across = (factor * np.arange(n, dtype=np.float32) + factor // 2 for n in size)
    return np.dstack(np.meshgrid(across, down))


def _error(now: Pixels, shown: Pixels) -> Pixels:
    """For each cell. A broad change is mostly one of light, which the paint can take on."""
    broad = cv2.medianBlur(cv2.addWeighted(by_cell(now), 1, by_cell(shown), -1, 128), 5)
    lit = added(shown, enlarged(cv2.LUT(broad, _AS_LIGHT)))
    # In quarters of a level, and in bytes, for speed.
    gap = halved(cv2.transform(cv2.absdiff(now, lit), np.full((1, 3), 4 / 3))).astype(np.float32)
    return np.asarray(np.sqrt(halved(gap * gap)) / 4)


def _outside(offsets: Pixels) -> Pixels:
    """1 for a cell that points well beyond the keyframe's edge."""
    middles = centres(offsets.shape[:2])
    middle = (middles[0, 0] + middles[-1, -1]) / 2
    return ramp(largest(abs(middles + offsets - middle) - middle), 0, STRIDE)


def _strain(offsets: Pixels, borrowed: Pixels) -> Pixels:
    """The wear of being stretched, torn or out of place. Turning does no harm."""
    across, down = (np.gradient(offsets, STRIDE, axis=axis) for axis in (1, 0))
    growth = np.hypot(2 + across[..., 0] + down[..., 1], across[..., 1] - down[..., 0]) / 2 - 1
    shear = np.hypot(across[..., 0] - down[..., 1], across[..., 1] + down[..., 0]) / 2
    stretch = np.clip(abs(growth) + shear - _UNSEEN_STRETCH, 0, 0.4)
    worst = np.maximum(_STRETCHED * stretch, _BORROWED * borrowed)
    return np.asarray(np.maximum(worst, _OUTSIDE * _outside(offsets)))


def _grey(guide: Pixels) -> Pixels:
    return cv2.cvtColor(guide, cv2.COLOR_RGB2GRAY)


def _tensor(guide: Pixels) -> Tensor:
    """On the CPU, like all of carrying."""
    return torch.from_numpy(guide.astype(np.float32) / 255).permute(2, 0, 1)[None]

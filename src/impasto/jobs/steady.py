"""Keeping strokes on the things they paint from one frame to the next."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[Any]

_FLOW_SIDE, _SMALLEST_SIDE = 384, 32
# The share of the last painted frame that is carried over where motion explains the change.
_CARRY = 0.9
# Errors in 8-bit levels: carrying fades out between these two, and a whole frame above the
# third is a cut.
_SURE, _UNSURE, _CUT = 5, 16, 18
# A pan must leave at most this share of the error; a thing's own motion must save these levels.
_PAN_EVIDENCE, _OWN_EVIDENCE = 0.7, 1.3
# Pixels by which neighbours' motions may differ.
_TEAR = 0.6
_RING = 23


@dataclass(frozen=True)
class Motion:
    """At a reduced size: where each pixel was in the last frame, and how far to trust that."""

    flow: Pixels
    trust: Pixels
    pan: Pixels
    """The camera's part of the flow, (down, across), as shares of the frame."""


def _warp(pixels: Pixels, flow: Pixels, interpolation: int) -> Pixels:
    return cv2.remap(
        pixels, flow, None, interpolation | cv2.WARP_RELATIVE_MAP, borderMode=cv2.BORDER_REPLICATE
    )


def _error(now: Pixels, last: Pixels, flow: Pixels) -> Pixels:
    difference = cv2.absdiff(now, _warp(last, flow, cv2.INTER_LINEAR))
    return np.asarray(np.maximum.reduce(cv2.split(difference)), np.float32)


def _trust(error: Pixels, flow: Pixels) -> Pixels:
    """Low where something was just uncovered: the match is poor, or the flow tears or comes
    from outside the frame. The old paint must go there, or it would trail as a ghost."""
    near = np.ones((3, 3), np.uint8)
    worst = cv2.blur(cv2.dilate(cv2.blur(error, (3, 3)), near), (3, 3))
    tear = np.maximum.reduce(cv2.split(cv2.morphologyEx(flow, cv2.MORPH_GRADIENT, near)))
    mode = cv2.INTER_LINEAR | cv2.WARP_RELATIVE_MAP
    inside = cv2.remap(np.ones_like(error), flow, None, mode)
    matched = np.clip((_UNSURE - worst) / (_UNSURE - _SURE), 0, 1)
    # A thing also colours the paint around it, so a plain mismatch or tear clears a wider ring.
    clear = cv2.blur(cv2.dilate(cv2.blur(error, (5, 5)), np.ones((_RING, _RING), np.uint8)), (9, 9))
    torn = cv2.blur(cv2.dilate(tear, np.ones((_RING, _RING), np.uint8)), (9, 9))
    matched *= np.clip(2 - np.maximum(clear / _UNSURE, torn / (3 * _TEAR)), 0, 1)
    return np.asarray(matched * np.clip(2 - tear / _TEAR, 0, 1) * inside)


class Steadier:
    def __init__(self) -> None:
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        self._flow.setFinestScale(1)
        self._source: Pixels | None = None
        self._painted: Pixels | None = None

    def track(self, source: Pixels) -> Motion | None:
        """How this frame follows from the last, or None at a cut."""
        shrink = min(1, _FLOW_SIDE / max(source.shape))
        height, width = (max(_SMALLEST_SIDE, round(side * shrink)) for side in source.shape[:2])
        last, self._source = (
            self._source,
            cv2.resize(source, (width, height), interpolation=cv2.INTER_AREA),
        )
        if last is None or last.shape != self._source.shape:
            return None
        now, before = (cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in (self._source, last))
        flow = self._flow.calc(now, before, None)  # type: ignore[call-overload]
        error = _error(self._source, last, flow)
        if error.mean() > _CUT:
            return None
        pan = np.median(flow[::4, ::4], (0, 1))
        rigid_error, still_error = (
            _error(self._source, last, np.full_like(flow, p)) for p in (pan, 0)
        )
        if rigid_error.mean() > _PAN_EVIDENCE * still_error.mean():
            pan, rigid_error = 0 * pan, still_error
        # Flow is guesswork on plain surfaces, and would make their strokes swim. So they move
        # with the camera unless their own motion explains the change clearly better.
        own = np.clip(cv2.blur(rigid_error - error, (9, 9)) / _OWN_EVIDENCE - 1, 0, 1)
        flow = pan + own[..., None] * (flow - pan)
        error = _error(self._source, last, flow)
        return Motion(flow, _trust(error, flow), pan[::-1] / (height, width))

    def blend(self, painted: Pixels, motion: Motion | None) -> Pixels:
        if motion and self._painted is not None and self._painted.shape == painted.shape:
            size = painted.shape[1::-1]
            stretch = np.divide(size, motion.trust.shape[::-1], dtype=np.float32)
            carried = _warp(self._painted, cv2.resize(motion.flow * stretch, size), cv2.INTER_CUBIC)
            share = cv2.resize(motion.trust * _CARRY, size)
            painted = cv2.blendLinear(carried, painted, share, 1 - share)
        self._painted = painted
        return painted

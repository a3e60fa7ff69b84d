"""Keeping strokes on the things they paint from one frame to the next."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[Any]

_FLOW_SIDE, _SMALLEST_SIDE = 384, 32
# The share of the last painted frame that is carried over where motion explains the change.
_CARRY = 0.8
# Errors in 8-bit levels: carrying fades out between these two, and a whole frame above the
# third is a cut.
_SURE, _UNSURE, _CUT = 5, 16, 18


@dataclass(frozen=True)
class Motion:
    """At a reduced size: where each pixel was in the last frame, and how far to trust that."""

    flow: Pixels
    trust: Pixels


def _warp(pixels: Pixels, flow: Pixels, interpolation: int) -> Pixels:
    return cv2.remap(
        pixels, flow, None, interpolation | cv2.WARP_RELATIVE_MAP, borderMode=cv2.BORDER_REPLICATE
    )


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
        difference = cv2.absdiff(self._source, _warp(last, flow, cv2.INTER_LINEAR))
        error = np.maximum.reduce(cv2.split(difference)).astype(np.float32)
        if error.mean() > _CUT:
            return None
        # Where something has just been uncovered the error is high, and the old paint must go.
        error = cv2.blur(cv2.dilate(cv2.blur(error, (3, 3)), np.ones((3, 3), np.uint8)), (3, 3))
        return Motion(flow, np.clip((_UNSURE - error) / (_UNSURE - _SURE), 0, 1))

    def blend(self, painted: Pixels, motion: Motion | None) -> Pixels:
        if motion and self._painted is not None and self._painted.shape == painted.shape:
            size = painted.shape[1::-1]
            stretch = np.divide(size, motion.trust.shape[::-1], dtype=np.float32)
            carried = _warp(self._painted, cv2.resize(motion.flow * stretch, size), cv2.INTER_CUBIC)
            share = cv2.resize(motion.trust * _CARRY, size)
            painted = cv2.blendLinear(carried, painted, share, 1 - share)
        self._painted = painted
        return painted

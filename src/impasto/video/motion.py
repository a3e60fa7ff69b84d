"""How one guide follows from another: the camera's motion, and each cell's."""

from dataclasses import dataclass

import cv2
import numpy as np

from impasto.video.grid import Pixels, blurred, by_cell, centres, ramp

STILL = np.eye(3)
# In the guide's pixels. Less than the first is noise; within the second, a cell follows the camera.
_UNMOVED, _FOLLOWS = 0.04, 0.3
# The camera has moved only if this share of the cells agree on how.
_AGREEING = 0.3


@dataclass(frozen=True)
class Motion:
    flow: Pixels
    """For each cell, the offset to where it is in the other guide."""
    camera: Pixels
    """The 3 × 3 matrix that does the same for the backdrop."""


def motion_between(now: Pixels, other: Pixels) -> Motion:
    """Of two grey guides."""
    finder = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    finder.setFinestScale(1)
    finder.setVariationalRefinementIterations(1)
    flow = by_cell(finder.calc(now, other, None))  # type: ignore[call-overload]
    camera = _camera(flow)
    rigid = offsets_of(camera, flow)
    # Flow is a little noisy everywhere, which would make the strokes swim.
    own = flow - rigid
    moves = ramp(blurred(cv2.magnitude(own[..., 0], own[..., 1]), 1), _UNMOVED, 3 * _UNMOVED)
    return Motion(rigid + moves[..., None] * own, camera)


def offsets_of(camera: Pixels, like: Pixels) -> Pixels:
    return cv2.transform(centres(like.shape[:2]), (camera - STILL)[:2])


def _camera(flow: Pixels) -> Pixels:
    places, some = (x[1::3, 1::3].reshape(-1, 2) for x in (centres(flow.shape[:2]), flow))
    if np.median(np.abs(some).max(1)) < _UNMOVED:
        return STILL
    matrix, agree = cv2.estimateAffine2D(
        places, places + some, ransacReprojThreshold=_FOLLOWS, maxIters=100
    )
    return np.vstack([matrix, STILL[2]]) if agree.mean() > _AGREEING else STILL

"""How one guide follows from another: the camera's motion, and each cell's."""

from dataclasses import dataclass

import cv2
import numpy as np

from impasto.video.grid import STRIDE, Pixels, blurred, by_cell, centres, grown, largest, ramp

STILL = np.eye(3)
# In the guide's pixels. Less than the first is noise; within the second, a cell follows the camera.
_UNMOVED, _FOLLOWS = 0.07, 0.3
# The range of levels that counts as detail, and the shares of the short and the long side that it
# must span.
_DETAIL, _SPREAD = 5, (0.4, 0.7)
# So that a plain picture, which says nothing, changes nothing.
_DAMPING = 50


@dataclass(frozen=True)
class Motion:
    flow: Pixels
    """For each cell, the offset to where it is in the other guide."""
    camera: Pixels
    """The 3 × 3 matrix that does the same for the backdrop."""
    detail: Pixels
    """For each cell, the usual range of levels between neighbouring pixels."""


def motion_between(now: Pixels, other: Pixels, closely: bool) -> Motion:
    """Of two grey guides. Looking `closely` takes three times as long."""
    finder = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    finder.setFinestScale(0 if closely else 1)
    finder.setVariationalRefinementIterations(1)
    flow = by_cell(finder.calc(now, other, None))  # type: ignore[call-overload]
    detail = by_cell(cv2.morphologyEx(cv2.blur(now, (3, 3)), cv2.MORPH_GRADIENT, np.ones((3, 3))))
    camera = _camera(detail >= _DETAIL, flow)
    if camera is not STILL:
        rough = offsets_of(camera, flow)
        camera[:2] += _remainder(now, other, camera, largest(abs(flow - rough)) < _FOLLOWS)
    rigid = offsets_of(camera, flow)
    # Flow is a little noisy everywhere, and a guess far from any detail. Strokes would swim in it.
    own = flow - rigid
    moves = ramp(blurred(cv2.magnitude(own[..., 0], own[..., 1]), 1), _UNMOVED, 3 * _UNMOVED)
    moves *= blurred(ramp(grown(detail, 2), _DETAIL / 2, _DETAIL), 1)
    return Motion(rigid + moves[..., None] * own, camera, detail)


def offsets_of(camera: Pixels, like: Pixels) -> Pixels:
    return cv2.transform(centres(like.shape[:2]), (camera - STILL)[:2])


def _camera(detail: Pixels, flow: Pixels) -> Pixels:
    """The motion that most of the detail shares, if that lies all over the picture. A plain wall
    has no say, and someone who walks in front of it is not the camera."""
    sides, voters = STRIDE * np.array(detail.shape[::-1]), np.s_[1::2, 1::2]
    places, some = (x[voters][detail[voters]] for x in (centres(detail.shape), flow))
    for _ in range(2):
        if len(places) < 8 or np.median(np.abs(some).max(1)) < _UNMOVED:
            break
        matrix, inliers = cv2.estimateAffine2D(
            places, places + some, ransacReprojThreshold=_FOLLOWS, maxIters=100
        )
        agree = np.asarray(inliers[:, 0], bool)
        if agree.sum() < 8:
            break
        low, high = np.percentile(places[agree], (1, 99), axis=0)
        if (((high - low) / sides)[np.argsort(sides)] > _SPREAD).all():
            unmoved = np.median(np.abs(some[agree]).max(1)) < _UNMOVED
            return STILL if unmoved else np.vstack([matrix, STILL[2]])
        places, some = places[~agree], some[~agree]
    return STILL


def _remainder(now: Pixels, other: Pixels, camera: Pixels, follows: Pixels) -> Pixels:
    """One step of Lucas and Kanade's over the cells that follow the camera. Flow is drawn to whole
    pixels, by enough to make a slow pan shiver."""
    soft, there = (blurred(grey.astype(np.float32), 1) for grey in (now, other))
    how = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    gap = soft - cv2.warpAffine(there, camera[:2], now.shape[::-1], flags=how)
    slopes = [cv2.Sobel(soft, -1, 1 - axis, axis, scale=1 / 8) for axis in (0, 1)]
    known = cv2.erode(follows.astype(np.uint8), np.ones((5, 5), np.uint8), borderValue=(0,)) > 0
    places = np.column_stack([centres(known.shape)[known], np.ones(known.sum())])
    weights = [[by_cell(a * b)[known] * places.T for b in (*slopes, gap)] for a in slopes]
    normal = np.block([[weight @ places for weight in row[:2]] for row in weights])
    damping = _DAMPING * np.diag([*np.square(now.shape[::-1]), 1] * 2)
    step = np.linalg.solve(normal + damping, np.concatenate([row[2].sum(1) for row in weights]))
    return np.asarray(step.reshape(2, 3))

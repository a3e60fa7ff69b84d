"""What a keyframe's paint did to each colour of its footage.

Whatever is taken from the footage goes through this. Otherwise a red flower that is painted orange
would have a red fringe. A colour that the keyframe lacks stays as it is.
"""

import cv2
import numpy as np

from impasto.video.grid import Pixels

_STEP, _BINS = 8, 32
# How far a colour's change reaches to others, in 8-bit levels; and the cells that count half.
_REACH, _FEW = 20.0, 0.05


def hue_table(colours: Pixels, tints: Pixels) -> Pixels:
    """For each colour, the usual one of the `tints` on it, without their change of lightness."""
    tints = np.dstack([tints - tints.mean(2, keepdims=True), np.ones(tints.shape[:2])])
    bins = _bins(colours).flatten()
    sums: Pixels = np.stack([np.bincount(bins, x, _BINS**3) for x in tints.reshape(-1, 4).T])
    sums, levels = sums.reshape(4, _BINS, _BINS, _BINS), _STEP * np.arange(_BINS)
    near = np.exp(-np.square((levels[:, None] - levels) / _REACH) / 2)
    for _ in range(3):
        sums = np.tensordot(sums, near, (1, 0))
    return np.ascontiguousarray((sums[:3] / (sums[3] + _FEW)).reshape(3, -1).T, np.float32)


def hues_for(picture: Pixels, table: Pixels) -> Pixels:
    return table.take(_bins(picture), 0)


def _bins(picture: Pixels) -> Pixels:
    steps = (picture // _STEP).astype(np.uint16)
    return cv2.transform(steps, np.array([[_BINS**2, _BINS, 1]], np.float32))

"""Bringing HDR and wide-gamut pictures and video into sRGB."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from PIL import ImageFilter

Values = NDArray[np.float64]

# Code points of ITU-T H.273.
PQ, HLG = 16, 18
BT2020, DCI_P3, DISPLAY_P3 = 9, 11, 12
_TO_SRGB = {
    BT2020: [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]],
    DCI_P3: [[1.1575, -0.155, -0.0025], [-0.0415, 1.0456, -0.0041], [-0.018, -0.0786, 1.0966]],
    DISPLAY_P3: [[1.2249, -0.2249, 0.0], [-0.0421, 1.0421, 0.0], [-0.0196, -0.0786, 1.0983]],
}
_WHITE_NITS = 203
_KNEE = 0.6
_GRID = 52  # Puts a node on every fifth 8-bit level.


def _pq_nits(signal: Values) -> Values:
    power = signal ** (1 / 78.84375)
    return 10_000 * (np.maximum(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)) ** (
        1 / 0.1593017578125
    )


def _hlg_nits(signal: Values) -> Values:
    """On BT.2100's reference display of 1,000 nits."""
    scene = np.where(
        signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    )
    luminance = scene @ np.array([0.2627, 0.6780, 0.0593])
    return np.asarray(1000 * scene * luminance[..., None] ** 0.2)


def to_srgb(signal: Values, transfer: int, primaries: int) -> Values:
    hdr = transfer in (PQ, HLG)
    if hdr:
        light = (_pq_nits if transfer == PQ else _hlg_nits)(signal) / _WHITE_NITS
    else:
        light = np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)
    if primaries in _TO_SRGB:
        light = np.maximum(light @ np.array(_TO_SRGB[primaries]).T, 0)
    if hdr:
        # Midtones stay as they are; highlights roll off towards white.
        excess = np.maximum(light - _KNEE, 0) / (1 - _KNEE)
        light = np.minimum(light, _KNEE) + (1 - _KNEE) * excess / (1 + excess)
    light = light.clip(0, 1)
    return np.where(light <= 0.0031308, light * 12.92, 1.055 * light ** (1 / 2.4) - 0.055)


@lru_cache(maxsize=4)
def srgb_filter(transfer: int, primaries: int) -> ImageFilter.Color3DLUT | None:
    """None for ordinary colours, which need no change."""
    if transfer not in (PQ, HLG) and primaries not in _TO_SRGB:
        return None
    blue, green, red = np.meshgrid(*[np.linspace(0, 1, _GRID)] * 3, indexing="ij")
    table = to_srgb(np.stack([red, green, blue], -1), transfer, primaries)
    return ImageFilter.Color3DLUT(_GRID, table.astype(np.float32))

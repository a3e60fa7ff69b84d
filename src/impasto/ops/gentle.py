"""A gentler painting: lighter strokes on more of the photo's own colours and shapes.

Fading the two pictures into each other would show both. So what the painting changed is split, by a
guided filter (He, Sun and Tang, 2010), into a tint that follows the photo's shapes and the strokes
that are left. The tint goes first, and the strokes last.
"""

import math

import torch.nn.functional as F
from torch import Tensor

from impasto.ops.colour import luminance

# At the composed size: the window, and the variance below which the photo counts as plain.
_WINDOW, _PLAIN = 9, 0.05**2


def fit_tint(photo: Tensor, painted: Tensor) -> tuple[Tensor, Tensor]:
    """Maps such that, nearby, painted − photo ≈ slope × the photo's luminance + offset."""

    def around(values: Tensor) -> Tensor:
        for window in ((_WINDOW, 1), (1, _WINDOW)):
            margin = [side // 2 for side in window]
            values = F.avg_pool2d(values, window, 1, margin, count_include_pad=False)
        return values

    tone, change = luminance(photo), painted - photo
    mean_tone, mean_change = around(tone), around(change)
    variance = around(tone * tone) - mean_tone * mean_tone
    slope = (around(tone * change) - mean_tone * mean_change) / (variance + _PLAIN)
    return around(slope), around(mean_change - slope * mean_tone)


def gentler(
    photo: Tensor, painted: Tensor, slope: Tensor, offset: Tensor, strength: float
) -> Tensor:
    """The photo at a strength of 0, and the painting at 1."""
    colours, strokes = strength * math.sqrt(strength), strength * (1.8 - 0.8 * strength)
    change = painted - photo
    marks = change - (slope * luminance(photo) + offset)
    return photo + change * colours + luminance(marks) * (strokes - colours)

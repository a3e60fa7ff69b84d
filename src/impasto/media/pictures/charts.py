"""Line charts, for loss curves."""

from collections.abc import Mapping, Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

_COLOURS = ("#1f77b4", "#d62728", "#2ca02c", "#9467bd", "#ff7f0e", "#17becf", "#8c564b", "#777777")
_LEFT, _TOP, _RIGHT, _BOTTOM = 60, 14, 520, 330
_POINTS = 120


def draw_curves(curves: Mapping[str, Sequence[float]]) -> Image.Image:
    """Values by step on a logarithmic axis, averaged in runs so the trend shows."""
    steps = max(map(len, curves.values()))
    lines = {
        name: np.log10(
            [max(run.mean(), 1e-6) for run in np.array_split(values, min(_POINTS, len(values)))]
        )
        for name, values in curves.items()
    }
    low = min(line.min() for line in lines.values()) - 0.02
    high = max(line.max() for line in lines.values()) + 0.02
    chart = Image.new("RGB", (760, 360), "white")
    pen, font = ImageDraw.Draw(chart), ImageFont.load_default(13)
    for share in np.linspace(0, 1, 6):
        y, x = _BOTTOM - share * (_BOTTOM - _TOP), _LEFT + share * (_RIGHT - _LEFT)
        pen.line((_LEFT, y, _RIGHT, y), "#dddddd")
        pen.text((_LEFT - 6, y), f"{10 ** (low + share * (high - low)):.3g}", "black", font, "rm")
        pen.text((x, _BOTTOM + 8), f"{share * steps:.0f}", "black", font, "mt")
    pen.text((_RIGHT + 30, _BOTTOM + 8), "steps", "black", font, "lt")
    for index, (name, line) in enumerate(lines.items()):
        xs = _LEFT + np.linspace(0, len(curves[name]) / steps, len(line)) * (_RIGHT - _LEFT)
        ys = _BOTTOM - (line - low) / (high - low) * (_BOTTOM - _TOP)
        colour = _COLOURS[index % len(_COLOURS)]
        pen.line(np.column_stack([xs, ys]).ravel().tolist(), colour, 2)
        pen.text((_RIGHT + 14, _TOP + 20 * index), name, colour, font)
    return chart

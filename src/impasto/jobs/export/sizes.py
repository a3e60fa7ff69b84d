"""Sizes, resampling, the mirrored frame and the noise, in a graph that takes any size.

A size is a value of two floats. Once an app fixes the input's size, all of them are constants.
"""

import math
from collections.abc import Callable

import numpy as np
import torch
from onnx import TensorProto

from impasto.jobs.export.graph import UNUSED, Value, join
from impasto.ops.noise import noise_tables
from impasto.ops.pyramid import LARGEST_STEP, LONG_SIDE, SHORT_SIDE
from impasto.ops.resample import BORDER

# The graph has as many finer levels as a photo with this long side gets.
_LONGEST = 2048


def size_of(picture: Value) -> Value:
    return picture.graph("Cast", picture.graph("Shape", picture), to=TensorProto.FLOAT).part(
        0, 2, 4
    )


def _whole(size: Value) -> Value:
    return size.graph("Cast", size, to=TensorProto.INT64)


def _scaled(size: Value, factor: Value) -> Value:
    return size.graph("Round", size * factor).clamp(1)


def _longer(size: Value) -> Value:
    return size.graph("Max", size.part(0, 0, 1), size.part(0, 1, 2))


def base_size(size: Value, brush: float) -> Value:
    long = _longer(size)
    short = size.sum(0, True) - long
    return _scaled(
        size, size.graph("Max", LONG_SIDE / long, SHORT_SIDE / short).clamp(0, 1) / brush
    )


def finer_sizes(base: Value, size: Value, brush: float) -> list[tuple[Value, Value]]:
    """Each level's size, and the size that it is painted at. That is one pixel, which has no detail
    to add, for a level that this photo is too small to need."""
    graph, ratio = size.graph, _longer(size) / _longer(base)
    most = math.ceil(math.log(_LONGEST / LONG_SIDE * brush, LARGEST_STEP) - 1e-9)
    needed = [graph("Ceil", (ratio - LARGEST_STEP**n - 1e-5).clamp(0, 1)) for n in range(most)]
    levels = []
    for later in reversed(range(most)):
        share = (-later / sum(needed[1:], needed[0]).clamp(1)).clamp(-1)
        level = _scaled(size, graph("Pow", ratio.clamp(1), share))
        levels.append((level, (level * needed[later]).clamp(1)))
    return levels


def resized(picture: Value, size: Value) -> Value:
    """Bilinearly, which is all that mobile runtimes have."""
    sizes = picture.graph("Concat", [1, 3], _whole(size), axis=0)
    return picture.graph("Resize", picture, UNUSED, UNUSED, sizes, mode="linear")


def cubic(x: Value) -> Value:
    near, far = x.clamp(0, 1), x.clamp(1, 2)
    return (1.5 * near - 2.5) * near * near + 1 - 0.5 * (far - 1) * (far - 2) * (far - 2)


def lanczos(x: Value) -> Value:
    x = x.clamp(1e-2, 3) * math.pi
    return x.graph("Sin", x) * x.graph("Sin", x / 3) / (x * x)


def resampled(picture: Value, size: Value, kernel: Callable[[Value], Value] = cubic) -> Value:
    """Antialiased as the command does it, by a product with a matrix for each axis. If the size
    stays the same, that work is done on one pixel and dropped."""
    graph, own = picture.graph, size_of(picture)
    changes = ((own - size) * (own - size)).sum(0, True).clamp(0, 1)
    old, new = ((sides * changes).clamp(1) for sides in (own, size))
    result = resized(picture, old)
    for axis in (1, 0):
        before, after = (sides.part(0, axis, axis + 1) for sides in (old, new))
        offsets = _centres(before).reshape(-1, 1) - _centres(after) * (before / after)
        taps = kernel((offsets * offsets).sqrt() / (before / after).clamp(1))
        result = graph("Transpose", result @ (taps / taps.sum(0, True)), perm=[0, 1, 3, 2])
    kept = resized(picture, (size * (1 - changes)).clamp(1)) * (1 - changes)
    return result * changes + kept


def _centres(length: Value) -> Value:
    """0.5, 1.5 and so on, as a row."""
    graph = length.graph
    sizes = graph("Concat", [1, 1, 1], _whole(length), axis=0)
    ends, mode = np.array([[[[0, 1]]]]), {"coordinate_transformation_mode": "align_corners"}
    line = graph("Resize", ends, UNUSED, UNUSED, sizes, mode="linear", **mode)
    return line.reshape(1, -1) * (length - 1) + 0.5


def framed(picture: Value, multiple: int, seed: int) -> tuple[Value, Value]:
    """In its mirrored frame, with the noise that goes there."""
    graph, most = picture.graph, BORDER + multiple
    size = graph("Ceil", (size_of(picture) + 2 * BORDER) / multiple) * multiple
    for axis in (2, 3):
        # Each backward slice starts at the last row, since on WebGPU it would anyway.
        back = picture.part(axis, -1, -2 - most, -1)
        # Beyond a very small picture's reflection, its first row repeats.
        after = join([back, *[picture.part(axis, 0, 1)] * most], axis).part(axis, 1, 1 + most)
        before = join([picture.part(axis, 0, BORDER + 1), after], axis).part(axis, 0, BORDER + 1)
        picture = join([before.part(axis, -1, -1 - BORDER, -1), picture, after], axis)
    values, signs = (
        graph(
            "Tile",
            torch.roll(table, (BORDER, BORDER), (0, 1))[None, None],
            graph("Concat", [1, 1], _whole(graph("Ceil", size / len(table))), axis=0),
        )
        for table in noise_tables(seed)
    )
    return cropped(picture, 0, size), cropped(values, 0, size) * cropped(signs, 0, size)


def cropped(picture: Value, start: int, size: Value) -> Value:
    return picture.graph("Slice", picture, [start] * 2, _whole(size + np.float32(start)), [2, 3])

"""A picture's palette inside a graph, and the linear maps between palettes."""

from dataclasses import dataclass
from typing import Any

import torch

from impasto.jobs.export.graph import Value
from impasto.ops.colour import Palette, iterated_roots


@dataclass(frozen=True)
class Tones:
    """A mean, 1 × 3 × 1 × 1, and two 1 × 3 × 3 matrices: a square root of the covariance, and the
    inverse root of the covariance with its floor. Each is a tensor or a value."""

    mean: Any
    root: Any
    inverse: Any

    @staticmethod
    def known(palette: Palette, floor: float) -> Tones:
        mean = palette.mean[..., None, None]
        return Tones(mean, palette.root(), palette.inverse_root(floor, "sqrt"))

    @staticmethod
    def of(picture: Value, floor: float) -> Tones:
        graph = picture.graph
        mean = graph("GlobalAveragePool", picture)
        centred = picture - mean
        # Means of products: a sum over all pixels would overflow where a runtime uses float16.
        rows = (graph("GlobalAveragePool", centred * centred.part(1, n, n + 1)) for n in range(3))
        covariance: Any = graph("Concat", *rows, axis=1).reshape(1, 3, 3)
        root, _ = iterated_roots(covariance, 1e-7, torch.eye(3))
        return Tones(mean, root, iterated_roots(covariance, floor, torch.eye(3))[1])


def mixed(picture: Value, matrix: Any) -> Value:
    """Each pixel times a 3 × 3 matrix."""
    if isinstance(matrix, torch.Tensor):
        return picture.graph("Conv", picture, matrix.view(3, 3, 1, 1))
    red, green, blue = (picture.part(1, n, n + 1) for n in range(3))
    columns: list[Value] = [matrix.part(2, n, n + 1).reshape(1, 3, 1, 1) for n in range(3)]
    return red * columns[0] + green * columns[1] + blue * columns[2]

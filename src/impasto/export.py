"""A style as one ONNX file, with the colour match and the noise inside."""

from dataclasses import dataclass, replace
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from impasto.errors import require
from impasto.networks.generated import EPSILON
from impasto.networks.style_model import StyleModel
from impasto.networks.tiling import BORDER
from impasto.ops.colour import Factor, Palette
from impasto.ops.noise import noise_at, noise_tables
from impasto.ops.resample import mirrored

_NEWTON_STEPS = 16


@dataclass(frozen=True)
class _PhotoPalette(Palette):
    def inverse_root(self, floor: float, factor: Factor) -> Tensor:
        """By Newton–Schulz steps, since ONNX has no eigendecomposition."""
        identity = torch.eye(3)
        matrix = self.covariance + floor * identity
        trace = (matrix * identity).sum()
        root, inverse = matrix / trace, identity
        for _ in range(_NEWTON_STEPS):
            step = (3 * identity - inverse @ root) / 2
            root, inverse = root @ step, step @ inverse
        return inverse / trace.sqrt()


@dataclass(frozen=True)
class _PaintingPalette(Palette):
    known_root: Tensor

    def root(self, floor: float = 0.0, factor: Factor = "sqrt") -> Tensor:
        return self.known_root


def _norm(name: str, features: Tensor, gain: Tensor, bias: Tensor) -> Tensor:
    return F.instance_norm(features, weight=gain, bias=bias, eps=EPSILON)


class _Graph(nn.Module):
    def __init__(self, model: StyleModel, seed: int) -> None:
        super().__init__()
        model = model.to(torch.device("cpu"), torch.float32)
        palette = _PaintingPalette(
            model.palette.mean, model.palette.covariance, model.palette.root()
        )
        self._model, self._tables = replace(model, palette=palette), noise_tables(seed)

    def forward(self, photo: Tensor) -> Tensor:
        multiple, (height, width) = self._model.multiple, photo.shape[2:]
        rows, columns = (
            torch.arange((side + 2 * BORDER + multiple - 1) // multiple * multiple) - BORDER
            for side in (height, width)
        )
        padded = photo.index_select(2, mirrored(rows, height)).index_select(
            3, mirrored(columns, width)
        )
        palette = Palette.of(photo)
        source = _PhotoPalette(palette.mean, palette.covariance)
        painted = self._model(padded, source, noise_at(self._tables, rows, columns), _norm)
        return (
            painted.index_select(2, torch.arange(height) + BORDER)
            .index_select(3, torch.arange(width) + BORDER)
            .clamp(0, 1)
        )


def to_onnx(model: StyleModel, seed: int = 0) -> bytes:
    """Input `photo` and output `painting`: float RGB, 1 × 3 × H × W, from 0 to 1."""
    require("exporting", "onnx", "onnxscript")
    sides = {2: torch.export.Dim.DYNAMIC, 3: torch.export.Dim.DYNAMIC}
    program = torch.onnx.export(
        _Graph(model, seed).eval(),
        (torch.zeros(1, 3, 67, 99),),
        input_names=["photo"],
        output_names=["painting"],
        dynamic_shapes=(sides,),
        opset_version=18,
        verbose=False,
    )
    assert program is not None
    proto = program.model_proto
    # The exporter notes each node's Python stack, with the paths of the user's machine.
    graph = proto.graph
    part: Any
    for part in (proto, graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        del part.metadata_props[:]
    del graph.value_info[:]
    for value in (*graph.input, *graph.output):
        height, width = value.type.tensor_type.shape.dim[2:]
        height.dim_param, width.dim_param = "height", "width"
    return bytes(proto.SerializeToString())

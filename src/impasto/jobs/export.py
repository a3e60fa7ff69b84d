"""A style as one ONNX file, with the colour match and the noise inside."""

from typing import Any

import torch

from impasto.errors import require
from impasto.style_network import StyleNetwork


def to_onnx(network: StyleNetwork) -> bytes:
    """Input `photo` and output `painting`: float RGB, 1 × 3 × H × W, from 0 to 1."""
    require("exporting", "onnx", "onnxscript")
    sides = {2: torch.export.Dim.DYNAMIC, 3: torch.export.Dim.DYNAMIC}
    program = torch.onnx.export(
        network.cpu(),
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

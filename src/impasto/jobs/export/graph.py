"""Stand-ins for tensors that write an ONNX graph as torch code runs on them.

Torch's own exporter takes ten seconds, and chooses operators that mobile runtimes lack. This knows
just the calls that the painting networks make, and a plain operator for each.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
import torch
import torch.nn.functional as F
from onnx import helper, numpy_helper
from torch import Tensor

from impasto.networks.generated import EPSILON

_OPSET, _IR_VERSION = 18, 8
_END = 2**31 - 1
UNUSED = np.zeros(0)
"""For an input left out. The mobile checker takes a nameless one for one of unknown shape."""


class Graph:
    def __init__(self) -> None:
        self._nodes: dict[str, onnx.NodeProto] = {}
        self._constants: dict[tuple[object, ...], onnx.TensorProto] = {}

    def __call__(self, operator: str, *inputs: Any, **attributes: Any) -> Value:
        """An input may be a value, a tensor, a number or a list of whole numbers. The last may
        be None."""
        names = [self._name(item) for item in inputs if item is not None]
        name = f"{operator}_{len(self._nodes)}"
        node = helper.make_node(operator, names, [name], name, **attributes)
        # What has been computed once is used again.
        return Value(self, self._nodes.setdefault(repr((operator, names, attributes)), node).name)

    def serialise(self, source: Value, result: Value, name: str) -> bytes:
        """With one picture in and one out, and only what that needs."""
        nodes, needed = [helper.make_node("Identity", [result.name], [name])], {result.name}
        for node in reversed(self._nodes.values()):
            if node.output[0] in needed:
                nodes.insert(0, node)
                needed.update(node.input)
        ports = (
            [helper.make_tensor_value_info(port, onnx.TensorProto.FLOAT, [1, 3, "height", "width"])]
            for port in (source.name, name)
        )
        constants = [tensor for tensor in self._constants.values() if tensor.name in needed]
        model = helper.make_model(
            helper.make_graph(nodes, "impasto", next(ports), next(ports), constants),
            opset_imports=[helper.make_opsetid("", _OPSET)],
            ir_version=_IR_VERSION,
        )
        return bytes(model.SerializeToString())

    def _name(self, item: Any) -> str:
        if isinstance(item, Value):
            return item.name
        if isinstance(item, Tensor):
            item = item.detach().cpu().numpy()
        array = np.asarray(item, np.int64 if isinstance(item, list) else np.float32)
        # The same weights serve every level, and are stored once.
        key = array.dtype, array.shape, array.tobytes()
        if key not in self._constants:
            self._constants[key] = numpy_helper.from_array(array, f"c{len(self._constants)}")
        return self._constants[key].name


def _binary(operator: str, swapped: bool = False) -> Callable[[Value, Any], Value]:
    return lambda a, b: a.graph(operator, b, a) if swapped else a.graph(operator, a, b)


@dataclass(frozen=True, eq=False)
class Value:
    graph: Graph
    name: str

    dtype, device, is_cpu = torch.float32, torch.device("cpu"), False
    __add__ = __radd__ = add_ = _binary("Add")
    __mul__ = __rmul__ = _binary("Mul")
    __sub__, __rsub__ = _binary("Sub"), _binary("Sub", swapped=True)
    __truediv__, __rtruediv__ = _binary("Div"), _binary("Div", swapped=True)
    __matmul__, __rmatmul__ = _binary("MatMul"), _binary("MatMul", swapped=True)

    def contiguous(self, **_: object) -> Value:
        return self

    def relu_(self) -> Value:
        return self.graph("Relu", self)

    def sqrt(self) -> Value:
        return self.graph("Sqrt", self)

    def clamp(self, low: float, high: float | None = None) -> Value:
        return self.graph("Clip", self, low, high)

    def sum(self, axis: int, keepdim: bool) -> Value:
        """Over a picture's colours, as a convolution; or down sizes and weights."""
        if axis == 1:
            return self.graph("Conv", self, torch.ones(1, 3, 1, 1))
        return self.graph("ReduceSum", self, [axis], keepdims=int(keepdim))

    def reshape(self, *shape: int) -> Value:
        return self.graph("Reshape", self, list(shape))

    def part(self, axis: int, start: int, stop: int, step: int = 1) -> Value:
        return self.graph("Slice", self, [start], [stop], [axis], [step])

    def new_tensor(self, values: Any) -> Tensor:
        return torch.tensor(values)

    @classmethod
    def __torch_function__(cls, function: Any, _: Any, given: Any, named: Any = None) -> Value:
        return _CALLS[function](*given, **(named or {}))


def join(parts: Sequence[Value], axis: int) -> Value:
    return parts[0].graph("Concat", *parts, axis=axis)


def instance_norm(name: str, features: Any, gain: Tensor, bias: Tensor) -> Any:
    """Spelled out, since only one of the mobile runtimes has the operator."""
    centred = features - features.graph("GlobalAveragePool", features)
    variance = features.graph("GlobalAveragePool", centred * centred)
    return centred * (gain.view(1, -1, 1, 1) / (variance + EPSILON).sqrt()) + bias.view(1, -1, 1, 1)


def _repeat_edge(x: Value, margins: Sequence[int], **_: object) -> Value:
    for axis in (2, 3):
        first, last = [x.part(axis, 0, 1)] * margins[0], [x.part(axis, -1, _END)] * margins[0]
        x = join([*first, x, *last], axis)
    return x


def _convolve(
    x: Value, kernel: Tensor, bias: Tensor | None = None, stride: int = 1, groups: int = 1
) -> Value:
    return x.graph("Conv", x, kernel, bias, strides=[stride] * 2, group=groups)


def _transposed(
    x: Value, kernel: Tensor, _bias: None, stride: int, margin: int, extra: int, groups: int
) -> Value:
    """Cropping less at the far side stands for output padding, which Core ML lacks."""
    pads = [margin] * 2 + [margin - extra] * 2
    return x.graph("ConvTranspose", x, kernel, strides=[stride] * 2, pads=pads, group=groups)


def _average(x: Value, side: Any, stride: int = 0, margin: Any = 0, **_: object) -> Value:
    window, steps, margins = (
        np.broadcast_to(n, 2).tolist() for n in (side, stride or side, margin)
    )
    return x.graph("AveragePool", x, kernel_shape=window, strides=steps, pads=2 * margins)


def _enlarge(x: Value, scale_factor: float, mode: str = "nearest", **_: object) -> Value:
    scales = np.array([1, 1, scale_factor, scale_factor])
    return x.graph("Resize", x, UNUSED, scales, mode=mode.removeprefix("bi"))


def _unshuffle(x: Value, side: int) -> Value:
    """Of the photo and its noise, as a convolution that only picks."""
    return _convolve(x, torch.eye(4 * side**2).view(-1, 4, side, side), stride=side)


_CALLS: dict[object, Callable[..., Value]] = {
    torch.cat: join,
    F.pad: _repeat_edge,
    F.conv2d: _convolve,
    F.conv_transpose2d: _transposed,
    F.avg_pool2d: _average,
    F.interpolate: _enlarge,
    F.pixel_unshuffle: _unshuffle,
    **{
        getattr(Tensor, name): lambda a, b, operator=operator: b.graph(operator, a, b)
        for name, operator in {
            "add": "Add",
            "sub": "Sub",
            "mul": "Mul",
            "div": "Div",
            "matmul": "MatMul",
        }.items()
    },
}

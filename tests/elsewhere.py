"""A stand-in for a GPU: tensors that compute on the CPU, but refuse to mix with its tensors."""

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

DEVICE, _CPU = torch.device("xpu"), torch.device("cpu")
# As on a real one, these take tensors from anywhere.
_CROSSING = {
    torch._C._nn._parse_to,
    Tensor.copy_,
    Tensor.data.__set__,
    torch._has_compatible_shallow_copy_type,
}
_INDEXING = {Tensor.__getitem__, Tensor.__setitem__}


def _is_there(tensor):
    return getattr(tensor.untyped_storage(), "there", False)


def _leaves(value):
    """Several times as quick as torch's pytrees, which counts at every call of an operator."""
    if isinstance(value, tuple | list):
        return [leaf for item in value for leaf in _leaves(item)]
    return [value]


def _on_cpu(value):
    return _CPU if isinstance(value, torch.device) else value


class Elsewhere(TorchFunctionMode):
    def __torch_function__(self, function, types, arguments=(), named=None):
        named = named or {}
        values = _leaves([*arguments, *named.values()])
        tensors = [value for value in values if isinstance(value, Tensor)]
        there = any(map(_is_there, tensors))
        if function == Tensor.device.__get__ and there:
            return DEVICE
        if function in _CROSSING:
            return function(*arguments, **named)
        assert not (there and function is Tensor.numpy), "numpy needs a tensor on the CPU"
        moves = function in (Tensor.to, Tensor.cpu)
        if devices := [value for value in values if isinstance(value, torch.device)]:
            there = devices[0] == DEVICE
        elif moves:
            there = function is Tensor.to and _is_there(tensors[-1])
        elif there and not (function in _INDEXING and _is_there(tensors[0])):
            strays = [tensor for tensor in tensors if not _is_there(tensor) and tensor.ndim]
            assert not strays, f"{function.__name__} got a tensor on the CPU"
        arguments, named = map(_on_cpu, arguments), {k: _on_cpu(v) for k, v in named.items()}
        assert not (there and named.get("generator")), "the generator is the CPU's"
        result = function(*arguments, **named)
        if moves and there != _is_there(tensors[0]):
            result = result.clone()
        for found in _leaves(result):
            if isinstance(found, Tensor):
                found.untyped_storage().there = there
        return result

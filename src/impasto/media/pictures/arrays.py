"""Pictures from NumPy arrays and torch tensors. Importing this does not import torch."""

from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from impasto.errors import PictureError


@runtime_checkable
class TorchTensor(Protocol):
    def detach(self) -> Any: ...

    def is_floating_point(self) -> bool: ...


def from_array(array: NDArray[Any], name: str = "an array") -> Image.Image:
    if array.ndim not in (2, 3) or array.shape[2:] not in ((), (1,), (3,), (4,)):
        raise PictureError(f"{name} must be H × W, H × W × 3 or H × W × 4, not {array.shape}")
    if array.dtype != np.uint8:
        values = array / (65535 if array.dtype == np.uint16 else 1)
        if not np.all((values > -0.01) & (values < 1.01)):
            raise PictureError(f"{name} must be uint8, uint16, or floats from 0 to 1")
        array = (values.clip(0, 1) * 255).round().astype(np.uint8)
    return Image.fromarray(array[..., 0] if array.shape[2:] == (1,) else array)


def from_tensor(source: TorchTensor) -> Image.Image:
    tensor = source.detach().cpu()
    if tensor.ndim < 2 or tensor.shape[:-2] not in ((), (1,), (3,), (4,), (1, 1), (1, 3), (1, 4)):
        raise PictureError(
            "a tensor must be C × H × W with 1, 3 or 4 channels, or a batch of one, "
            f"not {tuple(tensor.shape)}"
        )
    # NumPy has no bfloat16.
    array = (tensor.float() if tensor.is_floating_point() else tensor).numpy()
    channels = array[(0,) * (array.ndim - 3)] if array.ndim > 2 else array[None]
    return from_array(np.moveaxis(channels, 0, -1), "a tensor")

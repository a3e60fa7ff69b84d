"""Between Pillow's pictures and tensors (float, NCHW, sRGB, 0 to 1)."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor

from impasto.ops.tiles import strips

# Both directions go by strips, so a 100 MP picture never has a second float copy.


def to_tensor(image: Image.Image) -> Tensor:
    tensor = torch.empty(1, len(image.getbands()), image.height, image.width)
    for rows in strips((image.height, image.width)):
        strip = np.array(image.crop((0, rows.start, image.width, rows.stop)))
        tensor[0, :, rows] = torch.from_numpy(np.atleast_3d(strip)).permute(2, 0, 1)
    return tensor.div_(255)


def to_array(tensor: Tensor, bits: int = 8) -> NDArray[Any]:
    """The first picture of a batch as H × W × C whole numbers."""
    _, channels, height, width = tensor.shape
    array = np.empty((height, width, channels), f"uint{bits}")
    for rows in strips((height, width)):
        strip = tensor[0, :, rows].detach().float().clamp(0, 1).mul_(2**bits - 1)
        torch.from_numpy(array[rows]).copy_(strip.round_().permute(1, 2, 0))
    return array


def to_image(tensor: Tensor) -> Image.Image:
    return Image.fromarray(to_array(tensor))

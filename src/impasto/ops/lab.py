"""CIELAB, where a distance is about as large as it looks. Lightness runs from 0 to 100."""

import torch
from torch import Tensor

from impasto.ops.colour import affine

# Divided by the white of D65.
_XYZ = torch.tensor(
    [[0.43395, 0.37622, 0.18983], [0.21267, 0.71516, 0.07217], [0.01776, 0.10948, 0.87276]],
    dtype=torch.float32,
    device="cpu",
)
_LAB = _XYZ.new_tensor([[0, 116, 0], [500, -500, 0], [0, 200, -200]])
_KNEE = 6 / 29


def _mixed(pictures: Tensor, matrix: Tensor, offset: tuple[float, ...] = (0, 0, 0)) -> Tensor:
    return affine(pictures, matrix.to(pictures), pictures.new_tensor(offset))


def to_lab(pictures: Tensor) -> Tensor:
    rgb = pictures.clamp(0, 1)
    curved = ((rgb + 0.055) / 1.055).log_().mul_(2.4).exp_()
    xyz = _mixed(torch.where(rgb > 0.04045, curved, rgb / 12.92), _XYZ)
    roots = torch.where(xyz > _KNEE**3, xyz.log().div_(3).exp_(), xyz / (3 * _KNEE**2) + 4 / 29)
    return _mixed(roots, _LAB, (-16, 0, 0))


def from_lab(lab: Tensor) -> Tensor:
    """Colours that sRGB lacks are clipped."""
    roots = _mixed(lab, _LAB.inverse(), (4 / 29,) * 3)
    xyz = torch.where(roots > _KNEE, roots**3, 3 * _KNEE**2 * (roots - 4 / 29))
    light = _mixed(xyz, _XYZ.inverse()).clamp_(0, 1)
    return torch.where(
        light > 0.0031308, 1.055 * light.log().div_(2.4).exp_() - 0.055, 12.92 * light
    )

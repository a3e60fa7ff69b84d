"""Colour statistics, and the linear maps between them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor

from impasto.ops.resample import averaged

# Added to a covariance before it is inverted, so flat and grey pictures stay finite
# and JPEG's chroma noise is not blown up into colour.
VARIANCE_FLOOR = 0.02**2
# A painting is recoloured more exactly than a photo is whitened: its noise is brushwork.
RECOLOUR_FLOOR = 0.004**2
LUMA = (0.299, 0.587, 0.114)

Factor = Literal["cholesky", "sqrt"]


@dataclass(frozen=True)
class Palette:
    """The RGB mean (N × 3) and covariance (N × 3 × 3) of a batch of pictures."""

    mean: Tensor
    covariance: Tensor

    @staticmethod
    def of(pictures: Tensor) -> Palette:
        pixels = pictures.flatten(2)
        mean = pixels.mean(2)
        centred = pixels - mean[..., None]
        return Palette(mean, centred @ centred.mT / pixels.shape[2])

    @staticmethod
    def sampled(picture: Tensor) -> Palette:
        """From about a quarter of a million evenly spread pixels, or all if there are few."""
        step = max(1, round((picture.shape[2] * picture.shape[3]) ** 0.5 / 512))
        return Palette.of(picture[..., ::step, ::step])

    @staticmethod
    def blend(palettes: Sequence[Palette], shares: Sequence[float]) -> Palette:
        return Palette(
            weighted_sum([p.mean for p in palettes], shares),
            weighted_sum([p.covariance for p in palettes], shares),
        )

    def to(self, device: torch.device) -> Palette:
        return Palette(self.mean.to(device), self.covariance.to(device))

    def root(self, floor: float = 0.0, factor: Factor = "sqrt") -> Tensor:
        """A matrix R with R Rᵀ = covariance + floor · I."""
        # On the CPU, since Apple's MPS has neither eigh nor float64.
        matrix = self.covariance.cpu().double() + floor * torch.eye(3)
        if factor == "cholesky":
            root: Tensor = torch.linalg.cholesky(matrix + 1e-7 * torch.eye(3))
        else:
            values, vectors = torch.linalg.eigh(matrix)
            root = vectors * values.clamp_min(0).sqrt()[:, None] @ vectors.mT
        return root.float().to(self.mean.device)

    def axes(self) -> Tensor:
        """The principal directions of its colours, as rows."""
        vectors: Tensor = torch.linalg.eigh(self.covariance.cpu()).eigenvectors
        return vectors.mT.to(self.mean.device)

    def inverse_root(self, floor: float, factor: Factor) -> Tensor:
        inverse: Tensor = torch.linalg.inv(self.root(floor, factor).cpu())
        return inverse.to(self.mean.device)

    def whitening(
        self, floor: float = VARIANCE_FLOOR, factor: Factor = "sqrt"
    ) -> tuple[Tensor, Tensor]:
        """The matrix and offset that map this palette to zero mean and unit covariance."""
        inverse = self.inverse_root(floor, factor)
        return inverse, -(inverse @ self.mean[..., None])[..., 0]

    def whiten(
        self, pictures: Tensor, floor: float = VARIANCE_FLOOR, factor: Factor = "sqrt"
    ) -> Tensor:
        return affine(pictures, *self.whitening(floor, factor))

    def colour(self, white: Tensor, factor: Factor = "sqrt") -> Tensor:
        """Give whitened pictures this palette."""
        return affine(white, self.root(factor=factor), self.mean)


def iterated_roots(covariance: Tensor, floor: float, identity: Tensor) -> tuple[Tensor, Tensor]:
    """The square root of covariance + floor · I, and its inverse, by Newton–Schulz steps: ONNX has
    no eigendecomposition, nor grey a gradient of one."""
    matrix = covariance + floor * identity
    trace = identity.sum(0, True) @ (matrix * identity) @ identity.sum(1, True)
    root, inverse = matrix / trace, identity
    # The least that an eigenvalue's root can be. Each step is stretched to raise it most.
    least = floor**0.5
    while least < 1 - 1e-6:
        stretch = (3 / (1 + least + least**2)) ** 0.5 if least > 0.1 else 1.6
        step = (inverse @ root) * (-0.5 * stretch**3) + 1.5 * stretch * identity
        root, inverse = root @ step, step @ inverse
        least *= stretch * (1.5 - 0.5 * (stretch * least) ** 2)
    return root * trace.sqrt(), inverse / trace.sqrt()


def weighted_sum(tensors: Sequence[Tensor], shares: Sequence[float]) -> Tensor:
    return torch.stack([t * share for t, share in zip(tensors, shares, strict=True)]).sum(0)


def affine(pictures: Tensor, matrix: Tensor, offset: Tensor) -> Tensor:
    """x′ = Ax + b at every pixel, with one A and b for each picture or one for all."""
    return add_mixed(
        offset[..., None, None].expand(pictures.shape).clone(memory_format=torch.contiguous_format),
        pictures,
        matrix,
    )


def add_mixed(total: Tensor, pictures: Tensor, matrix: Tensor) -> Tensor:
    """total += Ax at every pixel. A matrix product would use one thread, and take no less."""
    for channel, column in zip(pictures.split(1, 1), matrix.unbind(-1), strict=True):
        total.addcmul_(channel, column[..., None, None])
    return total


def match_colours(
    pictures: Tensor, target: Palette, factor: Factor = "sqrt", floor: float = VARIANCE_FLOOR
) -> Tensor:
    """The linear colour match of Gatys and others (2016). The result is not clamped."""
    return target.colour(Palette.of(pictures).whiten(pictures, floor, factor), factor)


def luminance(pictures: Tensor) -> Tensor:
    """Y of YIQ, as one channel."""
    return (pictures * pictures.new_tensor(LUMA).view(1, 3, 1, 1)).sum(1, keepdim=True)


def grey(pictures: Tensor) -> Tensor:
    return luminance(pictures).repeat(1, 3, 1, 1)


def with_luminance(pictures: Tensor, source: Tensor) -> Tensor:
    """Y from `source`, I and Q from `pictures`: a grey shift changes Y and nothing else."""
    return pictures + (luminance(source) - luminance(pictures))


def colour_quantiles(pictures: Tensor, count: int) -> Tensor:
    """N × 13 × count quantiles of the colours along 13 fixed directions.

    The directions are a cube's axes and diagonals in an opponent colour space, where a step
    in hue counts about as much as it does to the eye.
    """
    cube = torch.cartesian_prod(*[torch.tensor([-1.0, 0.0, 1.0])] * 3)[14:]
    opponent = torch.tensor([[0.3, 0.6, 0.1], [0.9, -1.2, 0.3], [0.3, 0.7, -1.0]])
    directions = (F.normalize(cube, dim=1) @ opponent).to(pictures.device)
    step = max(1, round((pictures.shape[2] * pictures.shape[3] / 2048) ** 0.5)) | 1
    ranked = (directions @ pictures[..., ::step, ::step].flatten(2)).sort(2).values
    return averaged(ranked, (ranked.shape[1], count))

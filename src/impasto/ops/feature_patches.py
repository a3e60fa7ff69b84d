"""Matching feature patches, for style swap (Chen and Schmidt, 2016) and MRF (Li and Wand, 2016)."""

import math
from collections.abc import Iterator, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from impasto.ops.resample import pad_to, size_of

# Correlations held at once: 64 MB, however large the two pictures are.
CHUNK_VALUES = 1 << 24
# Large patches are fewer, so that a bank stays within 256 MB.
_BANK_VALUES = 1 << 26


def patch_bank(features: Tensor, side: int, most: int) -> Tensor:
    """At most about `most` evenly spread patches of one map, as K × C × side × side."""
    features = pad_to(features, (side, side))
    height, width = (length - side + 1 for length in size_of(features))
    most = min(most, _BANK_VALUES // (features.shape[1] * side**2))
    step = math.ceil((height * width / most) ** 0.5)
    patches = features[0].unfold(1, side, step).unfold(2, side, step)
    bank = patches.permute(1, 2, 0, 3, 4).flatten(0, 1)
    return bank.contiguous(memory_format=torch.channels_last)


def pooled_bank(styles: Sequence[Tensor], shares: Sequence[float], side: int, most: int) -> Tensor:
    """Patches of several styles: the largest share offers the most, the others in proportion."""
    offered = min(most, *(style[0, 0].numel() for style in styles)) if len(styles) > 1 else most
    banks = [
        patch_bank(style, side, max(1, round(offered * share / max(shares))))
        for style, share in zip(styles, shares, strict=True)
    ]
    return torch.cat(banks)


@torch.no_grad()
def nearest_patches(features: Tensor, bank: Tensor, stride: int) -> Tensor:
    """For each patch of the map, the index in the bank of highest normalised correlation."""
    side = bank.shape[-1]
    norms = bank.float().square().sum((1, 2, 3), keepdim=True).sqrt()
    filters = (bank / (norms + 1e-8)).to(features.dtype)
    height, width = ((length - side) // stride + 1 for length in size_of(features))
    rows = max(1, CHUNK_VALUES // (width * len(bank)))
    found = []
    for top in range(0, height, rows):
        band = features[:, :, top * stride : (min(top + rows, height) - 1) * stride + side]
        scores = F.conv2d(
            band.contiguous(memory_format=torch.channels_last), filters, stride=stride
        )
        found.append(scores[0].permute(1, 2, 0).max(2).indices)
    return torch.cat(found)


def matches(features: Tensor, bank: Tensor, stride: int) -> Iterator[tuple[slice, slice, Tensor]]:
    """For each place in a patch: the positions it covers, and the matched values there."""
    nearest, side = nearest_patches(features, bank, stride), bank.shape[-1]
    for i in range(side):
        for j in range(side):
            rows = slice(i, i + (nearest.shape[0] - 1) * stride + 1, stride)
            columns = slice(j, j + (nearest.shape[1] - 1) * stride + 1, stride)
            yield rows, columns, bank[:, :, i, j][nearest].permute(2, 0, 1)


def patch_error(features: Tensor, bank: Tensor, stride: int = 1) -> Tensor:
    """Σ ‖patch − nearest patch‖², and the number of values summed."""
    features = pad_to(features, size_of(bank))
    error, count = features.new_zeros((), dtype=torch.float32), 0
    for rows, columns, values in matches(features, bank, stride):
        error = error + (features[0, :, rows, columns].float() - values).square().sum()
        count += values.numel()
    return torch.stack([error, error.new_tensor(count)])

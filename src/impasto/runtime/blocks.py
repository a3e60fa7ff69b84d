"""Features of a picture of any size, in blocks with margins that make them exact."""

from collections.abc import Collection

import torch
from torch import Tensor

from impasto.networks.thin import Thin
from impasto.networks.vgg import Vgg
from impasto.ops.resample import size_of
from impasto.ops.tiles import Span, spans

BLOCK = 640

Extractor = Vgg | Thin


def blocks_of(
    network: Extractor, picture: Tensor, layers: Collection[str], block: int | None
) -> list[tuple[Span, Span]]:
    height, width = size_of(picture)
    side = block or (max(height, width) if height * width <= BLOCK**2 else BLOCK)
    down, across = (
        spans(n, side, network.reach(layers), max(map(network.stride, layers)))
        for n in (height, width)
    )
    return [(rows, columns) for rows in down for columns in across]


def owned_features(
    network: Extractor,
    block: Tensor,
    rows: Span,
    columns: Span,
    layers: Collection[str],
    padding: str = "constant",
) -> dict[str, Tensor]:
    found = network(block, layers, padding)
    if (rows.own, columns.own) == (rows.read, columns.read):
        return found
    return {
        name: f[..., rows.inside(network.stride(name)), columns.inside(network.stride(name))]
        for name, f in found.items()
    }


@torch.no_grad()
def features_of(
    network: Extractor, picture: Tensor, layers: Collection[str], padding: str = "constant"
) -> dict[str, Tensor]:
    """The maps of a picture of any size, without holding its early layers whole."""
    maps: dict[str, Tensor] = {}
    for rows, columns in blocks_of(network, picture, layers, None):
        block = picture[..., rows.read, columns.read]
        for name, part in owned_features(network, block, rows, columns, layers, padding).items():
            step = network.stride(name)
            if name not in maps:
                height, width = (-(-side // step) for side in size_of(picture))
                maps[name] = part.new_empty(1, height, width, part.shape[1]).permute(0, 3, 1, 2)
            maps[name][..., rows.overall(step), columns.overall(step)] = part
    return maps

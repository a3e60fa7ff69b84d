"""From a coarse map of a region to a matte whose edges are the picture's own, at any size.

On a small copy, pixels near the outline join the side whose nearby colours they share. The
outline is then drawn at full size, by how far each pixel lies between the two sides' colours.
"""

from itertools import product

import torch
import torch.nn.functional as F
from PIL import Image
from PIL.Image import Resampling
from torch import Tensor

from impasto.media.pictures.tensors import to_tensor
from impasto.ops.filters import gaussian
from impasto.ops.guided import guided
from impasto.ops.resample import resize, size_of
from impasto.painting.seeing.regions import decided
from impasto.size import cells_of, with_area

_AREA = 200_000  # Of the small copy, in whose pixels all lengths here are given.
_CELL = 24  # Colours are counted in cells of this side.
_ELSEWHERE = 0.1  # How much the colours of distant cells count.
_COLOURS = 400  # Only the commonest are told apart.
_TILE = 256  # The matte is drawn in tiles of this side, so that memory stays small.
# Lightness and two hues, in steps that are about as far as one surface's colours stray.
_STEPS = torch.tensor([[7.0, 13.0, 4.0], [30.0, -30.0, 0.0], [-14.0, -14.0, 28.0]])


def small_copy(picture: Image.Image) -> Tensor:
    width, height = (min(side, _AREA // 64) for side in with_area(picture.size, _AREA))
    return to_tensor(picture.resize((width, height), Resampling.BILINEAR, reducing_gap=2))


def matte(coarse: Tensor, picture: Image.Image, reach: float, sway: float) -> Image.Image:
    """`coarse` holds chances, at any size, and may be wrong within `reach` of its outline.
    A pixel's colour counts for at most `sway` in log odds."""
    small = small_copy(picture)
    region = _sorted_by_colour(resize(coarse, size_of(small)).clamp(0, 1), small, reach, sway)
    return _drawn(_blend_model(region, small), picture)


def _sorted_by_colour(chance: Tensor, picture: Tensor, reach: float, sway: float) -> Tensor:
    """Bayes' rule, with the colours on each side counted nearby, and counted again."""
    colour, alike = _palette(picture)
    grid = cells_of(size_of(picture), _CELL)
    centres = ((torch.arange(side) + 0.5) / side for side in size_of(picture))
    rows, columns = torch.meshgrid(*centres, indexing="ij")
    cell = (rows * grid[0]).long() * grid[1] + (columns * grid[1]).long()
    bins = colour * grid[0] * grid[1] + cell.flatten()
    places = torch.stack([columns, rows, (colour.view_as(rows) + 0.5) / len(alike)], 2) * 2 - 1

    def density(weights: Tensor) -> Tensor:
        counts = torch.bincount(bins, weights.flatten(), len(alike) * grid[0] * grid[1])
        counts = gaussian(counts.view(1, -1, *grid), 1)[0].flatten(1)
        counts += _ELSEWHERE * counts.mean(1, keepdim=True)
        return alike @ counts / (counts.sum(0) + 1) + 1e-3

    region, prior = chance, chance.lerp(gaussian(chance, reach), 0.5).logit(1e-4)
    for _ in range(4):
        # What lies deep within a side says more than what lies along the outline.
        deep = gaussian(region, 6)
        inside, outside = (region * deep) ** 4, ((1 - region) * (1 - deep)) ** 4
        odds = (density(inside) / density(outside)).log().view(1, 1, -1, *grid)
        evidence = F.grid_sample(odds, places[None, None], "bilinear", "border", False)[0]
        region = (prior + evidence.clamp(-sway, sway)).sigmoid()
    return decided(guided(picture, region, 2, 2e-4))


def _palette(picture: Tensor) -> tuple[Tensor, Tensor]:
    """Each pixel's place among the commonest colours, and how alike each two of those are."""
    steps = (picture[0].flatten(1).T @ _STEPS.T).round_().add_(32).long()
    codes = steps[:, 0] << 12 | steps[:, 1] << 6 | steps[:, 2]
    counts = torch.bincount(codes)
    used = counts.nonzero()[:, 0]
    colours = torch.stack([used >> 12, used >> 6 & 63, used & 63], 1).float()
    common = colours[counts[used].argsort(descending=True, stable=True)[:_COLOURS]]
    nearest = torch.zeros_like(counts)
    nearest[used] = torch.cdist(colours, common).argmin(1)
    return nearest[codes], torch.cdist(common, common).square().clamp(max=20).neg().exp()


def _blend_model(region: Tensor, picture: Tensor) -> Tensor:
    """Six maps: the region; how far to trust colour instead; and the offset and three slopes that
    turn a pixel's colour into its share of the region."""
    means, spreads = [], []
    for weights in ((side * gaussian(side, 1)) ** 6 for side in (region, 1 - region)):
        sums = torch.cat([weights, weights * picture, weights * picture.square().sum(1, True)], 1)
        sums = gaussian(sums, 4)
        mean, square = (sums[:, 1:] / (sums[:, :1] + 1e-9)).split([3, 1], 1)
        means.append(mean)
        spreads.append((square - mean.square().sum(1, True)).clamp(min=0))
    apart = means[0] - means[1]
    distance = apart.square().sum(1, True)
    slopes = apart / (distance + 1e-4)
    offset = 0.5 - (slopes * (means[0] + means[1]) / 2).sum(1, True)
    # Colour is trusted beside the outline, where the sides differ more than each of them varies.
    near = gaussian(region, 3)
    distinct = decided(distance / (distance + 3 * (spreads[0] + spreads[1]) + 1e-3))
    return torch.cat([region, distinct * (14 * near * (1 - near)).clamp(0, 1), offset, slopes], 1)


def _drawn(model: Tensor, picture: Image.Image) -> Image.Image:
    """The region, enlarged, and redrawn from the picture in the tiles where colour is trusted."""
    result, trusted = (_grey(x).resize(picture.size, Resampling.BILINEAR) for x in model[0, :2])
    for left, top in product(*(range(0, side, _TILE) for side in picture.size)):
        box = left, top, min(left + _TILE, picture.width), min(top + _TILE, picture.height)
        if trusted.crop(box).getbbox():
            columns, rows = torch.arange(left, box[2]), torch.arange(top, box[3])
            pixels = torch.meshgrid(columns, rows, indexing="xy")
            places = (2 * torch.stack(pixels, 2) + 1) / torch.tensor(picture.size) - 1
            part = F.grid_sample(model, places[None], "bilinear", "border", False)
            region, trust, offset, slopes = part.split([1, 1, 1, 3], 1)
            share = offset + (slopes * to_tensor(picture.crop(box))).sum(1, True)
            result.paste(_grey(region.lerp(decided(share), trust)[0, 0]), box)
    return result


def _grey(shares: Tensor) -> Image.Image:
    return Image.fromarray((255 * shares).round().byte().numpy())

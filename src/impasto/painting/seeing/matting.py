"""From a coarse map of a region to a matte whose edges are the picture's own, at any size.

On a small copy, pixels near the outline join the side whose nearby colours they share. The
outline is then drawn at full size, by how far each pixel lies between the two sides' colours.
"""

from itertools import product

import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from impasto.media.pictures.tensors import to_tensor
from impasto.ops.filters import gaussian
from impasto.ops.guided import guided
from impasto.ops.resample import resize, size_of
from impasto.painting.seeing.regions import decided
from impasto.size import with_area

_AREA = 200_000  # Of the small copy, in whose pixels all lengths here are given.
_CELL = 24  # Colours are counted in cells of this side.
_COLOURS, _TILE = 400, 256
# Lightness and two hues, in steps that are about as far as one surface's colours stray.
_STEPS = torch.tensor([[7.0, 13.0, 4.0], [30.0, -30.0, 0.0], [-14.0, -14.0, 28.0]])


def small_copy(picture: Image.Image) -> Tensor:
    size = with_area((picture.height, picture.width), _AREA)
    size = min(size[0], _AREA // 64), min(size[1], _AREA // 64)
    return to_tensor(picture.resize(size[::-1], Image.Resampling.BILINEAR, reducing_gap=2))


def matte(coarse: Tensor, picture: Image.Image, reach: float, sway: float) -> Image.Image:
    """`coarse` holds chances, at any size, and may be wrong within `reach` of its outline.
    A pixel's colour counts for at most `sway` in log odds."""
    if not coarse.any():
        return Image.new("L", picture.size)
    small = small_copy(picture)
    region = _sorted_by_colour(resize(coarse, size_of(small)).clamp(0, 1), small, reach, sway)
    return _drawn(_blend_model(region, small), picture)


def _sorted_by_colour(chance: Tensor, picture: Tensor, reach: float, sway: float) -> Tensor:
    """Bayes' rule, with the colours on each side counted nearby, and counted again."""
    colour, alike = _palette(picture)
    grid = [-(-side // _CELL) for side in size_of(picture)]
    rows, columns = torch.meshgrid(
        *((torch.arange(side) + 0.5) / side for side in size_of(picture)), indexing="ij"
    )
    cell = (rows * grid[0]).long() * grid[1] + (columns * grid[1]).long()
    bins = colour * grid[0] * grid[1] + cell.flatten()
    places = torch.stack([columns, rows, (colour.view_as(rows) + 0.5) / len(alike)], 2) * 2 - 1

    def density(weights: Tensor) -> Tensor:
        counts = torch.bincount(bins, weights.flatten(), len(alike) * grid[0] * grid[1])
        counts = gaussian(counts.view(1, -1, *grid), 1.0)[0].flatten(1)
        counts += 0.1 * counts.mean(1, keepdim=True)
        return alike @ counts / (counts.sum(0) + 1) + 2e-3

    near = gaussian(chance, reach)
    prior = chance.lerp(near, 0.4).logit(1e-4)
    region = chance
    for _ in range(4):
        # What lies deep within a side says more than what lies along the outline.
        deep = gaussian(region, 6)
        inside, outside = (region * deep) ** 4, ((1 - region) * (1 - deep)) ** 4
        odds = (density(inside) / density(outside)).log().view(1, 1, -1, *grid)
        evidence = F.grid_sample(odds, places[None, None], "bilinear", "border", False)[0]
        region = (prior + evidence.clamp(-sway, sway)).sigmoid()
    return decided(guided(picture, region, 2, 2e-4), 2)


def _palette(picture: Tensor) -> tuple[Tensor, Tensor]:
    """Each pixel's place among the commonest colours, and how alike each two of those are."""
    steps = (picture[0].flatten(1).T.pow(0.8) @ _STEPS.T).round_().add_(32).long()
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
    soft = gaussian(region, 1.2)
    means, spreads = [], []
    for side in (soft * region, (1 - soft) * (1 - region)):
        weights = side**6
        sums = torch.cat([weights, weights * picture, weights * picture.square().sum(1, True)], 1)
        sums = gaussian(sums, 3) + 0.02 * gaussian(sums, 10)
        mean, square = (sums[:, 1:] / (sums[:, :1] + 1e-9)).split([3, 1], 1)
        means.append(mean)
        spreads.append((square - mean.square().sum(1, True)).clamp(min=0))
    apart = means[0] - means[1]
    distance = apart.square().sum(1, True)
    slopes = apart / (distance + 1e-4)
    offset = 0.5 - (slopes * (means[0] + means[1]) / 2).sum(1, True)

    def trusted(deviation: float, doubt: Tensor) -> Tensor:
        near = gaussian(region, deviation)
        distinct = decided(distance / (distance + doubt + 2e-3), 2.5)
        return distinct * (14 * near * (1 - near) - 0.1).clamp(0, 1)

    doubt = 3 * (spreads[0] + spreads[1])
    # Into a plain side, stray hairs and twigs are followed further.
    further = trusted(5, doubt + 200 * spreads[1].lerp(spreads[0], region))
    trust = trusted(2.5, doubt).maximum(further)
    return torch.cat([region, trust, offset, slopes], 1)


def _drawn(model: Tensor, picture: Image.Image) -> Image.Image:
    """Tile by tile, so that memory stays small, and a tile far from the outline costs nothing."""
    result, (height, width) = Image.new("L", picture.size), size_of(model)
    for left, top in product(*(range(0, side, _TILE) for side in picture.size)):
        box = left, top, min(left + _TILE, picture.width), min(top + _TILE, picture.height)
        rows, down = _taps(top, box[3], picture.height, height)
        columns, across = _taps(left, box[2], picture.width, width)
        part = model[:, :, rows, columns]
        if not part[:, 0].any():
            continue
        if part[:, 0].min() == 1:
            result.paste(255, box)
            continue
        region, trust, offset, slopes = (down @ part @ across.T).split([1, 1, 1, 3], 1)
        share = offset + (slopes * to_tensor(picture.crop(box))).sum(1, True)
        result.paste(_grey(region.lerp(decided(share, 1.35), trust)), box)
    return result


def _taps(start: int, stop: int, length: int, known: int) -> tuple[slice, Tensor]:
    """Which of `known` rows a part of a bilinear enlargement to `length` needs, and by how much."""
    centres = ((torch.arange(start, stop) + 0.5) * (known / length) - 0.5).clamp(0, known - 1)
    first, last = max(0, int(centres[0]) - 12), min(known, int(centres[-1]) + 14)
    return slice(first, last), (1 - (centres[:, None] - torch.arange(first, last)).abs()).relu()


def _grey(shares: Tensor) -> Image.Image:
    return Image.fromarray((255 * shares[0, 0]).round().byte().numpy())

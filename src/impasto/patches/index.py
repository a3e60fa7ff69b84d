"""Every patch of a painting as a short vector, at four scales.

A vector holds the patch along its principal axes, how odd it is, and which way its strokes run.
"""

import math
from collections.abc import Sequence
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from impasto.ops.colour import match_colours, weighted_sum
from impasto.ops.filters import contrast, direction, energy, gaussian, octaves
from impasto.ops.resample import channels_last, resize, size_of
from impasto.patches.vote import cut
from impasto.size import scaled
from impasto.styles import StyleBlend

SIDE, STRIDE, AXES = 16, 4, 29
LEVELS = 4
# Against a picture composed at 512 × 384. Its strokes then have the size that they have in it.
_AREA = 0.8 * 512 * 384
_MOST_ENLARGED, _SHARP_ENLARGED = 1.3, 1.7
_SMALLEST_AREA = 128**2
_SAMPLES = 1500
# How much a patch's mean colour and its widest axes are turned down, so that its pattern counts.
_MEAN_OFF, _WHITENING = 0.3, 0.1
_DIRECTION_WEIGHT = 0.45
# Marks that stand out from their surroundings more than in this share of the painting cost more.
_USUAL, _ODDNESS_WEIGHT, _MARK, _AROUND = 0.75, 0.75, 3.0, 40.0
# So do areas with more shapes than strokes; by the first level, as large patches carry more.
_UNSHAPED, _SHAPE_WEIGHTS = 0.4, (1.2, 1.5, 0.2)
# The two coarsest levels carry whole motifs. Those are swirls in a painting that is evenly covered
# with marks, but heads and windows in any other. This is the median of its marks over their mean.
_EVEN = (0.8, 0.53)
BAND = 3.0
"""At print size, patches carry what is finer than this blur."""


def _stacked(pictures: Sequence[Tensor]) -> Tensor:
    """One above the other, as H × W × C."""
    width = max(picture.shape[3] for picture in pictures)
    padded = [F.pad(p, (0, width - p.shape[3], 0, 0), "replicate") for p in pictures]
    return torch.cat(padded, 2)[0].permute(1, 2, 0).contiguous()


class Level:
    """The paintings at one scale, in one atlas. A place is row × width + column of a corner."""

    def __init__(
        self, paintings: Sequence[Tensor], shares: Sequence[float], oddness: Sequence[Tensor]
    ) -> None:
        self.pixels = _stacked([torch.cat([p, contrast(p)], 1) for p in paintings])
        """RGB, and the local contrast."""
        height, self.width, _ = self.pixels.shape
        density, top = self.pixels.new_zeros(height, self.width), 0
        for painting, share in zip(paintings, shares, strict=True):
            rows, columns = (side - SIDE + 1 for side in size_of(painting))
            density[top : top + rows, :columns] = share / (rows * columns)
            top += painting.shape[2]
        self._cumulative = density.flatten().cpu().double().cumsum(0)
        self.last = int(density.flatten().nonzero().max())
        # Places within a stride of each other count as one spot.
        down, across = (torch.arange(n, device=density.device) // STRIDE for n in density.shape)
        self._cells = cells = (down[:, None] * -(-self.width // STRIDE) + across).flatten()
        self.fair_use = density.new_zeros(int(cells[-1]) + 1).index_add_(
            0, cells, density.flatten()
        )
        """The share of a picture's patches that each cell would give, if all were used evenly."""

        sample = self.anywhere(_SAMPLES, torch.Generator().manual_seed(0))
        self._kernel = _principal_kernel(cut(self.pixels, sample, SIDE)[..., :3])
        atlas = F.pad(self.pixels[None, ..., :3].permute(0, 3, 1, 2), (0, SIDE - 1, 0, SIDE - 1))
        vectors = F.conv2d(channels_last(atlas), self._kernel)[0].permute(1, 2, 0).flatten(0, 1)
        spread = float(vectors[sample].var(0).sum().sqrt())
        self.direction_weight = _DIRECTION_WEIGHT * spread
        odd = _stacked(oddness).roll((-SIDE // 2,) * 2, (0, 1)).flatten(0, 1)
        self.oddness = self.fair_use.scatter_reduce(0, cells, odd[:, 0], "amax", include_self=False)
        """For each cell: how much its patches stand out, and so how much a repeat would."""
        directions = _stacked([*map(direction, paintings)]).roll((-SIDE // 2,) * 2, (0, 1))
        self.vectors = torch.cat(
            [
                vectors,
                _ODDNESS_WEIGHT * spread * odd,
                self.direction_weight * directions.flatten(0, 1),
            ],
            1,
        )
        # A patch that hangs over a painting's edge is far from everything.
        self.vectors[density.flatten() == 0] = 1e4

    def anywhere(self, count: int, generator: torch.Generator) -> Tensor:
        """Places drawn evenly within each painting, and from each by its share."""
        luck = torch.rand(count, generator=generator, dtype=torch.float64) * self._cumulative[-1]
        return torch.searchsorted(self._cumulative, luck, right=True).to(self.pixels.device)

    def cell(self, places: Tensor) -> Tensor:
        return self._cells.index_select(0, places.flatten()).view(places.shape)

    def describe(self, picture: Tensor) -> Tensor:
        """Rows × columns × values: what each of a picture's cells wants, but for a direction."""
        margin = (SIDE - STRIDE) // 2
        below, right = (margin + -side % STRIDE for side in size_of(picture))
        padded = F.pad(picture, (margin, right, margin, below), "replicate")
        found = F.conv2d(channels_last(padded), self._kernel, stride=STRIDE)[0].permute(1, 2, 0)
        return F.pad(found, (0, 1))


def _oddness(shape_weight: float, painting: Tensor, marks: Tensor) -> Tensor:
    """Above 0 on lone marks and drawn things, such as eyes and houses, which would be scraps
    anywhere else. A painter's manner is what the painting has all over."""
    alone = marks.log() - gaussian(marks.log(), _AROUND)
    soft = gaussian(painting, 1.8)
    strokes, shapes = energy(painting - soft, 5), energy(soft - gaussian(soft, 7), 5)
    shaped = ((shapes + 2e-5) / (strokes + 2e-5)).log()
    lone, drawn = (
        x - x.flatten()[::7].quantile(q) for x, q in ((alone, _USUAL), (shaped, _UNSHAPED))
    )
    return torch.maximum(lone, shape_weight * drawn).clamp_min(0)


def _widened(oddness: Tensor, shrink: int) -> Tensor:
    """For each patch of a level, the root mean square over all that it covers."""
    return gaussian(F.avg_pool2d(oddness.square(), shrink), SIDE / 5).sqrt()


def _principal_kernel(patches: Tensor) -> Tensor:
    """A convolution that gives tapered patches along their principal axes."""
    taper = torch.sin(math.pi * (torch.arange(SIDE) + 0.5) / SIDE) ** 0.7
    taper = taper.outer(taper).flatten()
    mean = taper.square() / taper.square().sum()
    values = patches.cpu().flatten(1, 2).mT
    values = ((values - _MEAN_OFF * values @ mean[:, None]) * taper).flatten(1)
    values -= values.mean(0)
    # Subspace iteration, from some of the patches themselves.
    basis = values[: AXES + 10].T
    for _ in range(2):
        basis = torch.linalg.qr(values.T @ (values @ basis)).Q
    _, spread, turn = torch.linalg.svd(values @ basis, full_matrices=False)
    variance = spread[:AXES, None].square() + 1e-6
    axes = turn[:AXES] @ basis.T * (variance / variance.mean()) ** -_WHITENING
    kernel: Tensor = axes.view(AXES, 3, -1) * taper
    kernel -= _MEAN_OFF * kernel.sum(2, keepdim=True) * mean
    return kernel.view(AXES, 3, SIDE, SIDE).to(patches.device)


class PaintingIndex:
    """All that patches need of a painting or a blend. No mirrored copies: they leave twins."""

    def __init__(self, styles: StyleBlend) -> None:
        paintings, unit = styles.paintings, 2 ** (LEVELS - 1)
        if len(paintings) > 1:
            palette = styles.at_area().palette
            paintings = [match_colours(painting, palette).clamp(0, 1) for painting in paintings]
        zooms = [min(_MOST_ENLARGED, (_AREA / p[0, 0].numel()) ** 0.5) for p in paintings]
        sizes = [
            [max(SIDE + STRIDE, side) for side in scaled(size_of(painting), zoom / unit)]
            for painting, zoom in zip(paintings, zooms, strict=True)
        ]

        def at(factor: int) -> list[Tensor]:
            pairs = zip(paintings, sizes, strict=True)
            return [resize(p, (factor * height, factor * width)) for p, (height, width) in pairs]

        scales = [at(2**level) for level in range(LEVELS)]
        marks = [energy(gaussian(p, 0.7) - gaussian(p, _MARK), 2.5) + 2e-5 for p in scales[-1]]
        evenness = min(m.median() / m.mean() for m in marks)
        self.first_level = sum(bool(evenness < least) for least in _EVEN)
        """Where the search starts."""
        odd = [*map(partial(_oddness, _SHAPE_WEIGHTS[self.first_level]), scales[-1], marks)]
        # A print's strokes come from the largest scale that is still sharp.
        self.fine_level = LEVELS - 1 if 2 * max(zooms) <= _SHARP_ENLARGED else LEVELS - 2
        self.levels = {
            n: Level(scales[n], styles.shares, [_widened(p, 2 ** (LEVELS - 1 - n)) for p in odd])
            for n in range(min(self.first_level, self.fine_level - 1), LEVELS)
        }
        """Those that are used, by number. 0 is the coarsest."""
        finest = self.levels[LEVELS - 1]
        self.colours = finest.pixels.flatten(0, 1)[
            finest.anywhere(8192, torch.Generator().manual_seed(0)) + (finest.width + 1) * SIDE // 2
        ]
        """A sample of its pixels, each with its local contrast."""
        spreads = [torch.stack([band.std() for band in octaves(p)]) for p in scales[-1]]
        self.octave_spreads = weighted_sum(spreads, styles.shares)

        bands = [p - gaussian(p, BAND) for p in at(2 ** (self.fine_level + 1))]
        self.strokes = _stacked(bands)
        """The fine band of the paintings, at twice the size of that level."""

    def quieting(self, contrasts: Tensor, loudness: Tensor) -> Tensor:
        """The factor that turns strokes of these contrasts down to `loudness` × the usual."""
        most = loudness**2 * self.colours[:, 3].median()
        return ((most + 1e-7) / (contrasts + 1e-7)).clamp_(max=1).sqrt_()


def has_strokes(styles: StyleBlend) -> bool:
    """Whether every style is a painting, and large enough to take patches from."""
    areas = [painting[0, 0].numel() for painting in styles.paintings]
    return len(areas) == len(styles.styles) and min(areas) >= _SMALLEST_AREA

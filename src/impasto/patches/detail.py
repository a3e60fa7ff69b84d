"""A print's finest strokes, from the painting, after Texler and others (2019)."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from impasto.ops.filters import gaussian, steepened
from impasto.ops.pyramid import LARGEST_STEP
from impasto.ops.resample import enlarged_rows, halve, size_of
from impasto.ops.tiles import Region, spans
from impasto.patches.guide import Guide
from impasto.patches.index import AXES, BAND, SIDE, STRIDE, Level, PaintingIndex
from impasto.patches.search import Search, doubled
from impasto.patches.vote import vote

_JUMPS, _SWEEPS, _COVER = 1536, 8, 2
# The share of the photo's own detail that stays on edges, and how much more does on a face's.
_EDGE_KEEP, _FACE_KEEP = 0.1, 0.65
# Averaged strokes need a gain. On edges they hold back.
_GAIN, _EDGE_QUIET = 1.35, 0.1
# Under the strokes, an enlarged edge is this far from a blurred one to a steepened one.
_CRISP, _STEEP = 0.75, 3.0
STRIP_PIXELS = 1 << 19


def add_strokes(
    guide: Guide,
    index: PaintingIndex,
    seed: int,
    enlarged: Tensor,
    region: Region | None,
    report: Callable[[str, float, float, None], None],
) -> Tensor:
    """In place. Patches are matched at half size, and laid at full size."""
    coarse, level = index.levels[index.fine_level - 1], index.levels[index.fine_level]
    half, generator = halve(enlarged), torch.Generator().manual_seed(seed)
    # Above the first level, what is fine in the picture is the last level's grain, enlarged.
    first = max(size_of(enlarged)) <= LARGEST_STEP * max(size_of(guide.aim))
    field = _matched(coarse, halve(half), None, generator)
    field = _matched(level, half, doubled(field, coarse, level, size_of(half)), generator)
    # From the level's atlas to the middle of the same patches in the strokes', twice its size.
    stride, (height, width) = 2 * STRIDE, size_of(enlarged)
    inset, wide = SIDE - _COVER * STRIDE, 2 * level.width
    places = (field // level.width * 2 + inset) * wide + field % level.width * 2 + inset
    maps = F.interpolate(
        torch.cat([guide.edges, guide.calm, guide.loudness], 1), field.shape, mode="bilinear"
    )
    edges, calm, loudness = maps.split(1, 1)
    contrast = level.pixels[..., 3].flatten()[field + SIDE // 2 * (level.width + 1)]
    # Quieter still around eyes and mouths, whose own lines must show.
    quiet = index.quieting(contrast, loudness) * (0.75 - 0.5 * edges)
    gain = _GAIN * (1 - _EDGE_QUIET * edges) * (1 - calm * (1 - quiet))
    shares = torch.cat([gain, 1 - (_EDGE_KEEP + _FACE_KEEP * calm) * edges], 1)

    wanted = region[0] if region else slice(None)
    strips = spans(height, max(STRIP_PIXELS // width, 8 * stride), 4 * stride, stride, wanted)
    for done, rows in enumerate(strips, 1):
        cells = slice(rows.read.start // stride, -(-rows.read.stop // stride))
        size = rows.read.stop - rows.read.start, width
        strokes = vote(index.strokes, places[cells], stride, _COVER, size)[:, :, rows.inside()]
        small = half[:, :, rows.read.start // 2 : -(-rows.read.stop // 2)]
        small = small if first else gaussian(small, 1.3)
        broad = gaussian(small, 0.45 * BAND)
        broad.lerp_(steepened(small, broad, _STEEP), _CRISP)
        broad, part = (
            enlarged_rows(x, factor, rows.inside())[..., :width]
            for x, factor in ((broad, 2), (shares[:, :, cells], stride))
        )
        enlarged[:, :, rows.own].lerp_(broad, part[:, 1:]).addcmul_(strokes, part[:, :1])
        report(f"Painting at {max(height, width)} px", done, len(strips), None)
    return enlarged


def _matched(
    level: Level, picture: Tensor, field: Tensor | None, generator: torch.Generator
) -> Tensor:
    """Without the price on odd patches: only their finest strokes are taken."""
    search, wanted = Search(level, generator), level.describe(picture)[..., :AXES]
    field = search.improve(field, wanted, _JUMPS if field is None else 0)
    for _ in range(_SWEEPS - 1):
        field = search.improve(field, wanted)
    return field

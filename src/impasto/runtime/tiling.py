"""Running a network over a picture of any size, with one set of statistics for all of it."""

from collections.abc import Callable
from typing import Protocol

import torch
from torch import Tensor

from impasto.ops.colour import Palette
from impasto.ops.noise import noise_at, noise_tables
from impasto.ops.resample import BORDER, mirrored, size_of
from impasto.ops.tiles import Span, round_up, spans
from impasto.runtime.statistics import SharedNorm, Statistics

# Up to 1080p a picture is run in one piece. Above, statistics come from a grid of samples.
WHOLE_PIXELS = 2_200_000
TILE = 896
_SAMPLES, _SAMPLE_SIDE = 36, 160


class Network(Protocol):
    """What the tiler runs. Its output at a pixel depends on the input within `reach` of it,
    and on the whole picture only through `source` and `norm`."""

    @property
    def multiple(self) -> int: ...

    @property
    def reach(self) -> int: ...

    def __call__(
        self, photos: Tensor, source: Palette, noise: Tensor, norm: SharedNorm, /
    ) -> Tensor: ...


def run_network(
    network: Network,
    picture: Tensor,
    seed: int,
    tile: int | None,
    statistics: Statistics,
    on_tile: Callable[[int, int], None],
    origin: tuple[int, int] = (0, 0),
) -> Tensor:
    """Paint `picture`, which may be overwritten: a second copy of 100 MP is too much.

    `origin` is where its corner lies in the scene. The noise and the network's stride grid are
    fixed to the scene, so that strokes do not re-form as a camera pans.
    """
    height, width = size = size_of(picture)
    source = statistics.measure_palette(picture)
    measuring, known = (SharedNorm(statistics, measures) for measures in (True, False))
    values, signs = (table.to(picture.device) for table in noise_tables(seed))
    top, left = leads = [round_up(BORDER, network.multiple) + n % network.multiple for n in origin]
    framed = [
        round_up(lead + side + BORDER, network.multiple)
        for lead, side in zip(leads, size, strict=True)
    ]

    def piece(rows: slice, columns: slice) -> tuple[Tensor, Tensor]:
        """Pixels and noise of a part of the picture in its mirrored frame."""
        ys = torch.arange(rows.start - top, rows.stop - top, device=picture.device)
        xs = torch.arange(columns.start - left, columns.stop - left, device=picture.device)
        places = mirrored(xs, width)
        first, last = int(places.min()), int(places.max())
        band = picture[..., first : last + 1].index_select(2, mirrored(ys, height))
        pixels = band.gather(3, (places - first).expand(*band.shape[:3], -1))
        return pixels, noise_at((values, signs), ys + origin[0], xs + origin[1])

    if height * width <= WHOLE_PIXELS:
        pixels, noise = piece(slice(0, framed[0]), slice(0, framed[1]))
        painted = network(pixels, source, noise, measuring)
        if tile is None or tile >= max(framed):
            return painted[..., top : top + height, left : left + width]
    else:
        samples = [piece(*place) for place in _sample_places(*framed)]
        pixels, noise = (torch.cat(parts) for parts in zip(*samples, strict=True))
        network(pixels, source, noise, measuring)

    def paint(rows: Span, columns: Span) -> Tensor:
        pixels, noise = piece(rows.read, columns.read)
        return network(pixels, source, noise, known)[..., rows.inside(), columns.inside()]

    down, across = (spans(n, tile or TILE, network.reach, network.multiple) for n in framed)
    waiting: list[tuple[int, Tensor]] = []
    for index, rows in enumerate(down):
        waiting.append(
            (rows.own.start - top, torch.cat([paint(rows, columns) for columns in across], 3))
        )
        # A band is written back only once no later band will read those rows, or their mirror.
        later = torch.arange(
            down[index + 1].read.start if rows is not down[-1] else framed[0], framed[0]
        )
        still_read = min(mirrored(later - top, height).tolist(), default=framed[0])
        while waiting and waiting[0][0] + waiting[0][1].shape[2] <= still_read:
            start, band = waiting.pop(0)
            band = band[..., max(0, -start) : max(0, height - start), left : left + width]
            picture[..., max(0, start) : max(0, start) + band.shape[2], :] = band
        on_tile(index + 1, len(down))
    return picture


def _sample_places(height: int, width: int) -> list[tuple[slice, slice]]:
    """One square in the middle of each cell of an even grid over the picture."""
    down = min(max(1, round((_SAMPLES * height / width) ** 0.5)), _SAMPLES)

    def along(length: int, count: int) -> list[slice]:
        side = min(_SAMPLE_SIDE, length)
        starts = (round((length - side) * (n + 0.5) / count) for n in range(count))
        return [slice(start, start + side) for start in starts]

    return [
        (rows, columns)
        for rows in along(height, down)
        for columns in along(width, _SAMPLES // down)
    ]

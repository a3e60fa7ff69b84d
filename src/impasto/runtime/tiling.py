"""Running a network over a picture of any size, with one set of statistics for all of it."""

from collections.abc import Callable
from itertools import product
from typing import Protocol

import torch
from torch import Tensor

from impasto.ops.colour import Palette
from impasto.ops.noise import noise_at, noise_tables
from impasto.ops.resample import BORDER, mirrored, size_of
from impasto.ops.tiles import Region, Span, round_up, spans
from impasto.runtime.statistics import SharedNorm, Statistics

# Up to 1080p a picture is run in one piece. Above, statistics come from a grid of samples.
WHOLE_PIXELS = 2_200_000
TILE = 1344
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
    on_tile: Callable[[int, int], None],
    region: Region | None = None,
) -> Tensor:
    """Paint `picture`, which may be overwritten: a second copy of 100 MP is too much.

    Outside `region`, a large picture may stay unpainted.
    """
    height, width = size = size_of(picture)
    source, statistics = Palette.sampled(picture), Statistics()
    measuring, known = (SharedNorm(statistics, measures) for measures in (True, False))
    values, signs = (table.to(picture.device) for table in noise_tables(seed))
    top, left = leads = [round_up(BORDER, network.multiple)] * 2
    framed = [
        round_up(lead + side + BORDER, network.multiple)
        for lead, side in zip(leads, size, strict=True)
    ]

    def piece(rows: slice, columns: slice) -> tuple[Tensor, Tensor]:
        """Pixels and noise of a part of the picture in its mirrored frame."""
        ys = torch.arange(rows.start - top, rows.stop - top, device=picture.device)
        xs = torch.arange(columns.start - left, columns.stop - left, device=picture.device)
        pixels = _cut(picture, mirrored(ys, height), mirrored(xs, width))
        return pixels, noise_at((values, signs), ys, xs)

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

    down, across = (
        spans(length, tile or TILE, network.reach, network.multiple, _within(part, lead, length))
        for length, part, lead in zip(framed, region or (None, None), leads, strict=True)
    )
    waiting: list[tuple[Span, Span, Tensor]] = []
    for index, rows in enumerate(down):
        waiting += [(rows, columns, paint(rows, columns)) for columns in across]
        # A tile is written back only once no later band will read those rows, or their mirror.
        later = torch.arange(
            down[index + 1].read.start if rows is not down[-1] else framed[0], framed[0]
        )
        still_read = min(mirrored(later - top, height).tolist(), default=framed[0])
        while waiting and waiting[0][0].own.stop - top <= still_read:
            done, columns, painted = waiting.pop(0)
            _paste(picture, painted, done.own.start - top, columns.own.start - left)
        on_tile(index + 1, len(down))
    return picture


def _within(part: slice | None, lead: int, length: int) -> slice:
    return slice(0, length) if part is None else slice(part.start + lead, part.stop + lead)


def _cut(picture: Tensor, rows: Tensor, columns: Tensor) -> Tensor:
    """picture[..., rows, columns], as a few whole blocks, some of them flipped."""
    result = picture.new_empty(*picture.shape[:2], len(rows), len(columns))
    for (to_y, from_y, flip_y), (to_x, from_x, flip_x) in product(_runs(rows), _runs(columns)):
        block, axes = picture[..., from_y, from_x], [2] * flip_y + [3] * flip_x
        result[..., to_y, to_x] = block.flip(axes) if axes else block
    return result


def _runs(places: Tensor) -> list[tuple[slice, slice, bool]]:
    """Stretches that go forwards, go backwards or stay: where each lies, reads, and if it flips."""
    steps, counts = places.diff(append=places[-1:]).unique_consecutive(return_counts=True)
    ends, runs = counts.cumsum(0).tolist(), []
    for step, start, stop in zip(steps.tolist(), [0, *ends], ends, strict=False):
        low, high = sorted(places[[start, stop - 1]].tolist())
        runs.append((slice(start, stop), slice(low, high + 1), step < 0))
    return runs


def _paste(picture: Tensor, tile: Tensor, top: int, left: int) -> None:
    """What lies outside the picture is dropped."""
    height, width = size_of(picture)
    tile = tile[..., max(0, -top) : max(0, height - top), max(0, -left) : max(0, width - left)]
    top, left = max(0, top), max(0, left)
    picture[..., top : top + tile.shape[2], left : left + tile.shape[3]] = tile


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

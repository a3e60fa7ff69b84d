"""Running a network over a picture of any size, with one set of statistics for all of it."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from impasto.networks.generated import EPSILON
from impasto.networks.style_model import Network
from impasto.ops.colour import Palette
from impasto.ops.noise import noise_at, noise_tables
from impasto.ops.resample import size_of
from impasto.ops.tiles import Span, round_up, spans

# Up to 1080p a picture is run in one piece. Above, statistics come from a grid of samples.
WHOLE_PIXELS = 2_200_000
TILE = 1024
_SAMPLES, _SAMPLE_SIDE = 36, 160
# How far statistics move towards each new frame: steady, yet able to follow a slow pan.
_DRIFT = 0.03


class Statistics:
    """A picture's palette and the moments at each norm. Video keeps one for a whole shot."""

    def __init__(self) -> None:
        self.palette: Palette | None = None
        self._moments: dict[str, tuple[Tensor, Tensor]] = {}

    def measure_palette(self, picture: Tensor) -> Palette:
        found = Palette.sampled(picture)
        self.palette = (
            Palette.blend([self.palette, found], [1 - _DRIFT, _DRIFT]) if self.palette else found
        )
        return self.palette

    def measure(self, name: str, features: Tensor, gain: Tensor, bias: Tensor) -> Tensor:
        if name in self._moments:
            variance, mean = torch.var_mean(
                features[..., ::3, ::3].float(), (0, 2, 3), correction=0
            )
            for held, found in zip(self._moments[name], (mean, variance), strict=True):
                held.lerp_(found, _DRIFT)
            return self.apply(name, features, gain, bias)
        result, mean, inverse = torch.native_batch_norm(
            features, gain, bias, None, None, True, 0, EPSILON
        )
        self._moments[name] = mean.float(), inverse.float() ** -2 - EPSILON
        return result

    def apply(self, name: str, features: Tensor, gain: Tensor, bias: Tensor) -> Tensor:
        return F.batch_norm(features, *self._moments[name], gain, bias, eps=EPSILON)


def run_network(
    network: Network,
    picture: Tensor,
    seed: int,
    tile: int | None,
    statistics: Statistics,
    on_tile: Callable[[int, int], None],
) -> Tensor:
    """Paint `picture`, which may be overwritten: a second copy of 100 MP is too much."""
    height, width = size_of(picture)
    source = statistics.measure_palette(picture)
    values, signs = (table.to(picture.device) for table in noise_tables(seed))

    def piece(rows: slice, columns: slice) -> tuple[Tensor, Tensor]:
        """Pixels and noise. Past the picture's edge, its last row and column repeat."""
        inside = picture[..., rows, columns]
        short = (
            0,
            columns.stop - columns.start - inside.shape[3],
            0,
            rows.stop - rows.start - inside.shape[2],
        )
        places = (torch.arange(s.start, s.stop, device=picture.device) for s in (rows, columns))
        return F.pad(inside, short, "replicate") if any(short) else inside, noise_at(
            (values, signs), *places
        )

    padded = [
        round_up(max(side, 2 * network.multiple), network.multiple) for side in (height, width)
    ]
    if height * width <= WHOLE_PIXELS:
        pixels, noise = piece(slice(0, padded[0]), slice(0, padded[1]))
        painted = network(pixels, source, noise, statistics.measure)
        if tile is None or tile >= max(padded):
            return painted[..., :height, :width]
    else:
        samples = [piece(*place) for place in _sample_places(*padded)]
        pixels, noise = (torch.cat(parts) for parts in zip(*samples, strict=True))
        network(pixels, source, noise, statistics.measure)

    def paint(rows: Span, columns: Span) -> Tensor:
        pixels, noise = piece(rows.read, columns.read)
        return network(pixels, source, noise, statistics.apply)[
            ..., rows.inside(), columns.inside()
        ]

    down, across = (spans(side, tile or TILE, network.reach, network.multiple) for side in padded)
    waiting: list[tuple[slice, Tensor]] = []
    for index, rows in enumerate(down):
        waiting.append((rows.own, torch.cat([paint(rows, columns) for columns in across], 3)))
        # A band is written back only once no later band will read those rows.
        still_read = down[index + 1].read.start if index + 1 < len(down) else padded[0]
        while waiting and waiting[0][0].stop <= still_read:
            own, band = waiting.pop(0)
            picture[..., own, :] = band[..., : max(0, height - own.start), :width]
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

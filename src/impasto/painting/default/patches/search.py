"""PatchMatch (Barnes and others, 2009), for half of a picture's cells at once."""

import torch
import torch.nn.functional as F
from torch import Tensor

from impasto.ops.nearest import best_matches, sampled
from impasto.painting.default.patches.field import Field, corners_of
from impasto.painting.default.patches.settings import SIDE, Settings
from impasto.painting.default.patches.source import Source

# Cells at a time, so that their candidates' vectors stay in cache.
_CHUNK = 4096
_REACHES = 1, 4


def search(
    source: Source,
    wanted: Tensor,
    start: Field | None,
    settings: Settings,
    generator: torch.Generator,
) -> Field:
    """The field whose patches cost least, going on from `start` if there is one."""
    (rows, columns, _), width, device = wanted.shape, source.size[1], wanted.device
    corners = corners_of((rows, columns), settings.stride, device)
    homes, wanted = (corners[0] * width + corners[1]).flatten(), wanted.flatten(0, 1)
    jumps = _jumps(source, wanted, homes, (rows, columns), settings, generator)
    down, across = start.corners(source.size) if start else (0, jumps + homes)
    # As one number each, offsets are still equal exactly where neighbours continue each other.
    offsets = (down * width + across).flatten() - homes
    halves = _checkerboard(rows, columns, device)
    spots, fair = _spots(source, len(homes), settings.stride)
    for sweep in range(settings.sweeps):
        for cells, neighbours in halves:
            used = spots.take((offsets + homes).clamp_(0, len(spots) - 1))
            prices = 1 + settings.occupancy * torch.bincount(used, minlength=len(fair)) / fair
            for part, around in zip(cells.split(_CHUNK), neighbours.split(_CHUNK), strict=True):
                own, theirs = offsets.take(part)[:, None], offsets.take(around)
                reach = _REACHES[(settings.sweeps - sweep) % 2 == 0]
                steps = torch.randint(-reach, reach + 1, (2, len(part), 1), generator=generator)
                tries = [own, theirs, own + (steps[0] * width + steps[1]).to(device)]
                tried = torch.cat(tries if sweep else [*tries, jumps.take(part)[:, None]], 1)
                places = (tried + homes.take(part)[:, None]).clamp_(0, len(spots) - 1)
                costs = torch.bmm(
                    F.embedding(places, source.vectors), F.embedding(part, wanted)[..., None]
                )[..., 0]
                breaks = sum(tried != one for one in theirs.split(1, 1))
                costs *= (1 + settings.coherence / 4 * breaks) * prices.take(spots.take(places))
                offsets[part] = tried.gather(1, costs.argmin(1, keepdim=True))[:, 0]
    places = (offsets + homes).clamp_(0, len(spots) - 1).view(rows, columns)
    # A cell that found nothing allowed takes any allowed place.
    allowed = source.weights.take(places) > 0
    places = places.where(allowed, sampled(source.weights, 1))
    return Field(torch.stack([places // width, places % width]) - corners, settings.stride)


def _jumps(
    source: Source,
    wanted: Tensor,
    homes: Tensor,
    cells: tuple[int, int],
    settings: Settings,
    generator: torch.Generator,
) -> Tensor:
    """For each block of cells, the offset to the best of many places for its first cell."""
    keys = sampled(source.weights, settings.keys, float(torch.rand(1, generator=generator)))
    block = settings.block
    firsts = torch.arange(len(homes), device=homes.device).view(cells)[::block, ::block]
    best = best_matches(wanted[firsts.flatten()], -source.vectors[keys])
    offsets = keys[best].view(firsts.shape) - homes[firsts]
    spread = offsets.repeat_interleave(block, 0).repeat_interleave(block, 1)
    return spread[: cells[0], : cells[1]].flatten()


def _checkerboard(rows: int, columns: int, device: torch.device) -> list[tuple[Tensor, Tensor]]:
    """Each colour's cells, and their four neighbours. All at once, two would swap for ever."""
    y, x = torch.meshgrid(*(torch.arange(n, device=device) for n in (rows, columns)), indexing="ij")
    around = [
        (y + down).clamp(0, rows - 1) * columns + (x + across).clamp(0, columns - 1)
        for down, across in ((0, 1), (1, 0), (0, -1), (-1, 0))
    ]
    neighbours = torch.stack(around, 2).flatten(0, 1)
    halves = [((y + x).flatten() % 2 == colour).nonzero()[:, 0] for colour in (0, 1)]
    return [(cells, neighbours[cells]) for cells in halves if len(cells)]


def _spots(source: Source, cells: int, stride: int) -> tuple[Tensor, Tensor]:
    """The square of the source that each place lies in, and how many cells each fairly serves."""
    shares = F.avg_pool2d(source.weights[None], SIDE, ceil_mode=True, divisor_override=1)[0]
    down, across = (torch.arange(n, device=shares.device) // SIDE for n in source.size)
    # Laid once, a square already serves this many.
    cells = max(cells, int((shares > 0).sum()) * (SIDE // stride) ** 2)
    return (down[:, None] * shares.shape[1] + across).flatten(), cells * shares.flatten() + 1

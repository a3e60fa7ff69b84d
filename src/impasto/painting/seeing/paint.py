"""Which parts of a picture of an artwork are its paint, and not a frame, a page or lettering."""

import torch
import torch.nn.functional as F
from torch import Tensor

from impasto.ops.colour import luminance
from impasto.ops.filters import contrast_of, energy, gaussian
from impasto.ops.resample import averaged, resize, size_of
from impasto.ops.statistics import as_rows
from impasto.painting.seeing.regions import coarse_regions
from impasto.scans import Box
from impasto.size import Size

_LEAST_PART = 0.05  # A work takes at least this share of the picture, and so does a surround.
_LETTERED = 0.3  # From this chance on, a place is lettering: even half a letter can be read.
_POSTER = 0.3  # Lettering with this share of a picture's contrast is the work itself.
_PATTERN = 0.8  # So are repeated marks with this share, as on a wallpaper.
_LEAST_SHIFT = 40  # Repeats lie this many pixels apart both ways, unlike hatching or text.
_LEAST_MATCH = 10  # A shifted copy must match the picture this many times better than noise.
_LEAST_ALIKE = 0.4  # A place has a mark if it has this correlation with its shifted copies.


def inside_surround(picture: Tensor, tokens: Tensor, size: Size) -> Box | None:
    """The box of the work in a scan of that `size`, if it has a frame, a wall or a page."""
    picture, surround = picture.cpu(), coarse_regions(tokens).surround.cpu()
    colours = as_rows(picture)[resize(surround, size_of(picture)).flatten() > 0.5]
    if len(colours) < _LEAST_PART * picture[0, 0].numel():
        return None
    # The probes know walls better than web pages, but a page is all of exactly one colour.
    blank = (picture == colours.mode(0).values.view(3, 1, 1)).all(1, keepdim=True)
    other = surround.maximum(averaged(blank.float(), size_of(surround))) > 0.5
    # Widened, so that nothing of the frame is left and lines of text run together.
    votes = 1 - 2 * F.max_pool2d(other.float(), 5, 1, 2)[0, 0]
    cell = torch.tensor([size[1] / votes.shape[1], size[0] / votes.shape[0]])
    left, top, right, bottom = (_richest_box(votes) * cell.repeat(2)).round().long().tolist()
    large = (right - left) * (bottom - top) > _LEAST_PART * size[0] * size[1]
    return (left, top, right, bottom) if large else None


def lettering_on(picture: Tensor, chances: Tensor) -> Tensor:
    """1 on signatures, captions and watermarks. `chances` are the probes'."""
    contrast, tiled = contrast_of(picture), _tiled_marks(picture)
    tiled *= (contrast * tiled).sum() < _PATTERN * contrast.sum()
    written = F.interpolate(chances, size_of(picture), mode="bilinear") > _LETTERED
    poster = (contrast * written * (1 - tiled)).sum() > _POSTER * contrast.sum()
    return tiled.maximum(written) * ~poster


def _richest_box(votes: Tensor) -> Tensor:
    """The left, top, right and bottom of the rectangle with the greatest sum."""
    sums = F.pad(votes.cumsum(0).cumsum(1), (1, 0, 1, 0))
    # For each top and each bottom below it, the sum of those rows up to each column.
    bands = (sums - sums[:, None]) * torch.ones(len(sums), len(sums)).triu()[..., None]
    least, lefts = bands.cummin(2)
    top, bottom, right = torch.unravel_index((bands - least).argmax(), bands.shape)
    return torch.stack([lefts[top, bottom, right], top, right, bottom])


def _tiled_marks(picture: Tensor) -> Tensor:
    """1 on and beside a watermark's copies, found by autocorrelation. The probes miss many."""
    light = luminance(picture).cpu()
    detail = light - gaussian(light, 1)
    detail /= (energy(detail, 6) + 255**-2).sqrt()  # So that rough paint does not drown the rest.
    height, width = size_of(detail)
    spectrum = torch.fft.rfft2(detail, (2 * height, 2 * width))
    matches = _peaks(torch.fft.irfft2(spectrum.abs().square()) / detail.square().sum())
    down, across = (torch.fft.fftfreq(n, 1 / n).abs() > _LEAST_SHIFT for n in size_of(matches))
    matches *= (down[:, None] & across) * (height * width) ** 0.5  # Noise is now about 1.
    if not (matches > _LEAST_MATCH).any():
        return torch.zeros_like(picture[:, :1])
    # Summed over all the shifts that match, the paint cancels out and the marks remain.
    shifts = torch.fft.rfft2(matches * (matches > _LEAST_MATCH / 2))
    copies = torch.fft.irfft2(spectrum * shifts)[..., :height, :width]
    alike = gaussian(detail * copies, 4) / (energy(detail, 4) * energy(copies, 4)).sqrt()
    return F.max_pool2d((alike > _LEAST_ALIKE).to(picture), 9, 1, 4)


def _peaks(values: Tensor) -> Tensor:
    """Each value's height above a square around it. A straight line gives a ridge and no peak."""
    across, down = F.max_pool2d(values, (1, 7), 1, (0, 3)), F.max_pool2d(values, (7, 1), 1, (3, 0))
    sides = [across.roll(3, 2), across.roll(-3, 2), down.roll(3, 3), down.roll(-3, 3)]
    return values - torch.stack(sides).amax(0).relu()

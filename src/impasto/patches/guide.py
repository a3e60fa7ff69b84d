"""What the patches aim for, and where they must hold back."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from impasto.media.pictures.tensors import to_tensor
from impasto.ops.colour import Palette, luminance
from impasto.ops.filters import contrast, energy, gaussian
from impasto.ops.resample import halve, size_of
from impasto.patches.faces import faces_of
from impasto.patches.index import PaintingIndex

# The photo's own share of the aim, by the first level: it keeps the subject under large patches.
# It is larger where the photo is busy.
_PHOTO_SHARES, _BUSY = (0.33, 0.29, 0.13), 0.6
# Skin takes less of the transport, which would harden its highlights.
_SKIN_PLAIN = 0.45
_FEATURES = 0.65
_EDGE_MOST, _EDGE_HALF = 1.2, 1.0
_SAMPLES, _KNOTS, _TURNS, _SLOPES = 4093, 16, 3, (0.25, 3.0)
# The most that a backdrop and skin vary by, in 8-bit levels.
_FLAT_LEVELS, _SKIN_LEVELS = 1.2, 6.5


@dataclass(frozen=True)
class Guide:
    aim: Tensor
    edges: Tensor
    """From 0 to 1, as are the next: where the photo and the method's result both have an edge."""
    calm: Tensor
    """Skin and flat backdrops, where a bold patch would be a scrap."""
    loudness: Tensor
    """How much of the painting's usual contrast strokes may have there."""

    @staticmethod
    def of(painted: Tensor, photo: Tensor, image: Image.Image, index: PaintingIndex) -> "Guide":
        """`image` is the photo in colour, even where only its luminance is painted."""
        flat, colours = flatness(photo), index.colours[:, :3]
        faces, small = (found.to(photo.device) for found in faces_of(image))
        skin = torch.maximum(skin_of(to_tensor(image).to(photo.device)), faces)
        # The subject gets the painting's colours, and a backdrop whatever follows from that.
        weights = (1.01 - flat).flatten().cumsum(0)
        evenly = torch.linspace(0, 0.999, _SAMPLES, device=photo.device) * weights[-1]
        subject = torch.searchsorted(weights, evenly)
        palette, own = (
            Palette.of(x[..., None]) for x in (colours.T[None], photo.flatten(2)[..., subject])
        )
        matched = palette.colour(own.whiten(photo)).clamp(0, 1)
        # A network paints an aura around a subject, so the photo takes over well before that.
        near_flat = (3 * gaussian(flat, 6)).clamp_(max=1)
        theirs = energy(gaussian(photo, 0.8) - gaussian(photo, 8), 3)
        theirs = theirs / (theirs.mean() + 1e-5)
        share = _PHOTO_SHARES[index.first_level] + _BUSY * (theirs / (theirs + 1) - 0.4)
        aim = painted.clamp(0, 1).lerp(matched, near_flat + share.clamp(0, 1) * (1 - near_flat))
        aim = recoloured(aim, colours, subject).clamp_(0, 1).lerp(aim, _SKIN_PLAIN * skin)
        # A small face's lines are finer than any stroke, so they are drawn from the photo.
        missing = luminance(photo) - aim
        aim = aim.addcmul_(missing - gaussian(missing, 4), small, value=_FEATURES).clamp_(0, 1)
        ours = energy(gaussian(aim, 0.8) - gaussian(aim, 8), 3)
        both = (ours / (ours.mean() + 1e-5)) ** 0.4 * theirs**0.6
        edges = (_EDGE_MOST * both / (both + _EDGE_HALF)).clamp_(max=1)
        return Guide(aim, edges, torch.maximum(skin, flat), 1.25 - 0.85 * flat)


def skin_of(photo: Tensor) -> Tensor:
    """By hue and saturation, in which all skin is alike, and by smoothness, unlike fur or rock."""
    small = gaussian(halve(photo), 1.5)
    red, green, blue = small.split(1, 1)
    hue, saturation = (green - blue) / (red - blue).clamp_min(0.01), (red - blue) / (red + 0.03)
    tests = [
        (luminance(small) - 0.06) / 0.06,
        (_SKIN_LEVELS - 255 * halve(contrast(photo)).sqrt()) / 3,
    ]
    # In a grey photo, whatever is smooth may be a face.
    if (small - luminance(small)).abs().mean() > 0.004:
        tests += [(hue + 0.25) / 0.15, (0.8 - hue) / 0.12, (red - green - 0.015) / 0.02]
        tests += [(saturation - 0.08) / 0.06, (0.75 - saturation) / 0.1]
    found = torch.cat(tests, 1).amin(1, keepdim=True).clamp(0, 1)
    # Closed over eyes, lips and highlights.
    closed = (2.5 * gaussian(found, 4) - 0.5).clamp(0, 1)
    return F.interpolate(closed, size_of(photo), mode="bilinear")


def flatness(photo: Tensor) -> Tensor:
    small = halve(photo)
    levels = 255 * energy(small - gaussian(small, 1), 0.8).sqrt()
    # A photo has a backdrop only if much of it is very flat. A sky would otherwise be so in spots.
    has_backdrop = (8 * (levels < _FLAT_LEVELS / 6).float().mean() - 0.8).clamp(0, 1)
    wide = gaussian((2 - 2 * levels / _FLAT_LEVELS).clamp(0, 1), 1.5)
    return F.interpolate(
        has_backdrop * (2 * wide - 0.5).clamp(0, 1), size_of(photo), mode="bilinear"
    )


def recoloured(picture: Tensor, colours: Tensor, measured: Tensor) -> Tensor:
    """Sliced transport onto these colours (Pitié and others, 2007), through curves of bounded
    slope, which leave no specks. The curves are fitted at the `measured` pixels."""
    pixels, generator = picture[0].flatten(1), torch.Generator().manual_seed(1)
    turns = [torch.linalg.qr(torch.randn(3, 3, generator=generator)).Q for _ in range(_TURNS - 1)]
    ranks = torch.linspace(0.01, 0.99, _KNOTS + 1, device=picture.device)
    for axes in [*turns, Palette.of(colours.T[None, ..., None]).axes()[0]]:
        axes = axes.to(picture.device)
        values = axes @ pixels
        sample = values[:, measured]
        knots, wanted = (
            x.quantile(ranks, dim=1).T.contiguous() for x in (sample, axes @ colours.T)
        )
        steps = knots.diff()
        curve = F.pad(wanted.diff().clamp(_SLOPES[0] * steps, _SLOPES[1] * steps).cumsum(1), (1, 0))
        shifts = curve + (wanted - curve).mean(1, keepdim=True) - knots
        # The shifts on an even grid, where a pixel finds its own without a search.
        low, span = knots[:, :1], knots[:, -1:] - knots[:, :1] + 1e-6
        grid = low + span * torch.linspace(0, 1, 1024, device=picture.device)
        below = (torch.searchsorted(knots, grid) - 1).clamp(0, _KNOTS - 1)
        along = ((grid - knots.gather(1, below)) / (steps.gather(1, below) + 1e-6)).clamp(0, 1)
        table = shifts.gather(1, below).lerp(shifts.gather(1, below + 1), along)
        pixels = pixels + axes.T @ table.gather(
            1, ((values - low) / span * 1023).clamp_(0, 1023).long()
        )
    return pixels.view(picture.shape)

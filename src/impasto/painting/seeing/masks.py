"""Masks by name: people, faces, subject, background and sky.

`named_mask` does it all for a still. A clip can find a `coarse_mask` on some frames, and make a
`refined_mask` of it on each.
"""

import torch
from PIL import Image, ImageOps
from torch import Tensor

from impasto.errors import PictureError
from impasto.media.pictures.read import Picture
from impasto.networks.dino import Dino
from impasto.ops.filters import gaussian
from impasto.ops.resample import size_of
from impasto.options.masks import MaskName
from impasto.painting.seeing.matting import matte, small_copy
from impasto.painting.seeing.regions import coarse_regions
from impasto.painting.seeing.tokens import tokens_of

_MISSING = {"background": "subject to tell from a background"}
# The matte's reach and sway. Sky shows deep inside a tree, and a neck is a face's own colour.
_LEEWAY, _USUAL_LEEWAY = {"sky": (20, 8), "faces": (3, 1)}, (5, 4)
_CLOSER_TOKENS = 400


def named_mask(
    name: MaskName,
    picture: Picture,
    dino: Dino,
    device: torch.device,
    tokens: Tensor | None = None,
    required: bool = True,
) -> Image.Image:
    """White on black, at the picture's size. `tokens` are the picture's, if they are known.
    Unless it is `required`, a picture with no such thing is no error, and its mask is black; or
    white, for the background."""
    if tokens is None:
        tokens = tokens_of(dino, small_copy(picture.rgb).to(device))
    coarse = coarse_mask(name, tokens)
    if required and not coarse.any():
        raise nothing_found(name, "the picture")
    if name != "sky" and (box := _close_up(coarse, picture)):
        part = Picture(picture.rgb.crop(box))
        closer = coarse_mask(name, tokens_of(dino, small_copy(part.rgb).to(device), _CLOSER_TOKENS))
        if closer.any():
            mask = Image.new("L", picture.rgb.size, 255 * (name == "background"))
            mask.paste(refined_mask(name, closer, part), box)
            return mask
    return refined_mask(name, coarse, picture)


def nothing_found(name: MaskName, where: str) -> PictureError:
    return PictureError(f"found no {_MISSING.get(name, name)} in {where}")


def coarse_mask(name: MaskName, tokens: Tensor) -> Tensor:
    """1 × 1 × H × W chances on the CPU, and all 0 if there is no such thing. For the background
    they are the subject's."""
    regions = coarse_regions(tokens)
    if name in ("subject", "background"):
        # Beside people or animals of any size, things are background.
        alive = regions.person.maximum(regions.animal)
        if alive.sum() > 0.15 * regions.subject.sum():
            return alive.cpu()
        # The probes are in two minds about a large thing, which would leave holes in it.
        things = gaussian(regions.subject, 1.5).maximum(regions.subject).cpu()
        return 4 * things / (1 + 3 * things)
    if name == "sky":
        # Never quite sure, so that colour can take out a mast or a trunk that no token saw.
        return 0.96 * regions.sky.cpu()
    return (regions.person if name == "people" else regions.face).cpu()


def refined_mask(name: MaskName, coarse: Tensor, picture: Picture) -> Image.Image:
    """A `coarse_mask`, or a blend or warp of some, on the edges of `picture`."""
    mask = matte(coarse, picture.rgb, *_LEEWAY.get(name, _USUAL_LEEWAY))
    return ImageOps.invert(mask) if name == "background" else mask


def _close_up(coarse: Tensor, picture: Picture) -> tuple[int, int, int, int] | None:
    """A box with room around all that was found, if that is small enough to look at again."""
    found = (coarse[0, 0] > 0.3).nonzero()
    if not len(found):
        return None
    grid, size = torch.tensor(size_of(coarse)), torch.tensor(picture.size)
    low, high = found.amin(0), found.amax(0) + 1
    room = 6 + (high - low).max() // 4
    low, high = (low - room).clamp(min=0) / grid, (high + room).minimum(grid) / grid
    if (high - low).prod() > 0.3:
        return None
    top, left, bottom, right = torch.cat([low * size, (high * size).ceil()]).long().tolist()
    return left, top, right, bottom

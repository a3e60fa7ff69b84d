"""Masks by name: people, faces, subject, background and sky."""

import torch
import torch.nn.functional as F
from PIL import Image, ImageOps
from torch import Tensor

from impasto.errors import PictureError
from impasto.media.pictures.read import Picture
from impasto.networks.dino import Dino
from impasto.ops.filters import gaussian
from impasto.options.masks import MaskName
from impasto.painting.seeing.matting import matte, small_copy
from impasto.painting.seeing.regions import coarse_regions, reached
from impasto.painting.seeing.tokens import tokens_of

_LEAST_ALIVE = 0.15  # With this share of the main things, people and animals alone are the subject.
_SUREST_SKY = 0.96  # Below 1, so that colour can take out a mast or a trunk that no token saw.
_NO_FACE = 0.3  # Below this chance, a place is clearly outside a face.
# The matte's reach and sway. Sky shows deep inside a tree, and a neck is a face's own colour.
_LEEWAY = {"people": (5, 4), "faces": (3, 1), "subject": (5, 4), "sky": (20, 8)}


def named_mask(
    name: MaskName, picture: Picture, dino: Dino, device: torch.device, required: bool = True
) -> Image.Image:
    """White on black, at the picture's size. Unless it is `required`, a picture with no such thing
    is no error, and its mask is black; or white, for the background."""
    coarse = coarse_mask(name, tokens_of(dino, small_copy(picture.rgb).to(device)))
    if required and not coarse.any():
        raise nothing_found(name, "the picture")
    mask = matte(coarse, picture.rgb, *_LEEWAY["subject" if name == "background" else name])
    return ImageOps.invert(mask) if name == "background" else mask


def nothing_found(name: MaskName, where: str) -> PictureError:
    return PictureError(f"found no {'subject' if name == 'background' else name} in {where}")


def coarse_mask(name: MaskName, tokens: Tensor) -> Tensor:
    """1 × 1 × H × W chances on the CPU, and all 0 if there is no such thing. For the background
    they are the subject's."""
    regions = coarse_regions(tokens)
    if name in ("people", "sky"):
        return (regions.person if name == "people" else _SUREST_SKY * regions.sky).cpu()
    if name == "faces":
        # The probes doubt the eyes and lips of a tilted face, so all that it encloses is face.
        rim = F.pad(torch.zeros_like(regions.face)[..., 1:-1, 1:-1], (1, 1, 1, 1), value=1)
        outside = reached(rim, gaussian(regions.face, 1) < _NO_FACE)
        return regions.face.maximum(1 - F.max_pool2d(outside, 3, 1, 1)).cpu()
    alive = regions.person.maximum(regions.animal)
    if alive.sum() > _LEAST_ALIVE * regions.subject.sum():
        return alive.cpu()
    # The probes are in two minds about a large thing, which would leave holes in it.
    things = gaussian(regions.subject, 2).maximum(regions.subject).cpu()
    return 4 * things / (1 + 3 * things)

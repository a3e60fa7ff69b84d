"""What `--mask` and `--style-mask` select: by a file, or by a name such as `sky`."""

import os
from collections.abc import Sequence
from dataclasses import replace

import torch
from PIL import Image

from impasto.errors import OptionError
from impasto.media.pictures.masks import read_mask, read_masks
from impasto.media.pictures.read import Picture, Source
from impasto.options.masks import MASK_NAMES, MaskName
from impasto.options.painting import ResultOptions
from impasto.painting.seeing.masks import named_mask, nothing_found
from impasto.runtime.context import Runtime

# A painting's mask only picks patches, which need no finer outline.
_PAINTING_SIDE = 768


def named(source: Source) -> MaskName | None:
    """The mask's name, unless a file has that name."""
    known = (name for name in MASK_NAMES if isinstance(source, str) and source == name)
    return next((name for name in known if not os.path.isfile(name)), None)


def mask_by_name(name: MaskName, picture: Picture, runtime: Runtime) -> Image.Image:
    """A still's mask. It is found in float32 whatever the precision, since rounding would move its
    outline, and `impasto mask` must write the mask that `--mask` paints through."""
    return named_mask(name, picture, replace(runtime, dtype=torch.float32).dino(), runtime.device)


def masks_for(
    sources: Sequence[Source], picture: Picture, options: ResultOptions, runtime: Runtime
) -> list[Image.Image]:
    """Each style's share of each pixel."""
    if options["invert_mask"] and not sources:
        raise OptionError("--invert-mask needs a --mask")
    found = [mask_by_name(name, picture, runtime) if (name := named(s)) else s for s in sources]
    return read_masks(found, picture.size, options["feather"], options["invert_mask"])


def style_mask(source: Source, painting: Picture, runtime: Runtime) -> Image.Image | None:
    """White on the part of the painting to use; None for `auto`, which is as with no mask."""
    if isinstance(source, str) and source in ("all", "auto") and not os.path.isfile(source):
        return Image.new("L", painting.rgb.size, 255) if source == "all" else None
    if not (name := named(source)):
        return read_mask(source, painting.size, owner="painting")
    small = painting.with_long_side(min(_PAINTING_SIDE, max(painting.size)))
    mask = named_mask(name, small, runtime.dino(), runtime.device, required=False)
    if not mask.getbbox():
        raise nothing_found(name, "the painting")
    return mask.resize(painting.rgb.size, Image.Resampling.BILINEAR)

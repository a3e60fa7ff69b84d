"""Turning what a user names as a style into what a method takes."""

import os
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

from impasto.errors import OptionError
from impasto.media.borders import without_border
from impasto.media.read import Source, read_picture
from impasto.media.tensors import to_tensor
from impasto.methods.table import METHODS, Common
from impasto.networks.style_model import StyleModel
from impasto.ops.colour import Factor, Palette, grey, match_colours
from impasto.ops.resample import scaled
from impasto.weights.file import is_weights_file
from impasto.weights.networks import read_style

StyleSource = Source | StyleModel
Style = Tensor | StyleModel | str

_LARGEST_AREA = 1024**2
# A painting is recoloured more exactly than a photo is whitened: its noise is brushwork.
RECOLOUR_FLOOR = 0.004**2


def read_painting(source: Source, device: torch.device) -> Tensor:
    picture = read_picture(source)
    image = picture.on_white()
    image = without_border(image.crop(picture.alpha.getbbox()) if picture.alpha else image)
    shrink = min(1.0, (_LARGEST_AREA / (image.width * image.height)) ** 0.5)
    return to_tensor(image.resize(scaled(image.size, shrink), reducing_gap=3)).to(device)


def read_styles(
    sources: Sequence[StyleSource], method: str, options: Common, device: torch.device
) -> list[Style]:
    accepted = METHODS[method].styles
    recolours = options.recolours
    if accepted == "names":
        if recolours:
            raise OptionError(
                f"--keep-color {options.keep_color} needs a painting; -m {method} has only names"
            )
        return [str(source) for source in sources]
    styles: list[Style] = []
    for source in sources:
        name = "a style's network"
        if isinstance(source, str | os.PathLike) and is_weights_file(Path(source)):
            name, source = f"the style file {source}", read_style(Path(source))
        if not isinstance(source, StyleModel):
            styles.append(read_painting(source, device))
        elif recolours or accepted == "paintings":
            needer = f"--keep-color {options.keep_color}" if recolours else f"-m {method}"
            raise OptionError(f"{needer} needs the painting itself, not {name}")
        else:
            styles.append(source)
    return styles


def recoloured(style: Style, keep_color: str | None, photo: Palette | None) -> Style:
    if not isinstance(style, Tensor) or keep_color is None:
        return style
    if keep_color == "luminance" or photo is None:
        return grey(style)
    factor: Factor = "cholesky" if keep_color == "cholesky" else "sqrt"
    return match_colours(style, photo, factor, RECOLOUR_FLOOR).clamp(0, 1)


def shares_of(blend: Sequence[float] | None, count: int) -> list[float]:
    if not count:
        raise OptionError("give at least one style")
    blend = blend or [1.0] * count
    if len(blend) != count:
        raise OptionError(f"--blend needs one share for each style: {count}, not {len(blend)}")
    if not any(blend):
        raise OptionError("--blend needs a share above 0")
    return [share / sum(blend) for share in blend]

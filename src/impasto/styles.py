"""Turning what a user names as a style into what a method takes."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from torch import Tensor

from impasto.errors import OptionError
from impasto.media.pictures.borders import without_border
from impasto.media.pictures.read import Source, read_picture
from impasto.media.pictures.tensors import to_tensor
from impasto.networks.style_model import STYLE_AREA, StyleModel, at_style_size
from impasto.ops.colour import RECOLOUR_FLOOR, Palette, grey, match_colours
from impasto.options.painting import META_NETWORKS, KeepColor, NetworkOptions, StyleOptions
from impasto.size import scaled
from impasto.style_network import StyleNetwork
from impasto.weights.file import is_weights_file
from impasto.weights.networks import read_style_file

StyleSource = Source | StyleNetwork
Style = Tensor | StyleModel | str
"""A painting, a network, or the name of one of Dumoulin's styles."""

_LARGEST_AREA = 1024**2


@dataclass(frozen=True)
class StyleBlend:
    """Styles, and their shares, which add up to one."""

    styles: Sequence[Style]
    shares: tuple[float, ...] = (1.0,)

    @property
    def paintings(self) -> list[Tensor]:
        return [style for style in self.styles if isinstance(style, Tensor)]

    @property
    def palette(self) -> Palette:
        return Palette.blend([Palette.of(painting) for painting in self.paintings], self.shares)

    def at_area(self, area: float = STYLE_AREA) -> "StyleBlend":
        return replace(self, styles=[at_style_size(painting, area) for painting in self.paintings])

    def each(self) -> list["StyleBlend"]:
        count = range(len(self.styles))
        return [replace(self, shares=tuple(float(n == alone) for n in count)) for alone in count]

    def present(self) -> "StyleBlend":
        kept = [style for style, share in zip(self.styles, self.shares, strict=True) if share]
        return StyleBlend(kept, tuple(filter(None, self.shares)))

    def recoloured(self, keep_color: KeepColor | None, photo: Palette | None) -> "StyleBlend":
        def recolour(painting: Tensor) -> Tensor:
            if photo and keep_color in ("cholesky", "sqrt"):
                return match_colours(painting, photo, keep_color, RECOLOUR_FLOOR).clamp(0, 1)
            return grey(painting) if keep_color else painting

        return replace(
            self, styles=[recolour(s) if isinstance(s, Tensor) else s for s in self.styles]
        )


def needs_photo(options: NetworkOptions) -> bool:
    """Whether the painting takes each photo's colours, and so is encoded again for each."""
    return options["keep_color"] in ("cholesky", "sqrt")


def read_painting(source: Source, device: torch.device) -> Tensor:
    picture = read_picture(source)
    image = picture.on_white()
    image = without_border(image.crop(picture.alpha.getbbox()) if picture.alpha else image)
    shrink = min(1.0, (_LARGEST_AREA / (image.width * image.height)) ** 0.5)
    return to_tensor(image.resize(scaled(image.size[::-1], shrink)[::-1], reducing_gap=3)).to(
        device
    )


def read_styles(
    sources: Sequence[StyleSource], options: StyleOptions, device: torch.device
) -> StyleBlend:
    if not sources:
        raise OptionError("give at least one style")
    blend = options["blend"] or [1.0] * len(sources)
    if len(blend) != len(sources):
        raise OptionError(
            f"--blend needs one share for each style: {len(sources)}, not {len(blend)}"
        )
    if not any(blend):
        raise OptionError("--blend needs a share above 0")
    shares = tuple(share / sum(blend) for share in blend)
    return StyleBlend([_read_style(source, options, device) for source in sources], shares)


def _read_style(source: StyleSource, options: StyleOptions, device: torch.device) -> Style:
    method = options["method"]
    style: Style
    if method == "dumoulin":
        style, name = str(source), "a name"
    elif isinstance(source, StyleNetwork):
        style, name = source.model(), "a style's network"
    elif isinstance(source, str | os.PathLike) and is_weights_file(Path(source)):
        style, name = read_style_file(Path(source)), f"the style file {source}"
    else:
        return read_painting(source, device)
    for needs_painting, option in (
        (method not in (*META_NETWORKS, "dumoulin"), f"-m {method}"),
        (needs_photo(options), f"--keep-color {options['keep_color']}"),
        (options["patches"], "--patches"),
    ):
        if needs_painting:
            raise OptionError(f"{option} needs the painting itself, not {name}")
    return style

"""Turning what a user names as a style into what a method takes."""

import os
from collections.abc import Callable
from pathlib import Path

from PIL import Image

from impasto.errors import OptionError
from impasto.media.pictures.read import Picture, Source, read_picture
from impasto.networks.style_model import StyleModel
from impasto.options.declare import flag_name
from impasto.options.painting import (
    META_NETWORKS,
    OF_PATCHES,
    NetworkOptions,
    StyleOptions,
    changed_options,
    has_patches,
)
from impasto.scans import METHODS_AREA, Scan
from impasto.style_network import StyleNetwork
from impasto.weights.file import is_weights_file
from impasto.weights.networks import read_style_file

StyleSource = Source | StyleNetwork

_LARGEST_SCAN = 24e6


def needs_photo(options: NetworkOptions) -> bool:
    """Whether the painting takes each photo's colours, and so is encoded again for each."""
    return options["keep_color"] in ("cholesky", "sqrt")


def shares_of(count: int, options: StyleOptions) -> tuple[float, ...]:
    if not count:
        raise OptionError("give at least one style")
    blend = options["blend"] or [1.0] * count
    if len(blend) != count:
        raise OptionError(f"--blend needs one share for each style: {count}, not {len(blend)}")
    if not any(blend):
        raise OptionError("--blend needs a share above 0")
    return tuple(share / sum(blend) for share in blend)


def read_style(
    source: StyleSource,
    options: StyleOptions,
    among: int,
    mask_of: Callable[[Picture], Image.Image | None] | None = None,
) -> Scan | StyleModel | str:
    """It is one `among` so many, which share the memory. `mask_of` gives its part to use."""
    method = options["method"]
    style: StyleModel | str
    if method == "dumoulin":
        style, name = str(source), "a name"
    elif isinstance(source, StyleNetwork):
        style, name = source.model(), "a style's network"
    elif isinstance(source, str | os.PathLike) and is_weights_file(Path(source)):
        style, name = read_style_file(Path(source)), f"the style file {source}"
    else:
        picture = read_picture(source)
        scan = Scan.of(picture, mask_of(picture) if mask_of else None)
        return scan.within(_LARGEST_SCAN / among if has_patches(options) else METHODS_AREA)
    for needs_painting, option in (
        (method not in (*META_NETWORKS, "dumoulin"), f"-m {method}"),
        (needs_photo(options), f"--keep-color {options['keep_color']}"),
        (options["patches"], "--patches"),
        (mask_of, "--style-mask"),
        *((name in changed_options(options), flag_name(name)) for name in OF_PATCHES),
    ):
        if needs_painting:
            raise OptionError(f"{option} needs the painting itself, not {name}")
    return style

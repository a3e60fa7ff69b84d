"""The pixels that `--size` asks for."""

import math

from impasto.errors import OptionError
from impasto.media.pictures.read import MAX_PIXELS, result_size
from impasto.options.painting import ResultOptions
from impasto.options.paper import USUAL_DPI, Paper
from impasto.size import Size, spelled


def dpi_of(options: ResultOptions) -> float | None:
    return options["dpi"] or (USUAL_DPI if isinstance(options["size"], Paper) else None)


def long_side(options: ResultOptions) -> int | None:
    """For a clip or a sheet, which has no size on paper."""
    if isinstance(size := options["size"], Paper):
        raise OptionError("here --size is the long side in pixels; paper is for a still picture")
    return None if size is None else int(size)


def print_size(photo: Size, options: ResultOptions) -> Size:
    """The result's."""
    size = options["size"]
    if isinstance(size, Paper):
        return size.pixels(photo, options["dpi"] or USUAL_DPI)
    return result_size(photo, long_side(options))


def covering_size(photo: Size, options: ResultOptions) -> Size:
    """The whole photo's, from which a print of another shape is then cut."""
    wanted = print_size(photo, options)
    if not isinstance(options["size"], Paper):
        return wanted
    factor = max(wanted[0] / photo[0], wanted[1] / photo[1])
    size = round(factor * photo[0]), round(factor * photo[1])
    if math.prod(size) > MAX_PIXELS:
        raise OptionError(
            f"that print needs {spelled(size)} px, over the limit of {MAX_PIXELS // 10**6} "
            "megapixels; give a lower --dpi"
        )
    return size

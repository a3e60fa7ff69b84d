"""What each format's reader gives before any pixel is decoded."""

from collections.abc import Callable
from dataclasses import dataclass

from PIL import Image

from impasto.size import Size

Codes = tuple[int, int]
"""A transfer and primaries, as ITU-T H.273 numbers them."""
FIRST_FRAME = "is an animation, and gives only its first frame"


@dataclass(frozen=True)
class Header:
    size: Size
    decode: Callable[[], Image.Image]
    codes: Codes | None = None
    notice: str | None = None
    """What is left out of the picture. It follows the file's name."""
    stored: Size | None = None
    """How many pixels are decoded, if not just those that are shown."""


class UnsupportedError(Exception):
    """The file is sound, but of a kind that is not read. It says which, and what to do."""

"""Reading the animations that browsers show, with Pillow."""

import io
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from itertools import islice
from pathlib import Path
from typing import IO

from PIL import Image, ImageSequence

from impasto.errors import PictureError, cause
from impasto.files import reading
from impasto.media.clips.frames import FOR_EVER, Clip, Frame
from impasto.media.clips.spans import Timed
from impasto.media.pictures.read import read_picture

# Browsers show a frame that asks for less than the first for the second.
SHORTEST_MS, _FALLBACK_MS = 11, 100
_WEBP_FLAGS, _WEBP_ALPHA = 20, 0x10
_DAMAGE = (OSError, ValueError, SyntaxError, EOFError, RuntimeError, IndexError, struct.error)


@contextmanager
def _opened(path: Path, content: IO[bytes] | None = None) -> Iterator[Image.Image]:
    try:
        with Image.open(content or path, formats=["GIF", "PNG", "WEBP", "AVIF"]) as image:
            yield image
    except Image.DecompressionBombError as error:
        raise PictureError(f"cannot read {path}: {cause(error)}") from error
    except _DAMAGE as error:
        raise PictureError(f"cannot read {path}: truncated or damaged: {cause(error)}") from error


def animation_format(path: Path, content: IO[bytes] | None = None) -> str | None:
    """Pillow's name for the format, if the file is a picture of several frames."""
    if not (content or os.path.isfile(path)):
        return None
    try:
        with _opened(path, content) as image:
            return image.format if getattr(image, "is_animated", False) else None
    except PictureError:
        return None


def count_plays(path: Path) -> int:
    with _opened(path) as image:
        loop: int | None = image.info.get("loop")
        if image.format != "GIF":
            return loop or FOR_EVER
        # A GIF counts its repeats, and has none unless it says so.
        return 1 if loop is None else loop and loop + 1


def check_whole(path: Path) -> None:
    with _opened(path) as image:
        for frame in ImageSequence.Iterator(image):
            frame.load()


def declare_alpha(file: IO[bytes]) -> None:
    """libwebp calls an animation opaque if its frames are, though they leave the canvas bare.
    Pillow then shows that as black."""
    file.seek(0)
    header = file.read(_WEBP_FLAGS + 1)
    if header[8:16] == b"WEBPVP8X":
        file.seek(_WEBP_FLAGS)
        file.write(bytes([header[_WEBP_FLAGS] | _WEBP_ALPHA]))


class Animation(Clip):
    def __init__(self, path: Path) -> None:
        self._path, self._content = path, None
        if animation_format(path) == "WEBP":
            with reading(path):
                self._content = io.BytesIO(path.read_bytes())
            declare_alpha(self._content)
        first = next(iter(self))
        self.size, self.rate = first.picture.size, 1 / first.duration
        self.plays = count_plays(path)

    def __iter__(self) -> Iterator[Frame]:
        return self.span.cut(self._frames())

    def _frames(self) -> Iterator[Frame]:
        start = Fraction(0)
        with _opened(self._path, self._content) as image:
            # A PNG may begin with a poster for viewers that cannot animate it.
            posters = int(image.info.get("default_image", False))
            for shown in islice(ImageSequence.Iterator(image), posters, None):
                shown.load()
                picture = read_picture(shown)
                asked = shown.info.get("duration", 0)
                milliseconds = Fraction(asked if asked >= SHORTEST_MS else _FALLBACK_MS)
                duration = milliseconds.limit_denominator(1000) / 1000
                yield Timed(picture, start, duration)
                start += duration

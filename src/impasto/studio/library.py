"""The pictures that a work may name: uploads by their hash, and the bundled ones by name."""

import hashlib
import io
import re
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path

from PIL import Image

from impasto.errors import PictureError
from impasto.media.pictures.read import Picture, read_stream
from impasto.media.pictures.write import encode_image
from impasto.samples import EXAMPLES, PHOTOS, named_styles
from impasto.size import Size
from impasto.store import Store

ROUGH_SIDE, PREVIEW_SIDE, _ICON_SIDE = 512, 1024, 256
_KEPT_FILES, _KEPT_DECODED = 12, 2


class GoneError(Exception):
    """Nothing has that name, or it has been forgotten."""


@cache
def bundled() -> dict[str, Path]:
    photos = {
        path.stem: path for folder in (EXAMPLES, PHOTOS) for path in sorted(folder.glob("*.jpg"))
    }
    return photos | {name: style.path for name, style in named_styles().items()}


@cache
def icon(name: str) -> bytes:
    """A bundled picture, small."""
    if name not in bundled():
        raise GoneError
    with Image.open(bundled()[name]) as image:
        image.thumbnail((_ICON_SIDE, _ICON_SIDE))
        return encode_image(image.convert("RGB"), Path("icon.jpg"), 85)


def no_larger(picture: Picture, side: int) -> Picture:
    return picture.with_long_side(min(side, max(picture.size)))


@dataclass
class Held:
    """A picture's file, its true size, and copies for the screen."""

    data: bytes
    size: Size
    preview: Picture

    @cached_property
    def rough(self) -> Picture:
        return no_larger(self.preview, ROUGH_SIDE)


class Library:
    def __init__(self) -> None:
        self._uploads: Store[Held] = Store(_KEPT_FILES)
        self._bundled: Store[Held] = Store(_KEPT_FILES)
        self._decoded: Store[Picture] = Store(_KEPT_DECODED)

    def add(self, data: bytes) -> str:
        """A file has the same name in every run, so a stored work outlives the server. Only
        someone who has the file can know that name."""
        name = hashlib.sha256(data).hexdigest()
        self._uploads.made(
            name, lambda: _held(data, self._decoded.made(name, partial(_decode, data)))
        )
        return name

    def __getitem__(self, name: str) -> Held:
        if path := bundled().get(name):
            return self._bundled.made(name, lambda: _held(path.read_bytes()))
        if not (held := self._uploads.get(name)):
            raise GoneError
        return held

    def whole(self, name: str) -> Picture:
        return self._decoded.made(name, lambda: _decode(self[name].data))


def _held(data: bytes, picture: Picture | None = None) -> Held:
    picture = picture or _decode(data)
    return Held(data, picture.size, no_larger(picture, PREVIEW_SIDE))


def _decode(data: bytes) -> Picture:
    try:
        return read_stream(io.BytesIO(data), "that file")
    except PictureError as error:
        # What follows those words is the decoder's own, and means nothing to a painter.
        plain = re.sub("truncated or damaged: .*", "it is cut short or damaged", error.message)
        raise PictureError(plain) from error

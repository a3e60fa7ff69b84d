"""Reading pictures as a viewer shows them: upright, in sRGB, with alpha set apart."""

import io
import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageCms, ImageStat

from impasto.errors import OptionError, PictureError
from impasto.media.pictures.arrays import TorchTensor, from_array, from_tensor
from impasto.media.pictures.decode import MAX_PIXELS as MAX_PIXELS
from impasto.media.pictures.decode import check_size, decoding, read_header
from impasto.media.pictures.exif import chosen_dpi, implied_profile, upright
from impasto.media.pictures.hdr import HLG, PQ, srgb_filter
from impasto.media.pictures.header import Codes
from impasto.size import Size

_SRGB = ImageCms.createProfile("sRGB")
# A Path turns :// into :/, and a scheme of one letter is a Windows drive.
_URL = re.compile(r"[a-z][a-z0-9+.-]+:[/\\]|data:image", re.IGNORECASE)


@dataclass(frozen=True)
class Picture:
    """Pixels and print resolution, and no other metadata, so nothing private travels on."""

    rgb: Image.Image
    alpha: Image.Image | None = None
    dpi: tuple[float, float] | None = None

    @property
    def size(self) -> Size:
        return self.rgb.height, self.rgb.width

    def on_white(self) -> Image.Image:
        if self.alpha is None:
            return self.rgb
        return Image.composite(self.rgb, Image.new("RGB", self.rgb.size, "white"), self.alpha)

    def resized(self, size: Size) -> Picture:
        if size == self.size:
            return self
        alpha = self.alpha and self.alpha.resize(size[::-1], Image.Resampling.LANCZOS)
        return replace(self, rgb=self.rgb.resize(size[::-1], Image.Resampling.LANCZOS), alpha=alpha)

    def with_long_side(self, long_side: int | None) -> Picture:
        return self.resized(result_size(self.size, long_side))


Source = (
    str | os.PathLike[str] | bytes | IO[bytes] | Image.Image | NDArray[Any] | TorchTensor | Picture
)


def read_picture(source: Source) -> Picture:
    if isinstance(source, Picture):
        return source
    if isinstance(source, str | os.PathLike):
        with _opened(source) as file:
            return read_stream(file, source)
    if isinstance(source, bytes | bytearray | memoryview):
        return read_stream(io.BytesIO(source), "the picture")
    if isinstance(source, np.ndarray):
        source = from_array(source)
    elif isinstance(source, TorchTensor):
        source = from_tensor(source)
    if isinstance(source, Image.Image):
        check_size(source.size[::-1], "the picture")
        with decoding("the picture"):
            return _as_shown(source)
    if not hasattr(source, "read"):
        raise PictureError(
            "a picture is a path, bytes, a binary file, a PIL image, an array or a tensor, "
            f"not {type(source).__name__}"
        )
    name = getattr(source, "name", None)
    return read_stream(source, name if isinstance(name, str) else "the picture")


def read_stream(file: IO[bytes], name: object) -> Picture:
    """From its start if the file can seek, as Pillow does. The file stays open."""
    if isinstance(file, io.TextIOBase) or getattr(file, "closed", False):
        raise PictureError(f"cannot read {name}: the file must be open in binary mode")
    with decoding(name):
        if not (hasattr(file, "seekable") and file.seekable()):
            file = io.BytesIO(file.read())
        header = read_header(file, name)
        picture = _as_shown(header.decode(), header.codes)
    if header.notice:
        logging.getLogger("impasto").warning("%s %s", name, header.notice)
    return picture


def picture_size(path: Path) -> Size:
    """The stored size, from the header alone."""
    with _opened(path) as file:
        return read_header(file, path).size


def result_size(size: Size, long_side: int | None) -> Size:
    height, width = (max(1, round(side * (long_side or max(size)) / max(size))) for side in size)
    if width * height > MAX_PIXELS:
        raise OptionError(
            f"--size {long_side} is over the limit of {MAX_PIXELS // 10**6} megapixels"
        )
    return height, width


@contextmanager
def _opened(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    if _URL.match(str(path)) and not os.path.exists(path):
        raise PictureError(f"cannot read {path}: it is a URL; download the picture first")
    with decoding(path), open(path, "rb", opener=_open_at_once) as file:
        if file.isatty():
            raise PictureError(f"cannot read {path}: it is a terminal")
        yield file


def _open_at_once(path: str | os.PathLike[str], flags: int) -> int:
    """A plain open waits for ever on a named pipe that nothing writes to."""
    if os.name != "posix":
        return os.open(path, flags)
    descriptor = os.open(path, flags | os.O_NONBLOCK)
    os.set_blocking(descriptor, True)
    return descriptor


def _as_shown(image: Image.Image, codes: Codes | None = None) -> Picture:
    """The image is left as it is: it may be the caller's, and Pillow's readers rely on `info`."""
    image.load()
    dpi = _dpi(image)
    profile = image.info.get("icc_profile") or (None if codes else implied_profile(image))
    image = _eight_bit(upright(image))
    alpha = None
    if image.has_transparency_data:
        image = image.convert("LA" if image.mode in ("1", "L", "LA", "La") else "RGBA")
        alpha = image.getchannel("A")
        image = image.convert(image.mode[:-1])
    rgb = _to_srgb(image, profile, codes)
    rgb.info = {}
    if alpha is None or alpha.getextrema() == (255, 255):
        return Picture(rgb, None, dpi)
    alpha.info = {}
    # Colours that nobody can see must neither steer the painting nor reach the output.
    visible = ImageStat.Stat(rgb, alpha).mean if alpha.getbbox() else (255, 255, 255)
    rgb.paste(tuple(map(round, visible)), mask=alpha.point([255] + [0] * 255))
    return Picture(rgb, alpha, dpi)


def _dpi(image: Image.Image) -> tuple[float, float] | None:
    across, down = map(float, chosen_dpi(image) or image.info.get("dpi", (0, 0)))
    # A TIFF with no resolution reports 1.
    return (across, down) if 1 < across < 65535 and 1 < down < 65535 else None


def _eight_bit(image: Image.Image) -> Image.Image:
    """Pillow's own conversion of deep greyscale clips instead of scaling."""
    if not image.mode.startswith(("I", "F")):
        return image
    values = np.asarray(image)
    scaled = np.nan_to_num(values.astype(np.float32)) * (255 if image.mode == "F" else 1 / 257)
    grey = Image.fromarray(scaled.clip(0, 255).round().astype(np.uint8))
    if "transparency" in image.info:
        grey.putalpha(Image.fromarray(values != image.info["transparency"]))
    return grey


def _to_srgb(image: Image.Image, profile: bytes | None, codes: Codes | None) -> Image.Image:
    """Always a new image."""
    # A profile beside HDR codes is only a fallback for viewers that do not know them.
    if codes and (codes[0] in (PQ, HLG) or not profile) and (table := srgb_filter(*codes)):
        return image.convert("RGB").filter(table)
    if image.mode not in ("RGB", "L", "CMYK"):
        image = image.convert("RGB")
    if profile:
        # Viewers also ignore a profile that is broken or does not fit the pixels.
        with suppress(ImageCms.PyCMSError):
            file = io.BytesIO(profile)
            return ImageCms.profileToProfile(image, file, _SRGB, outputMode="RGB") or image
    return image.convert("RGB")

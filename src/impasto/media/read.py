"""Reading pictures as a viewer shows them: upright, in sRGB, with alpha set apart."""

import io
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageCms, ImageOps, ImageStat, UnidentifiedImageError

from impasto.errors import OptionError, PictureError
from impasto.files import cause
from impasto.media.formats import FORMATS, enable_heic

MAX_PIXELS = 250_000_000
# Pillow's own limit would refuse a 200 MP phone photo.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)

_HEIC_BRANDS = (b"ftypheic", b"ftypheix", b"ftypmif1", b"ftypmsf1", b"ftyphevc")
_SRGB = ImageCms.createProfile("sRGB")


@dataclass(frozen=True)
class Picture:
    """Pixels and print resolution, and no other metadata, so nothing private travels on."""

    rgb: Image.Image
    alpha: Image.Image | None = None
    dpi: tuple[float, float] | None = None

    def on_white(self) -> Image.Image:
        if self.alpha is None:
            return self.rgb
        return Image.composite(self.rgb, Image.new("RGB", self.rgb.size, "white"), self.alpha)

    def resized(self, size: tuple[int, int]) -> "Picture":
        if size == self.rgb.size:
            return self
        alpha = self.alpha and self.alpha.resize(size, Image.Resampling.LANCZOS)
        return replace(self, rgb=self.rgb.resize(size, Image.Resampling.LANCZOS), alpha=alpha)


Source = str | os.PathLike[str] | Image.Image | NDArray[Any] | Picture


def read_picture(source: Source) -> Picture:
    if isinstance(source, Picture):
        return source
    if isinstance(source, np.ndarray):
        source = _from_array(source)
    if isinstance(source, Image.Image):
        with _decoding("the picture"):
            return _as_shown(_checked(source, "the picture").copy(), source)
    if not isinstance(source, str | os.PathLike):
        raise PictureError(
            f"a picture is a path, a PIL image or an array, not {type(source).__name__}"
        )
    with _decoding(source), Path(source).open("rb") as file:
        return read_stream(file, source)


def read_stream(file: IO[bytes], name: object) -> Picture:
    with _decoding(name):
        image = _open(file, name)
        return _as_shown(image, image)


def picture_size(path: Path) -> tuple[int, int]:
    """The stored size, from the header alone."""
    with _decoding(path), path.open("rb") as file:
        return _open(file, path).size


def is_animated_gif(path: Path) -> bool:
    if path.suffix.lower() != ".gif" or path.is_dir():
        return False
    with _decoding(path), path.open("rb") as file:
        return bool(getattr(_open(file, path), "is_animated", False))


def result_size(size: tuple[int, int], long_side: int | None) -> tuple[int, int]:
    width, height = (max(1, round(side * (long_side or max(size)) / max(size))) for side in size)
    if width * height > MAX_PIXELS:
        raise OptionError(
            f"--size {long_side} is over the limit of {MAX_PIXELS // 10**6} megapixels"
        )
    return width, height


@contextmanager
def _decoding(name: object) -> Iterator[None]:
    try:
        # Pillow warns of flaws in metadata that is dropped anyway.
        with warnings.catch_warnings(action="ignore"):
            yield
    except Image.DecompressionBombError as error:
        raise _too_large(name) from error
    except UnidentifiedImageError as error:
        raise PictureError(f"cannot read {name}: not a picture, or a damaged one") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        damaged = "" if getattr(error, "errno", None) else "truncated or damaged: "
        raise PictureError(f"cannot read {name}: {damaged}{cause(error)}") from error


def _too_large(name: object) -> PictureError:
    return PictureError(f"cannot read {name}: over the limit of {MAX_PIXELS // 10**6} megapixels")


def _checked(image: Image.Image, name: object) -> Image.Image:
    if image.width * image.height > MAX_PIXELS:
        raise _too_large(name)
    if not image.width * image.height:
        raise PictureError(f"cannot read {name}: it has no pixels")
    return image


def _open(file: IO[bytes], name: object) -> Image.Image:
    head = file.read(32)
    if not head:
        raise PictureError(f"cannot read {name}: the file is empty")
    # Only the formats named: some of Pillow's others run outside programs.
    formats = list(dict.fromkeys(f.name for f in FORMATS.values() if f.name != "HEIF"))
    if head[4:12] in _HEIC_BRANDS and b"avif" not in head:
        enable_heic(f"reading {name}")
        formats = ["HEIF"]
    return _checked(Image.open(file, formats=formats), name)


def _from_array(array: NDArray[Any]) -> Image.Image:
    if array.ndim not in (2, 3) or array.shape[2:] not in ((), (1,), (3,), (4,)):
        raise PictureError(f"an array must be H × W, H × W × 3 or H × W × 4, not {array.shape}")
    if array.dtype != np.uint8:
        values = array / (65535 if array.dtype == np.uint16 else 1)
        if not np.all((values > -0.01) & (values < 1.01)):
            raise PictureError("an array must be uint8, uint16, or floats from 0 to 1")
        array = (values.clip(0, 1) * 255).round().astype(np.uint8)
    return Image.fromarray(array[..., 0] if array.shape[2:] == (1,) else array)


def _as_shown(image: Image.Image, original: Image.Image) -> Picture:
    image.load()
    dpi = _dpi(original)
    profile = image.info.get("icc_profile")
    ImageOps.exif_transpose(image, in_place=True)
    image = _eight_bit(image)
    alpha = None
    if image.has_transparency_data:
        image = image.convert("LA" if image.mode in ("1", "L", "LA", "La") else "RGBA")
        alpha = image.getchannel("A")
        image = image.convert(image.mode[:-1])
    rgb = _to_srgb(image, profile)
    rgb.info = {}
    if alpha is None or alpha.getextrema() == (255, 255):
        return Picture(rgb, None, dpi)
    alpha.info = {}
    # Colours that nobody can see must neither steer the painting nor reach the output.
    visible = ImageStat.Stat(rgb, alpha).mean if alpha.getbbox() else (255, 255, 255)
    rgb.paste(tuple(map(round, visible)), mask=alpha.point([255] + [0] * 255))
    return Picture(rgb, alpha, dpi)


def _dpi(image: Image.Image) -> tuple[float, float] | None:
    across, down = map(float, image.info.get("dpi", (0, 0)))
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


def _to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    if image.mode not in ("RGB", "L", "CMYK"):
        image = image.convert("RGB")
    if profile:
        try:
            converted = ImageCms.profileToProfile(
                image, io.BytesIO(profile), _SRGB, outputMode="RGB"
            )
            image = converted or image
        except ImageCms.PyCMSError:
            pass  # Viewers also ignore a profile that is broken or does not fit the pixels.
    return image if image.mode == "RGB" else image.convert("RGB")

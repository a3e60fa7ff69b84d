"""Writing pictures: atomically, and with no metadata but the print resolution and sRGB."""

import io
import struct
import zlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageCms, PngImagePlugin

from impasto.errors import OptionError, OutputError, cause
from impasto.files import Output
from impasto.media.pictures.formats import FORMATS, Format, require_heic
from impasto.media.pictures.prints import dpi_of
from impasto.media.pictures.read import Picture
from impasto.options.painting import FileOptions
from impasto.options.paper import Paper
from impasto.size import Size

_PNG_HEADER = 33
_PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
# With a fixed date for the time that it was made, so that the same picture is the same file.
SRGB = _PROFILE[:24] + struct.pack(">6H", 2000, 1, 1, 0, 0, 0) + _PROFILE[36:]


@dataclass(frozen=True)
class Result:
    """H × W × 3 pixels of 8 or 16 bits, with the photo's alpha and print resolution."""

    pixels: NDArray[Any]
    alpha: Image.Image | None = None
    dpi: tuple[float, float] | None = None
    quality: int | None = None

    @staticmethod
    def of(picture: Picture, options: FileOptions, pixels: NDArray[Any] | None = None) -> Result:
        """That picture, or other pixels in its place."""
        if pixels is None:
            pixels = np.array(picture.rgb, f"uint{options['bits']}")
            if options["bits"] == 16:
                pixels *= 257
        dpi = dpi_of(options)
        return Result(pixels, picture.alpha, (dpi, dpi) if dpi else picture.dpi, options["quality"])

    def cropped(self, rows: slice, columns: slice) -> Result:
        alpha = self.alpha and self.alpha.crop((columns.start, rows.start, columns.stop, rows.stop))
        return replace(self, pixels=np.ascontiguousarray(self.pixels[rows, columns]), alpha=alpha)

    def image(self) -> Image.Image:
        """In 8 bits: Pillow has no deeper colour."""
        deep = self.pixels.dtype != np.uint8
        image = Image.fromarray((self.pixels >> 8).astype(np.uint8) if deep else self.pixels)
        if self.alpha is not None:
            image.putalpha(self.alpha)
        image.info["icc_profile"] = SRGB
        if self.dpi:
            image.info["dpi"] = self.dpi
        return image


def output_format(path: Path, size: Size = (1, 1), bits: int = 8) -> Format:
    """The format that `path` names, if it can hold such a picture."""
    found = FORMATS.get(path.suffix.lower())
    if found is None:
        raise OutputError(f"cannot write {path}: its name must end in one of {' '.join(FORMATS)}")
    if max(size) > found.longest_side:
        raise OutputError(f"cannot write {path}: {found.name} holds {found.longest_side} px a side")
    if bits == 16 and not found.sixteen_bit:
        raise OutputError(f"cannot write {path}: only PNG and TIFF hold 16 bits")
    if found.name == "HEIF":
        require_heic(f"writing {path}")
    return found


def check_options(path: Path, options: FileOptions) -> None:
    """Refuses those that the format which `path` names would drop."""
    found = output_format(path, bits=options["bits"])
    if options["dpi"] and not (found.dpi or isinstance(options["size"], Paper)):
        raise OptionError(f"--dpi needs PNG, JPEG, TIFF or BMP, not {found.name}")
    if options["quality"] and "quality" not in found.settings:
        raise OptionError(f"--quality needs JPEG, WebP, AVIF or HEIC, not {found.name}")


def write_image(image: Image.Image, output: Output) -> Path:
    return output.write(encode_image(image, output.path))


def encode_image(image: Image.Image, path: Path, quality: int | None = None) -> bytes:
    """In the format that `path` names."""
    found = output_format(path, image.size[::-1])
    settings = found.settings | ({"dpi": image.info["dpi"]} if "dpi" in image.info else {})
    settings["icc_profile"] = None if image.mode == "L" else SRGB
    if quality and "quality" in settings:
        settings["quality"] = quality
    if image.mode == "RGBA" and found.name == "GIF":
        # GIF's transparency is all or nothing.
        hidden = image.getchannel("A").point([255] * 128 + [0] * 128)
        image = image.convert("RGB").quantize(255)
        image.paste(255, mask=hidden)
        settings["transparency"] = 255
    elif image.mode == "RGBA" and not found.alpha:
        image = Picture(image.convert("RGB"), image.getchannel("A")).on_white()
    file = io.BytesIO()
    try:
        if found.name == "HEIF":
            import pillow_heif

            pillow_heif.from_pillow(image).save(file, **settings)
        else:
            image.save(file, found.name, **settings)
    except (ValueError, RuntimeError) as error:
        raise OutputError(f"cannot write {path}: {cause(error)}") from error
    return file.getvalue()


def encode_result(result: Result, path: Path) -> bytes:
    found, pixels = output_format(path, bits=8 * result.pixels.itemsize), result.pixels
    if pixels.dtype == np.uint8 and found.name != "PNG":
        return encode_image(result.image(), path, result.quality)
    # Pillow cannot write 16-bit colour, and takes three times as long over a PNG.
    if result.alpha is not None:
        alpha = np.asarray(result.alpha, pixels.dtype) * (np.iinfo(pixels.dtype).max // 255)
        pixels = np.dstack([pixels, alpha])
    return (_png if found.name == "PNG" else _tiff)(pixels, result.dpi)


def _tiff(pixels: NDArray[Any], dpi: tuple[float, float] | None) -> bytes:
    import tifffile

    tags: dict[str, Any] = {"resolution": dpi, "iccprofile": SRGB, "metadata": None}
    tifffile.imwrite(file := io.BytesIO(), pixels, photometric="rgb", software=False, **tags)
    return file.getvalue()


def _png(pixels: NDArray[Any], dpi: tuple[float, float] | None) -> bytes:
    from imagecodecs import PNG, png_encode

    # Brushwork never repeats, so looking for repeats would only cost time.
    data = memoryview(png_encode(pixels, 1, strategy=PNG.STRATEGY.RLE, filter=PNG.FILTER.PAETH))
    chunks = io.BytesIO()
    PngImagePlugin.putchunk(chunks, b"iCCP", b"sRGB\0\0" + zlib.compress(SRGB))
    if dpi:
        per_metre = (round(value / 0.0254) for value in dpi)
        PngImagePlugin.putchunk(chunks, b"pHYs", struct.pack(">IIB", *per_metre, 1))
    return b"".join([data[:_PNG_HEADER], chunks.getvalue(), data[_PNG_HEADER:]])

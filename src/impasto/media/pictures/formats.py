"""The file formats that Impasto reads and writes."""

from dataclasses import dataclass, field

from impasto.errors import require


@dataclass(frozen=True)
class Format:
    name: str
    alpha: bool
    longest_side: int = 2**31 - 1
    sixteen_bit: bool = False
    dpi: bool = False
    settings: dict[str, object] = field(default_factory=dict)


_JPEG = Format("JPEG", False, 65500, dpi=True, settings={"quality": 95, "subsampling": 0})
_TIFF = Format(
    "TIFF", True, sixteen_bit=True, dpi=True, settings={"compression": "tiff_adobe_deflate"}
)
_HEIF = Format("HEIF", True, 16384, settings={"quality": 90})
FORMATS = {
    # Brushwork hardly compresses, so higher levels only cost time.
    ".png": Format("PNG", True, sixteen_bit=True, dpi=True, settings={"compress_level": 2}),
    **dict.fromkeys((".jpg", ".jpeg", ".jpe", ".jfif", ".mpo"), _JPEG),
    ".webp": Format("WEBP", True, 16383, settings={"quality": 95}),
    **dict.fromkeys((".tif", ".tiff"), _TIFF),
    ".bmp": Format("BMP", False, dpi=True),
    ".gif": Format("GIF", True, 65535),
    ".avif": Format("AVIF", True, 16384, settings={"quality": 90, "speed": 8}),
    **dict.fromkeys((".heic", ".heif", ".hif"), _HEIF),
}
READ_ONLY = (".jxl", ".psd", ".psb", ".exr", ".dpx", ".tga")


def require_heic(purpose: str) -> None:
    require(purpose, "heic", "pillow_heif")

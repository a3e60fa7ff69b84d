"""The formats of renderers and film scanners: OpenEXR, DPX and TGA, as FFmpeg reads them."""

import struct

import imagecodecs
from PIL import Image

from impasto.media.pictures.deep import from_samples
from impasto.media.pictures.header import Header, UnsupportedError

# imagecodecs puts these sets of channels in order, and leaves any other as it is stored.
_REORDERED = {tuple(sorted(names)): names for names in ("RGB", "RGBA", "YA")}
_LINEAR_RGB = imagecodecs.cms_profile("linearrgb")
_DPX_SIZE = 772


def read_exr(data: bytes) -> Header:
    """Linear light with premultiplied alpha. Depth and other passes are left out."""
    found = imagecodecs.exr_info(data)
    names = [*_REORDERED.get(found["channels"], found["channels"])]
    mode, colours = ("RGB", "RGB") if {*"RGB"} <= {*names} else ("L", "Y")
    if colours[0] not in names:
        raise UnsupportedError("it has no channels called R, G and B, or Y; export one layer")
    channels = [names.index(name) for name in colours + "A" if name in names]
    linear = imagecodecs.cms_profile("gray", gamma=1.0) if mode == "L" else _LINEAR_RGB
    # A renderer may store more than the frame, or only the part that is not empty.
    (x, y, _, _), (left, top, right, bottom) = _window(data, b"data"), _window(data, b"display")

    def decode() -> Image.Image:
        samples = imagecodecs.exr_decode(data)
        image = from_samples(samples, mode, channels, 32, linear, premultiplied=True)
        return image.crop((left - x, top - y, right + 1 - x, bottom + 1 - y))

    return Header((bottom + 1 - top, right + 1 - left), decode, stored=found["shape"][:2])


def _window(data: bytes, kind: bytes) -> tuple[int, ...]:
    attribute = kind + b"Window\0box2i\0\x10\0\0\0"
    return struct.unpack_from("<4i", data, data.index(attribute) + len(attribute))


def read_dpx(data: bytes) -> Header:
    """As it is stored. Its transfer tag is no guide: FFmpeg has long called every file linear."""
    import av

    def decode() -> Image.Image:
        (frame,) = av.CodecContext.create("dpx", "r").decode(av.Packet(data))
        return Image.fromarray(frame.to_ndarray(format="rgba"))

    width, height = struct.unpack_from(">II" if data[:1] == b"S" else "<II", data, _DPX_SIZE)
    return Header((height, width), decode)


def read_tga(data: bytes) -> Header:
    found = imagecodecs.tga_info(data)

    def decode() -> Image.Image:
        image = Image.fromarray(imagecodecs.tga_decode(data))
        # Many writers only pad: with the top bit of 16, or with a fourth byte that is always zero.
        padded = image.mode == "RGBA" and (found["pixel_depth"] == 16 or not image.getbbox())
        return image.convert("RGB") if padded else image

    return Header(found["shape"][:2], decode)

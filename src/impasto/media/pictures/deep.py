"""Samples of any depth and in any colours, as a picture in 8-bit sRGB."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from PIL import Image

# By strips, so that a large picture never has a float copy.
_STRIP_PIXELS = 2**18


def from_samples(
    samples: NDArray[Any],
    mode: str,
    channels: Sequence[int],
    bits: int,
    profile: bytes | None,
    *,
    premultiplied: bool = False,
    inverted: bool = False,
) -> Image.Image:
    """Of H × W × C `samples`, the `channels` hold the bands of `mode`, and then any alpha."""
    bands, white = Image.getmodebands(mode), 1 if samples.dtype.kind == "f" else 2**bits - 1
    image = Image.new("RGBA" if channels[bands:] else "RGB", samples.shape[1::-1])
    rows = max(1, _STRIP_PIXELS // image.width)
    for top in range(0, image.height, rows):
        values = np.atleast_3d(samples[top : top + rows]).take(channels, 2).astype(np.float32)
        values = np.nan_to_num(values / white, copy=False)
        colour, alpha = values[..., :bands], values[..., bands:].clip(0, 1)
        if premultiplied and alpha.size:
            colour = colour / np.maximum(alpha, 1e-6)
        strip = _in_srgb((1 - colour if inverted else colour).clip(0, 1), mode, profile)
        if alpha.size:
            strip.putalpha(_cut(alpha, "L"))
        image.paste(strip, (0, top))
    return image


def _in_srgb(colour: NDArray[Any], mode: str, profile: bytes | None) -> Image.Image:
    if profile and mode != "LAB":
        # Before the cut to 8 bits, which would band the shadows of a linear picture.
        deep = np.ascontiguousarray((colour * 65535).round(), np.uint16)
        # Viewers also ignore a profile that is broken or does not fit the pixels.
        with suppress(imagecodecs.CmsError):
            levels = imagecodecs.cms_transform(
                deep[..., 0] if mode == "L" else deep,
                profile,
                imagecodecs.cms_profile("srgb"),
                colorspace="gray" if mode == "L" else mode.lower(),
                outdtype=np.uint8,
                # Its short cut for grey is too coarse in the shadows.
                flags=imagecodecs.CMS.FLAGS.NOOPTIMIZE if mode == "L" else 0,
            )
            return Image.fromarray(levels)
    return _cut(colour, mode).convert("RGB")


def _cut(values: NDArray[Any], mode: str) -> Image.Image:
    levels = (values * 255).round().astype(np.uint8)
    return Image.frombytes(mode, levels.shape[1::-1], levels.tobytes())

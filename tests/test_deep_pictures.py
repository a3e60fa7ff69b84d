"""Deep TIFF and PNG, and pictures whose colours are tagged with code points."""

import io
import struct

import imagecodecs
import numpy as np
import pillow_heif
import png
import pytest
import tifffile
from PIL import Image, PngImagePlugin
from support import gap, levels, linear, sample_photo

from impasto.media.pictures.hdr import BT2020, DISPLAY_P3, HLG, PQ
from impasto.media.pictures.read import read_picture

RGB = levels(sample_photo((64, 48))) / 255
GREY = RGB[..., 1:2]
ALPHA = np.broadcast_to(np.linspace(0.2, 1, 64)[:, None], GREY.shape)
SRGB_CURVE = 13
FROM_SRGB = {
    BT2020: [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]],
    DISPLAY_P3: [[0.8225, 0.1775, 0], [0.0332, 0.9668, 0], [0.0171, 0.0724, 0.9105]],
}


def whole(values, bits=16):
    return (values * (2**bits - 1)).round().astype(np.min_scalar_type(2**bits - 1))


def tiff(samples, photometric="rgb", **settings):
    file = io.BytesIO()
    tifffile.imwrite(file, samples.squeeze(), photometric=photometric, **settings)
    return read_picture(file)


def worst(image, values):
    return np.abs(np.atleast_3d(levels(image)) - 255 * values).max()


@pytest.mark.parametrize("planes", ["contig", "separate"])
@pytest.mark.parametrize("compression", [None, "lzw", "zlib"])
@pytest.mark.parametrize("samples", [whole(RGB, 8), whole(RGB), RGB.astype("f2"), RGB.astype("f4")])
def test_depths_planes_and_compression(samples, compression, planes):
    stored = np.moveaxis(samples, 2, 0) if planes == "separate" else samples
    picture = tiff(
        stored, planarconfig=planes, compression=compression, predictor=bool(compression)
    )
    assert worst(picture.rgb, RGB) <= 1


@pytest.mark.parametrize("bits", [10, 12, 14, 16])
def test_odd_depths_and_white_is_zero(bits):
    assert worst(tiff(whole(RGB, bits), bitspersample=bits).rgb, RGB) <= 1
    assert worst(tiff(whole(1 - GREY, bits), "miniswhite", bitspersample=bits).rgb, GREY) <= 1


@pytest.mark.parametrize("kind", ["assocalpha", "unassalpha"])
@pytest.mark.parametrize(("colour", "photometric"), [(RGB, "rgb"), (GREY, "minisblack")])
def test_alpha(colour, photometric, kind):
    stored = np.dstack([colour * ALPHA if kind == "assocalpha" else colour, ALPHA])
    picture = tiff(whole(stored), photometric, extrasamples=[kind])
    assert worst(picture.rgb, colour) <= 1
    assert worst(picture.alpha, ALPHA) <= 1


@pytest.mark.parametrize(("colour", "space"), [(RGB, "rgb"), (GREY, "gray")])
def test_orientation_resolution_and_a_linear_profile(colour, space):
    profile = imagecodecs.cms_profile(
        space,
        whitepoint=(0.3127, 0.329, 1),
        primaries=(0.64, 0.33, 1, 0.3, 0.6, 1, 0.15, 0.06, 1) if space == "rgb" else None,
        gamma=1.0,
    )
    picture = tiff(
        np.rot90(linear(colour)).astype("f4"),
        "rgb" if space == "rgb" else "minisblack",
        iccprofile=profile,
        resolution=(100, 100),
        resolutionunit="centimeter",
        extratags=[(274, "H", 1, 6)],
    )
    assert worst(picture.rgb, colour) <= 2
    assert picture.dpi == (254, 254)


def test_deep_grey_png_with_alpha():
    file = io.BytesIO()
    png.from_array(whole(np.dstack([GREY, ALPHA])).reshape(48, -1), "LA;16").write(file)
    picture = read_picture(file)
    assert worst(picture.rgb, GREY) <= 1
    assert worst(picture.alpha, ALPHA) <= 1


def signal(transfer, primaries):
    """The photo by the formulas of BT.2100, with white at 203 nits."""
    light = linear(RGB) @ np.array(FROM_SRGB[primaries]).T
    if transfer == PQ:
        power = (light * 0.0203) ** 0.1593017578125
        return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375
    if transfer == HLG:
        luminance = np.maximum(0.203 * light @ [0.2627, 0.678, 0.0593], 1e-9)[..., None]
        scene = 0.203 * light / luminance ** (1 / 6)
        bright = 0.17883277 * np.log(np.maximum(12 * scene, 1) - 0.28466892) + 0.55991073
        return np.where(scene <= 1 / 12, np.sqrt(3 * scene), bright)
    return np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


@pytest.mark.parametrize("kind", ["png", "avif", "heic"])
@pytest.mark.parametrize(
    ("transfer", "primaries"),
    [(PQ, BT2020), (HLG, BT2020), (PQ, DISPLAY_P3), (SRGB_CURVE, DISPLAY_P3), (SRGB_CURVE, BT2020)],
)
def test_colour_code_points(kind, transfer, primaries):
    values, file = signal(transfer, primaries), io.BytesIO()
    if kind == "png":
        chunks = PngImagePlugin.PngInfo()
        chunks.add(b"cICP", struct.pack("4B", primaries, transfer, 0, 1))
        Image.fromarray(whole(values, 8)).save(file, "PNG", pnginfo=chunks)
    elif kind == "avif":
        tags = {"primaries": primaries, "transfer": transfer}
        file.write(imagecodecs.avif_encode(whole(values, 10), bitspersample=10, speed=10, **tags))
    else:
        pillow_heif.from_bytes("RGB;16", (64, 48), whole(values).tobytes()).save(
            file,
            quality=-1,
            chroma=444,
            color_primaries=primaries,
            transfer_characteristics=transfer,
        )
    assert gap(read_picture(file).rgb, 255 * RGB) < (1.5 if transfer == SRGB_CURVE else 4)

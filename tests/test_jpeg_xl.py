import io
import struct
import tracemalloc

import imagecodecs
import numpy as np
import pytest
from imagecodecs import JPEGXL
from PIL import Image
from support import gap, levels, linear, sample_photo

from impasto.errors import PictureError
from impasto.media.pictures.boxes import boxes
from impasto.media.pictures.read import picture_size, read_picture

PHOTO = sample_photo((96, 64))
PIXELS = np.asarray(PHOTO)
LINEAR = {"transfer": JPEGXL.TRANSFER_FUNCTION.LINEAR}


def encoded(samples, **settings):
    return imagecodecs.jpegxl_encode(np.ascontiguousarray(samples), effort=1, **settings)


@pytest.mark.parametrize(
    ("bits", "tags"), [(8, {}), (8, {"usecontainer": True}), (12, {}), (16, {}), (16, LINEAR)]
)
@pytest.mark.parametrize("mode", ["L", "LA", "RGB", "RGBA"])
def test_depths_and_channels(mode, bits, tags):
    image = PHOTO.convert(mode)
    if "A" in mode:
        image.putalpha(200)
    values = np.atleast_3d(levels(image)) / 255
    if tags is LINEAR:
        colour = values[..., : len(mode.rstrip("A"))]
        colour[:] = linear(colour)
    deep = (values.squeeze() * (2**bits - 1)).round().astype("u1" if bits == 8 else "u2")
    data = encoded(deep, bitspersample=bits, **tags)
    picture = read_picture(data)
    assert gap(picture.rgb, image.convert("RGB")) < 0.1
    assert (picture.alpha and picture.alpha.getextrema()) == ((200, 200) if "A" in mode else None)
    with pytest.raises(PictureError, match="truncated or damaged"):
        read_picture(data[:-50])


@pytest.mark.parametrize(("mode", "first"), [("L", 0), ("L", 2), ("RGB", 0), ("RGB", 2)])
def test_extra_channels_are_no_colours(mode, first):
    samples = np.dstack([PHOTO.convert(mode), np.full((64, 96, 2), (200, 9), "u1")])
    space = "gray" if mode == "L" else "rgb"
    picture = read_picture(encoded(samples, photometric=space, planar=False, extrasample=first))
    assert gap(picture.rgb, PHOTO.convert(mode).convert("RGB")) == 0
    assert (picture.alpha and picture.alpha.getextrema()) == ((200, 200) if first else None)


@pytest.mark.parametrize(
    ("size", "kind", "white"),
    [((8, 8), "u1", 255), ((7, 600), "u2", 65535), ((90, 160), "f2", 1), ((513, 3), "f4", 1)],
)
def test_size_and_premultiplied_alpha(tmp_path, size, kind, white):
    samples = np.full((*size, 4), np.array([40, 20, 0, 51]) * (white / 255)).astype(kind)
    for alpha, shown in [("assocalpha", (200, 100, 0)), ("unassalpha", (40, 20, 0))]:
        (path := tmp_path / "a.jxl").write_bytes(encoded(samples, extrasample=alpha, transfer=13))
        assert picture_size(path) == size
        assert read_picture(path).rgb.getpixel((0, 0)) == shown


@pytest.mark.parametrize("distance", [0, 0.1])
@pytest.mark.parametrize(
    ("tags", "stored", "shown"),
    [
        ({"iccprofile": imagecodecs.cms_profile("adobergb")}, (100, 150, 100), (66, 151, 97)),
        ({"iccprofile": imagecodecs.cms_profile("gray", gamma=1.8)}, (20,), (26, 26, 26)),
        ({"primaries": 11}, (100, 150, 100), (83, 152, 95)),
        ({"primaries": 9, "transfer": 16}, (100, 100, 100), (107, 107, 107)),
    ],
    ids=["adobe", "grey", "p3", "pq"],
)
def test_colours(tags, stored, shown, distance):
    data = encoded(np.full((8, 8, len(stored)), stored, "u1").squeeze(), distance=distance, **tags)
    assert read_picture(data).rgb.getpixel((0, 0)) == pytest.approx(shown, abs=2)


def test_an_animation_gives_its_first_frame_with_a_notice(caplog):
    assert gap(read_picture(encoded([PIXELS, 255 - PIXELS])).rgb, PHOTO) == 0
    assert "first frame" in caplog.text


@pytest.mark.parametrize(("kind", "level"), [("u1", 128), ("f2", 0.2159)])
def test_a_large_picture_has_no_float_copy(kind, level):
    samples = np.full((2000, 2000, 3), level, kind)
    data = encoded(samples)
    tracemalloc.start()
    try:
        assert read_picture(data).rgb.getextrema() == ((128, 128),) * 3
        assert tracemalloc.get_traced_memory()[1] < samples.nbytes + 24_000_000
    finally:
        tracemalloc.stop()


def recompressed():
    exif = Image.Exif()
    exif[0x0112] = 6
    profile = imagecodecs.cms_profile("adobergb")
    settings = {"icc_profile": profile, "exif": exif, "quality": 100, "subsampling": 0}
    PHOTO.save(file := io.BytesIO(), "JPEG", **settings)
    return imagecodecs.jpegxl_encode_jpeg(file.getvalue()), read_picture(file)


def test_a_recompressed_jpeg_is_that_jpeg():
    data, original = recompressed()
    assert gap(read_picture(data).rgb, original.rgb) == 0


def test_a_recompressed_jpeg_needs_no_exif_box():
    data, original = recompressed()
    kept = [(kind, body) for kind, body in boxes(data) if kind not in (b"Exif", b"brob")]
    stripped = b"".join(struct.pack(">I4s", 8 + len(body), kind) + body for kind, body in kept)
    assert len(stripped) < len(data)
    assert gap(read_picture(stripped).rgb, original.rgb) < 1

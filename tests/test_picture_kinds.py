"""Files as cameras, phones, scanners and editors really write them."""

import io
import struct

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, PngImagePlugin
from PIL.ExifTags import IFD, Base
from support import gap, levels, sample_photo

from impasto.errors import PictureError
from impasto.media.pictures import jxl
from impasto.media.pictures.read import picture_size, read_picture

PHOTO = sample_photo((96, 64))
PIXELS = np.asarray(PHOTO)
THUMBNAIL = np.asarray(PHOTO.resize((24, 16)))
TRAILER = b"\0\0\0\x18ftypmp42" + np.random.default_rng(0).bytes(300) + b"\xff\xaaSEFT"


def saved(image, kind="JPEG", **settings):
    image.save(file := io.BytesIO(), kind, **settings)
    return file.getvalue()


def tiff(*pages):
    with tifffile.TiffWriter(file := io.BytesIO()) as writer:
        for pixels, settings in pages:
            writer.write(pixels, metadata=None, **settings)
    return file.getvalue()


RAW = {
    "dng": tiff((THUMBNAIL, {"extratags": [(50706, "B", 4, (1, 4, 0, 0))]})),
    "nef": tiff((THUMBNAIL, {"subifds": 1}), (PIXELS[..., 0], {"photometric": "cfa"})),
    "cr2": b"II*\0\x10\0\0\0CR\x02\0",
    "cr3": b"\0\0\0\x18ftypcrx \0\0\0\x01",
    "orf": b"IIRO\x08\0\0\0",
    "rw2": b"IIU\0\x18\0\0\0",
    "raf": b"FUJIFILMCCD-RAW 0201",
}


@pytest.mark.parametrize("kind", RAW)
def test_raw_is_refused_by_its_content(kind):
    with pytest.raises(PictureError, match="camera raw file; export a JPEG or TIFF"):
        read_picture(RAW[kind])


@pytest.mark.parametrize("name", ["a.ARW", "a.pef", "a.srw", "a.3fr"])
def test_raw_that_looks_like_a_tiff_is_refused_by_its_name(cli, tmp_path, name):
    (tmp_path / "in").mkdir()
    (path := tmp_path / "in" / name).write_bytes(tiff((THUMBNAIL, {})))
    for source in (path, path.parent):
        assert cli("paint", source, "harvest").refused(name, "camera raw")
    path.write_bytes(saved(PHOTO))
    assert read_picture(path).size == (64, 96)


@pytest.mark.parametrize("main", [PIXELS, PIXELS * np.uint16(257)])
@pytest.mark.parametrize("first", [{"subfiletype": 1}, {"subfiletype": 1, "subifds": 1}, {}])
def test_a_tiff_gives_its_main_page(caplog, first, main):
    assert gap(read_picture(tiff((THUMBNAIL, first), (main, {}))).rgb, PHOTO) == 0
    assert bool(caplog.text) == (not first)


def test_a_scan_gives_its_first_page_with_a_notice(caplog, tmp_path):
    (path := tmp_path / "scan.tif").write_bytes(tiff((PIXELS, {}), (255 - PIXELS, {})))
    assert picture_size(path) == (64, 96) and not caplog.text
    assert gap(read_picture(path).rgb, PHOTO) == 0
    assert "scan.tif has 2 pages, and gives only the first" in caplog.text


@pytest.mark.parametrize("trailer", [b"", TRAILER, b"\xff" + TRAILER[-6:], saved(PHOTO)])
@pytest.mark.parametrize("settings", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
def test_a_jpeg_needs_no_end_marker(settings, trailer):
    whole = saved(PHOTO, **settings)
    assert gap(read_picture(whole[:-2] + trailer).rgb, read_picture(whole).rgb) == 0


@pytest.mark.parametrize("trailer", [b"", TRAILER[-6:]])
@pytest.mark.parametrize("settings", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
def test_a_jpeg_that_is_cut_short_is_refused(settings, trailer):
    whole = saved(PHOTO, **settings)
    for end in range(700, len(whole) - 20, 37):
        with pytest.raises(PictureError, match="truncated or damaged"):
            read_picture(whole[:end] + trailer)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
def test_a_mistyped_tag_leaves_the_picture_upright(kind):
    # Orientation 6, and a resolution unit that is a negative long instead of a short.
    entries = struct.pack("<HHIiHHIi", 274, 3, 1, 6, 296, 9, 1, -1)
    exif = b"Exif\0\0II*\0\x08\0\0\0\x02\0" + entries + bytes(4)
    stored = saved(PHOTO.transpose(Image.Transpose.ROTATE_90), kind, exif=exif, quality=100)
    assert gap(read_picture(stored).rgb, PHOTO) < 4


@pytest.mark.parametrize("kind", ["add_text", "add_itxt"])
def test_a_long_text_does_not_hide_a_png(kind):
    texts, exif = PngImagePlugin.PngInfo(), Image.Exif()
    getattr(texts, kind)("XML:com.adobe.xmp", "history " * 300_000, zip=True)
    exif[Base.Orientation] = 3
    assert (
        gap(read_picture(saved(PHOTO.rotate(180), "PNG", pnginfo=texts, exif=exif)).rgb, PHOTO) == 0
    )


@pytest.mark.parametrize(
    ("camera", "shown"),
    [
        ({Base.ColorSpace: 65535, IFD.Interop: {1: "R03"}}, (66, 151, 95)),
        ({Base.ColorSpace: 2}, (66, 151, 95)),
        ({Base.ColorSpace: 65535}, (100, 150, 100)),
        ({Base.ColorSpace: 1, IFD.Interop: {1: "R98"}}, (100, 150, 100)),
    ],
)
def test_adobe_rgb_by_exif_alone(camera, shown):
    exif = Image.Exif()
    exif[IFD.Exif] = camera
    stored = saved(Image.new("RGB", (8, 8), (100, 150, 100)), exif=exif, quality=100)
    assert read_picture(stored).rgb.getpixel((0, 0)) == pytest.approx(shown, abs=2)


@pytest.mark.parametrize("container", [False, True])
@pytest.mark.parametrize("bits", [8, 12, 16])
@pytest.mark.parametrize("mode", ["L", "LA", "RGB", "RGBA"])
def test_jpeg_xl(mode, bits, container):
    image = PHOTO.convert(mode)
    if "A" in mode:
        image.putalpha(200)
    values = np.atleast_3d(levels(image)) / 255
    if bits > 8:  # The encoder tags these as linear light.
        colour = values[..., : len(mode.rstrip("A"))]
        colour[:] = np.where(colour < 0.04045, colour / 12.92, ((colour + 0.055) / 1.055) ** 2.4)
    deep = (values.squeeze() * (2**bits - 1)).round().astype("u1" if bits == 8 else "u2")
    data = imagecodecs.jpegxl_encode(
        deep, lossless=True, effort=1, bitspersample=bits, usecontainer=container
    )
    picture = read_picture(data)
    assert gap(picture.rgb, image.convert("RGB")) < 0.1
    assert (picture.alpha and picture.alpha.getextrema()) == ((200, 200) if "A" in mode else None)
    with pytest.raises(PictureError, match="truncated or damaged"):
        read_picture(data[:-50])


@pytest.mark.parametrize("size", [(8, 8), (7, 600), (90, 160), (513, 3)])
def test_jpeg_xl_tells_its_size_before_it_is_decoded(size):
    assert jxl.describe(imagecodecs.jpegxl_encode(np.zeros(size, "u1"), effort=1)).size == size


def test_an_animated_jpeg_xl_gives_its_first_frame_with_a_notice(caplog):
    data = imagecodecs.jpegxl_encode(np.stack([PIXELS, 255 - PIXELS]), lossless=True, effort=1)
    assert gap(read_picture(data).rgb, PHOTO) == 0 and "first frame" in caplog.text


def test_linear_jpeg_xl_is_brought_into_srgb():
    data = imagecodecs.jpegxl_encode(np.full((8, 8, 3), 0.2159, "f4"), lossless=True)
    assert read_picture(data).rgb.getpixel((0, 0)) == (128, 128, 128)


def test_a_recompressed_jpeg_keeps_its_profile():
    original = saved(PHOTO, icc_profile=imagecodecs.cms_profile("adobergb"))
    data = imagecodecs.jpegxl_encode_jpeg(original)
    assert gap(read_picture(data).rgb, read_picture(original).rgb) == 0


def photoshop(planes, mode=3, bits=8, packed=False, transparent=False):
    planes = (np.array(planes, "u2") * (257 if bits == 16 else 1)).astype(f">u{bits // 8}")
    head = b"8BPS" + struct.pack(">H6xHIIHHI", 1, *planes.shape, bits, mode, 0)
    resolution = b"8BIM" + struct.pack(">HxxII4xI4x", 1005, 16, 300 << 16, 300 << 16)
    layers = struct.pack(">Ih", 2, -1 if transparent else 1)
    sections = b"".join(struct.pack(">I", len(part)) + part for part in (resolution, layers))
    rows = [row.tobytes() for plane in planes for row in plane]
    if packed:
        rows = [*map(imagecodecs.packbits_encode, rows)]
        rows.insert(0, struct.pack(f">{len(rows)}H", *map(len, rows)))
    return head + sections + struct.pack(">H", packed) + b"".join(rows)


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("bits", [8, 16])
@pytest.mark.parametrize("selections", [0, 1, 2])
def test_photoshop(selections, bits, packed):
    data = photoshop([*PHOTO.split(), *[PIXELS[..., 0]] * selections], 3, bits, packed)
    picture = read_picture(data)
    assert (gap(picture.rgb, PHOTO), picture.alpha, picture.dpi) == (0, None, (300, 300))
    with pytest.raises(PictureError, match="truncated or damaged"):
        read_picture(data[: len(data) // 2])


@pytest.mark.parametrize("stored", [(224, 204, 255), (100, 0, 255)], ids=["on white", "plain"])
def test_photoshops_transparency(stored):
    picture = read_picture(photoshop([[[level]] for level in (*stored, 51)], transparent=True))
    assert (picture.rgb.getpixel((0, 0)), picture.alpha.getpixel((0, 0))) == ((100, 0, 255), 51)


def test_photoshop_stores_ink_inverted():
    cyan = photoshop([[[0]], [[255]], [[255]], [[255]]], mode=4)
    assert read_picture(cyan).rgb.getpixel((0, 0)) == (0, 255, 255)

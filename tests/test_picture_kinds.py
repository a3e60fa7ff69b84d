"""Files as cameras, phones, scanners and editors really write them."""

import io
import struct
import time

import numpy as np
import pytest
import tifffile
from PIL import Image, PngImagePlugin
from PIL.ExifTags import IFD, Base
from support import gap, sample_photo

from impasto.errors import PictureError
from impasto.media.pictures.masks import read_mask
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


@pytest.mark.parametrize(
    ("header", "tags", "dpi"),
    [
        (72, (300, 2), 300),
        (72, (100, 3), 254),
        (300, (72, 2), 300),
        (300, (0, 2), 300),
        (300, (5, 1), 300),
    ],
)
@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_the_resolution_that_was_chosen_wins(kind, header, tags, dpi):
    exif = Image.Exif()
    exif[Base.XResolution] = exif[Base.YResolution] = tags[0]
    exif[Base.ResolutionUnit] = tags[1]
    found = read_picture(saved(PHOTO, kind, dpi=(header, header), exif=exif)).dpi
    assert found == pytest.approx((dpi, dpi), abs=0.02)


@pytest.mark.parametrize("kind", ["WEBP", "AVIF", "PNG", "JPEG", "GIF", "TIFF", "BMP"])
def test_a_picture_is_no_live_file_and_an_open_image_is_left_alone(kind):
    data = saved(PHOTO, kind)
    rgb = read_picture(data).rgb
    assert type(rgb) is Image.Image and not rgb.info
    with Image.open(io.BytesIO(data)) as image:
        image.load()
        info = dict(image.info)
        assert gap(read_picture(image).rgb, rgb) == 0
        assert image.info == info


@pytest.mark.parametrize("kind", ["PNG", "GIF", "WEBP", "AVIF", "MPO"])
def test_an_animation_as_a_mask_gets_a_notice(caplog, kind):
    frames = [Image.new("RGB", (16, 16), colour) for colour in ("white", "black")]
    mask = read_mask(saved(frames[0], kind, save_all=True, append_images=frames[1:]), (16, 16))
    assert mask.getextrema() == (255, 255)
    assert caplog.text.count("only its first frame") == (kind != "MPO")


def box(kind, *parts):
    return struct.pack(">I4s", 8 + sum(map(len, parts)), kind) + b"".join(parts)


ENDLESS = {
    "extents": box(b"iloc", struct.pack(">6xH", 9999), struct.pack(">3H", 1, 0, 65535) * 9999),
    "items": box(b"iloc", struct.pack(">B5xI", 2, 2**32 - 1), bytes(10**7)),
    "boxes": box(b"free") * 10**6,
    "properties": box(b"pitm", bytes(6))
    + box(b"iprp", box(b"ipma", struct.pack(">4xI", 2**32 - 1), bytes(10**7))),
}


@pytest.mark.parametrize("part", ENDLESS)
def test_endless_parts_are_refused_at_once(part):
    data = box(b"ftyp", b"avif\0\0\0\0avifmif1") + box(b"meta", bytes(4), ENDLESS[part])
    start = time.process_time()
    with pytest.raises(PictureError, match="too many parts"):
        read_picture(data)
    assert time.process_time() - start < 2

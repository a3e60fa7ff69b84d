"""OpenEXR, DPX and TGA."""

import struct
import sys

import av
import imagecodecs
import numpy as np
import pytest
from support import gap, levels, linear, sample_photo

from impasto.errors import MissingExtraError, PictureError
from impasto.media.pictures.folders import find_pictures
from impasto.media.pictures.read import picture_size, read_picture

PHOTO = sample_photo()
LIGHT = linear(levels(PHOTO) / 255).astype("f2")


def by_ffmpeg(codec, layout, image=PHOTO, **options):
    """A file that FFmpeg wrote, and the RGBA that it reads from it."""
    encoder = av.CodecContext.create(codec, "w")
    encoder.width, encoder.height, encoder.pix_fmt, encoder.options = *image.size, layout, options
    frame = av.VideoFrame.from_ndarray(np.asarray(image.convert("RGBA")), "rgba")
    (packet,) = encoder.encode(frame.reformat(format=layout))
    (frame,) = av.CodecContext.create(codec, "r").decode(packet)
    return bytes(packet), frame.to_ndarray(format="rgba")


def exr(channels, corner=(0, 0), frame=None):
    """Uncompressed. `corner` is where its pixels start, and `frame` the box that is shown."""
    names, (x, y) = sorted(channels), corner
    height, width = channels[names[0]].shape
    window = x, y, x + width - 1, y + height - 1
    kinds = (struct.pack("<x4i", channels[name].itemsize // 2, 0, 1, 1) for name in names)
    listed = b"".join(name.encode() + kind for name, kind in zip(names, kinds, strict=True))
    attributes = {
        b"channels\0chlist": listed + b"\0",
        b"compression\0compression": b"\0",
        b"dataWindow\0box2i": struct.pack("<4i", *window),
        b"displayWindow\0box2i": struct.pack("<4i", *frame or window),
        b"lineOrder\0lineOrder": b"\0",
    }
    fields = (name + struct.pack("<xi", len(value)) + value for name, value in attributes.items())
    head = b"v/1\x01\x02\0\0\0" + b"".join(fields) + b"\0"
    rows = [b"".join(channels[name][n].tobytes() for name in names) for n in range(height)]
    rows = [struct.pack("<2i", y + n, len(row)) + row for n, row in enumerate(rows)]
    starts = len(head) + 8 * height + len(rows[0]) * np.arange(height, dtype="<u8")
    return head + starts.tobytes() + b"".join(rows)


def colours(light=LIGHT):
    return dict(zip("RGB", np.moveaxis(light, 2, 0), strict=True))


FILES = {
    "exr": imagecodecs.exr_encode(LIGHT),
    "dpx": by_ffmpeg("dpx", "gbrp10le")[0],
    "tga": by_ffmpeg("targa", "bgr24")[0],
}


@pytest.mark.parametrize(
    ("codec", "layout"),
    [
        *(("dpx", layout) for layout in ("gray", "rgb24", "gbrp10be", "gbrp12le", "rgba64le")),
        *(("targa", layout) for layout in ("gray", "bgr24", "bgra", "rgb555le")),
    ],
)
def test_it_is_what_ffmpeg_reads(codec, layout):
    image = PHOTO.copy()
    image.putalpha(200)
    data, shown = by_ffmpeg(codec, layout, image)
    picture = read_picture(data)
    assert np.abs(levels(picture.rgb) - shown[..., :3]).max() <= 1
    assert gap(picture.alpha or np.array(255), shown[..., 3]) == 0


@pytest.mark.parametrize(("depth", "pixel"), [(32, b"\0\0\xff\0"), (16, b"\0\x7c")])
def test_a_tgas_padding_is_no_alpha(depth, pixel):
    picture = read_picture(struct.pack("<2xB9x2H2B", 2, 1, 1, depth, depth == 16) + pixel)
    assert (picture.rgb.getpixel((0, 0)), picture.alpha) == ((255, 0, 0), None)


@pytest.mark.parametrize("passes", [{}, {"Z": "f4"}, {"N.x": "f2", "diffuse.R": "f2"}])
@pytest.mark.parametrize("cover", [None, 0.5])
def test_an_exr_is_linear_and_premultiplied_and_its_passes_are_left_out(cover, passes):
    channels = colours(LIGHT * (cover or 1))
    channels |= {name: np.full((43, 61), 9, kind) for name, kind in passes.items()}
    channels |= {"A": np.full((43, 61), cover, "f2")} if cover else {}
    picture = read_picture(exr(channels))
    assert gap(picture.rgb, PHOTO) < 0.1
    assert (picture.alpha and picture.alpha.getextrema()) == (cover and (128, 128))


def test_a_grey_exr_with_wild_values():
    row = np.array([[0.2159, 40, np.inf, -1, np.nan]], "f4")
    assert levels(read_picture(exr({"Y": row})).rgb)[0, :, 1].tolist() == [128, 255, 255, 0, 0]


@pytest.mark.parametrize("corner", [(-5, -3), (20, 10)], ids=["overscan", "cropped"])
def test_an_exr_shows_its_frame(tmp_path, corner):
    (path := tmp_path / "a.exr").write_bytes(exr(colours(), corner, (0, 0, 49, 29)))
    x, y = corner
    assert picture_size(path) == (30, 50)
    assert gap(read_picture(path).rgb, PHOTO.crop((-x, -y, 50 - x, 30 - y))) < 0.1


def test_an_exr_with_no_colours_or_too_many_pixels_is_refused():
    with pytest.raises(PictureError, match="no channels called R, G and B"):
        read_picture(exr({"Z": LIGHT[..., 0]}))
    with pytest.raises(PictureError, match="250 megapixels"):
        read_picture(exr(colours(), frame=(0, 0, 20_000, 20_000)))


@pytest.mark.parametrize("suffix", FILES)
def test_each_is_a_still_and_counts_in_a_folder(cli, tmp_path, style_file, suffix):
    (path := tmp_path / f"a.{suffix}").write_bytes(FILES[suffix])
    assert find_pictures(tmp_path) == [path]
    assert cli("paint", path, style_file, "-o", "out.png", "--strength", 0).code == 0
    assert gap(tmp_path / "out.png", PHOTO) < 0.6
    with pytest.raises(PictureError, match="truncated or damaged"):
        read_picture(FILES[suffix][:-500])


def test_only_dpx_needs_the_video_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    assert read_picture(FILES["exr"]).size == read_picture(FILES["tga"]).size
    with pytest.raises(MissingExtraError, match="'video' extra"):
        read_picture(FILES["dpx"])

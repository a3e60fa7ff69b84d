import io
import os
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pillow_heif
import png
import pytest
import tifffile
import torch
from PIL import Image, ImageCms
from support import gap, levels, sample_photo

from impasto.errors import PictureError
from impasto.files import Output
from impasto.media.pictures.folders import find_pictures
from impasto.media.pictures.read import read_picture
from impasto.media.pictures.write import write_image

TURNS = [None, 0, 3, 1, 5, 2, 6, 4]  # Pillow's transposition that each EXIF orientation undoes.


def reread(image, path, **settings):
    image.save(path, **settings)
    return read_picture(path)


@pytest.mark.parametrize("suffix", ["png", "tif", "jpg", "webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation(tmp_path, orientation, suffix):
    upright, turn, exif = sample_photo(), TURNS[orientation - 1], Image.Exif()
    exif[0x0112] = orientation
    stored = upright if turn is None else upright.transpose(turn)
    path = tmp_path / f"a.{suffix}"
    assert (
        gap(
            reread(stored, path, exif=exif, **({} if suffix == "tif" else {"quality": 100})).rgb,
            upright,
        )
        < 5
    )
    assert gap(read_picture(Image.open(path)).rgb, upright) < 5


def test_an_icc_profile_is_converted_to_srgb(tmp_path):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = profile.replace(b"rXYZ", b"????").replace(b"bXYZ", b"rXYZ").replace(b"????", b"bXYZ")
    picture = reread(
        Image.new("RGBA", (2, 2), (200, 100, 0, 77)), tmp_path / "a.png", icc_profile=swapped
    )
    assert picture.rgb.getpixel((0, 0)) == pytest.approx((0, 100, 200), abs=1)
    assert picture.alpha.getpixel((0, 0)) == 77
    misfit = reread(Image.new("L", (2, 2), 90), tmp_path / "b.png", icc_profile=profile)
    assert misfit.rgb.getpixel((0, 0)) == (90, 90, 90)


@pytest.mark.parametrize(
    ("mode", "stored", "shown"),
    [
        ("I;16", 100 * 257, (100,) * 3),
        ("F", 0.2, (51,) * 3),
        ("CMYK", (255, 0, 0, 0), (0, 255, 255)),
        ("1", 1, (255,) * 3),
    ],
)
def test_modes(tmp_path, mode, stored, shown):
    assert reread(Image.new(mode, (3, 2), stored), tmp_path / "a.tif").rgb.getpixel((0, 0)) == shown


def test_hidden_colours_do_not_steer_the_painting(painter):
    pictures = [sample_photo().convert("RGBA") for _ in range(2)]
    pictures[0].paste((255, 0, 0, 0), (0, 0, 20, 43))
    pictures[1].paste((0, 0, 0, 0), (0, 0, 20, 43))
    assert gap(*map(painter, pictures)) == 0


def test_arrays():
    array = np.asarray(sample_photo())
    for same in (array, array / 255, array.astype(np.uint16) * 257):
        assert gap(read_picture(same).rgb, array) == 0
    for wrong in (array.astype(float), array.transpose(2, 0, 1), array[:0]):
        with pytest.raises(PictureError):
            read_picture(wrong)


@pytest.mark.parametrize("suffix", ["png", "JPG", "webp", "TIFF", "bmp", "gif", "avif", "heic"])
def test_each_format_keeps_alpha_or_lays_it_on_white(cli, tmp_path, style_file, suffix):
    source = Image.new("RGBA", (32, 32), (20, 90, 160, 255))
    source.paste((0, 0, 0, 0), (0, 0, 16, 32))
    source.save(tmp_path / "写真 é.png")
    assert cli("paint", "写真 é.png", style_file, "-o", f"絵.{suffix}", "--strength", 0).code == 0
    result = read_picture(tmp_path / f"絵.{suffix}")
    assert (result.alpha is None) == (suffix in ("JPG", "bmp"))
    assert levels(result.on_white())[16, [3, 28]] == pytest.approx(
        np.array([[255] * 3, [20, 90, 160]]), abs=4
    )


@pytest.mark.parametrize("suffix", ["png", "jpg", "webp", "tif", "avif", "heic"])
def test_no_private_metadata_reaches_the_output(cli, tmp_path, style_file, suffix):
    exif = Image.Exif()
    exif[0x013B] = "SECRET"
    exif.get_ifd(0x8825)[2] = (48.0, 51.0, 30.0)
    sample_photo().save(
        tmp_path / "a.jpg", exif=exif, comment="SECRET", xmp=b"SECRET", dpi=(300, 300)
    )
    assert cli("paint", "a.jpg", style_file, "-o", f"out.{suffix}", "--strength", 0).code == 0
    opener = pillow_heif.HeifImageFile if suffix == "heic" else Image.open
    result = opener(tmp_path / f"out.{suffix}")
    assert b"SECRET" not in (tmp_path / f"out.{suffix}").read_bytes()
    assert not result.getexif().get_ifd(0x8825)
    if suffix in ("png", "jpg", "tif"):
        assert tuple(map(float, result.info["dpi"])) == pytest.approx((300, 300), abs=0.01)


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_sixteen_bits(cli, tmp_path, style_file, suffix):
    source = sample_photo()
    source.putalpha(200)
    source.save(tmp_path / "a.png", dpi=(240, 240))
    deep = tmp_path / f"deep.{suffix}"
    assert cli("paint", "a.png", style_file, "-o", deep, "--bits", 16).code == 0
    assert cli("paint", "a.png", style_file, "-o", "plain.png").code == 0
    values = (
        tifffile.imread(deep)
        if suffix == "tif"
        else np.array([*png.Reader(bytes=deep.read_bytes()).read()[2]]).reshape(43, 61, 4)
    )
    assert len(np.unique(values)) > 2000
    assert np.abs(values / 257 - levels(tmp_path / "plain.png")).max() < 0.51
    assert read_picture(deep).dpi == pytest.approx((240, 240), abs=0.02)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif", "bmp", "gif", "avif", "heic"])
def test_truncated_files(cli, tmp_path, style_file, suffix):
    path = tmp_path / f"cut.{suffix}"
    write_image(sample_photo((200, 150)), Output(path))
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    assert cli("paint", path, style_file, "-o", "out.png").refused(path.name, "damaged")
    assert not (tmp_path / "out.png").exists()


@pytest.mark.parametrize("side", [16_000, 60_000])
def test_the_pixel_limit_is_read_from_the_header(cli, tmp_path, style_file, side):
    with (tmp_path / "huge.png").open("wb") as file:
        png.write_chunks(
            file,
            [
                (b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0)),
                (b"IDAT", b"x"),
                (b"IEND", b""),
            ],
        )
    assert cli("paint", "huge.png", style_file).refused("huge.png", "250 megapixels")


@pytest.mark.parametrize("open_ended", [False, True])
def test_a_tiled_heic_is_refused_wherever_it_is_cut(open_ended):
    file = io.BytesIO()
    pillow_heif.from_pillow(sample_photo((192, 128))).save(file, tile_size=64)
    data = file.getvalue()
    if open_ended:  # A box of size 0 runs to the end of the file, wherever that is.
        start = data.index(b"mdat")
        data = data[: start - 4] + bytes(4) + data[start:]
    assert gap(read_picture(data + b"a trailer").rgb, sample_photo((192, 128))) < 8
    for length in range(len(data) - 1, 0, -37):
        with pytest.raises(PictureError, match="damaged"):
            read_picture(data[:length])


@pytest.mark.parametrize("suffix", ["png", "heic", "tif"])
def test_the_hosts_pixel_limit_applies(tmp_path, monkeypatch, suffix):
    write_image(sample_photo(), Output(tmp_path / f"a.{suffix}"))
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    with pytest.raises(PictureError, match=r"set PIL\.Image\.MAX_IMAGE_PIXELS"):
        read_picture(tmp_path / f"a.{suffix}")


def test_reading_and_writing_leave_the_host_alone(tmp_path):
    script = """
import pathlib, sys, warnings
from PIL import Image
limit = Image.MAX_IMAGE_PIXELS
from impasto.media.pictures.read import read_picture
from impasto.files import Output
from impasto.media.pictures.write import write_image
write_image(Image.new("RGB", (8, 8)), Output(pathlib.Path("a.heic")))
warnings.catch_warnings = None
read_picture("a.heic")
print(Image.MAX_IMAGE_PIXELS == limit, "HEIF" in Image.OPEN, "torch" in sys.modules)
"""
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert printed.split() == ["True", "False", "False"]


def test_bytes_and_open_files(photo):
    reader, writer = os.pipe()
    with open(writer, "wb") as file:
        sample_photo((8, 8)).save(file, "PNG")
    with open(reader, "rb") as pipe, photo.open("rb") as file:
        assert gap(read_picture(pipe).rgb, sample_photo((8, 8))) == 0
        for same in (photo.read_bytes(), file, file):
            assert gap(read_picture(same).rgb, photo) == 0
        assert not pipe.closed and not file.closed
    with photo.open() as text, pytest.raises(PictureError, match="binary mode"):
        read_picture(text)


def test_tensors():
    array = np.array(sample_photo())
    tensor = torch.from_numpy(array).permute(2, 0, 1)
    for same in (tensor, tensor[None], (tensor / 255).requires_grad_(), (tensor / 255).bfloat16()):
        assert gap(read_picture(same).rgb, array) < 0.1
    assert gap(read_picture(tensor[:1]).rgb, array[..., [0, 0, 0]]) == 0
    assert gap(read_picture(tensor[[0, 1, 2, 0]]).alpha, array[..., 0]) == 0
    for wrong in (tensor.float(), tensor.permute(1, 2, 0), tensor.expand(2, -1, -1, -1)):
        with pytest.raises(PictureError, match="a tensor must be"):
            read_picture(wrong)


@pytest.mark.skipif(os.name != "posix", reason="needs named pipes")
def test_a_named_pipe_hangs_nothing(tmp_path, photo):
    os.mkfifo(tmp_path / "pipe.png")
    (tmp_path / "dangling.png").symlink_to("nowhere")
    assert find_pictures(tmp_path) == [tmp_path / "dangling.png", photo]
    with pytest.raises(PictureError, match="empty"):
        read_picture(tmp_path / "pipe.png")


@pytest.mark.parametrize(
    "container", ["mp4", "mov", "matroska", "avi", "mpegts", "mpeg", "asf", "3gp"]
)
def test_a_video_is_called_a_video(container):
    import av

    file = io.BytesIO()
    with av.open(file, "w", container) as clip:
        stream = clip.add_stream("mpeg4", rate=25, width=64, height=48)
        clip.mux(stream.encode(av.VideoFrame.from_image(sample_photo((64, 48)))) + stream.encode())
    with pytest.raises(PictureError, match="it is a video"):
        read_picture(file)


@pytest.mark.parametrize("kind", [str, Path])
def test_a_url_is_called_a_url(kind):
    with pytest.raises(PictureError, match="it is a URL"):
        read_picture(kind("https://example.invalid/a.jpg"))


@pytest.mark.parametrize(
    ("suffix", "bits"),
    [*((s, 8) for s in ("png", "jpg", "webp", "tif", "avif", "heic")), ("png", 16), ("tif", 16)],
)
def test_output_is_tagged_as_srgb(cli, tmp_path, photo, style_file, suffix, bits):
    assert cli("paint", photo, style_file, "-o", f"a.{suffix}", "--bits", bits).code == 0
    opener = pillow_heif.HeifImageFile if suffix == "heic" else Image.open
    profile = io.BytesIO(opener(tmp_path / f"a.{suffix}").info["icc_profile"])
    assert "sRGB" in ImageCms.getProfileDescription(profile)


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.tif", "a.bmp"])
def test_dpi_can_be_set(cli, tmp_path, photo, style_file, name):
    assert cli("paint", photo, style_file, "-o", name, "--dpi", 240).code == 0
    assert [*map(float, Image.open(tmp_path / name).info["dpi"])] == pytest.approx(
        [240] * 2, abs=0.02
    )


@pytest.mark.parametrize("suffix", ["jpg", "webp", "avif", "heic"])
def test_quality_trades_size(cli, tmp_path, photo, style_file, suffix):
    for quality in (20, 90):
        cli("paint", photo, style_file, "-o", f"{quality}.{suffix}", "--quality", quality)
    low, high = ((tmp_path / f"{quality}.{suffix}").stat().st_size for quality in (20, 90))
    assert low < 0.75 * high


def test_print_options_that_a_format_would_drop_are_refused(cli, photo, style_file):
    assert cli("paint", photo, style_file, "--quality", 80).refused("--quality", "not PNG")
    assert cli("paint", photo, style_file, "--dpi", 300, "-o", "a.webp").refused("--dpi", "WEBP")

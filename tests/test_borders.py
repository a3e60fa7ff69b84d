import io

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps
from support import CHURCH, CPU, gap

from impasto.media.pictures.read import read_picture
from impasto.samples import PAINTINGS
from impasto.scans import Scan, read_painting

PAINTING = Image.open(CHURCH).resize((160, 200))


def without_border(image):
    return Scan.of(read_picture(image)).image


@pytest.mark.parametrize("colour", ["white", "black", (200, 30, 40)])
@pytest.mark.parametrize("widths", [37, 5, (0, 43), (150, 0), (0, 0, 0, 29), (9, 50, 70, 21)])
def test_a_plain_border_is_cut_off(colour, widths):
    framed, jpeg = ImageOps.expand(PAINTING, widths, colour), io.BytesIO()
    assert without_border(framed).size == pytest.approx(PAINTING.size, abs=1)
    framed.save(jpeg, "JPEG", quality=75)
    assert without_border(Image.open(jpeg)).size == pytest.approx(PAINTING.size, abs=5)


def test_a_border_inside_a_letterbox():
    framed = ImageOps.expand(ImageOps.expand(PAINTING, 20, "white"), (40, 0), "black")
    assert gap(without_border(framed), PAINTING) == 0


@pytest.mark.parametrize("colour", [(255, 255, 255, 255), (0, 0, 0, 0)])
def test_a_style_is_read_without_its_margins(colour):
    framed = ImageOps.expand(PAINTING.convert("RGBA"), 30, colour)
    assert read_painting(framed, CPU).equal(read_painting(PAINTING, CPU))


def test_paintings_with_plain_parts_stay_whole():
    flat, drawing, blocks, square = (Image.new("RGB", (200, 200), "ivory") for _ in range(4))
    for line in np.random.default_rng(0).integers(40, 160, (60, 4)):
        ImageDraw.Draw(drawing).line(line.tolist(), "black", 2)
    for colour, box in [("red", (0, 0, 200, 30)), ("blue", (0, 30, 70, 170))]:
        blocks.paste(colour, box)
    square.paste("black", (40, 40, 160, 160))
    sky = ImageOps.expand(PAINTING, (0, 100, 0, 0), "skyblue")
    for picture in (flat, flat.resize((1, 1)), drawing, blocks, square, sky):
        assert without_border(picture).size == picture.size


@pytest.mark.parametrize("path", sorted(PAINTINGS.glob("*.jpg")), ids=lambda path: path.stem)
def test_the_samples_stay_whole(path):
    assert without_border(Image.open(path)).size == Image.open(path).size

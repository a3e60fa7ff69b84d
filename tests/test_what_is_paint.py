"""What is left out of a painting, and how a style mask overrules that."""

from itertools import product

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont, ImageOps
from support import CAFE, CHURCH, CPU, levels, sample_photo

import impasto
from impasto.media.pictures.read import read_picture
from impasto.ops.resample import size_of
from impasto.painting.seeing.study import Study
from impasto.runtime.context import Runtime
from impasto.samples import PAINTINGS
from impasto.scans import Scan


def studied(picture, mask=None):
    return Study.of(Scan.of(read_picture(picture), mask), Runtime(CPU).dino(), CPU)


def mask_of(picture, box):
    mask = Image.new("L", picture.size)
    mask.paste(255, box)
    return mask


def usable_under(study, mask):
    """The share of what that mask covers which may be used."""
    covered = levels(mask.resize(size_of(study.usable)[::-1]))
    return (study.usable[0, 0].numpy() * covered).sum() / covered.sum()


def on_a_wall():
    framed = ImageOps.expand(Image.open(CHURCH).resize((120, 150)), 10, "#8a6a2c")
    wall = levels(ImageOps.expand(framed, 40, "#d8d4cc"))
    lit = wall + np.linspace(-30, 10, wall.shape[1])[:, None]
    return Image.fromarray(lit.clip(0, 255).astype(np.uint8))


def captioned():
    painting, letters = Image.open(CAFE).resize((240, 300)), Image.new("L", (240, 300))
    ImageDraw.Draw(letters).text((20, 250), "Stock Photo 2031", 255, ImageFont.load_default(24))
    painting.paste("white", mask=letters)
    return painting, letters


def test_a_wall_is_cut_off_with_a_notice(caplog):
    study = studied(on_a_wall())
    assert study.scan.size == pytest.approx((145, 115), abs=8)
    assert "% of a painting is left out" in caplog.text


def test_a_caption_is_left_out_without_a_notice(caplog):
    painting, caption = captioned()
    assert usable_under(studied(painting), caption) < 0.05
    assert not caplog.text


def test_a_mask_of_the_wall_paints_with_the_wall(caplog):
    hung = on_a_wall()
    wall = mask_of(hung, (0, 0, 30, hung.height))
    result = levels(impasto.paint(sample_photo(), hung, style_mask=wall, abstraction=0))
    assert np.ptp(result.mean((0, 1))) < 25 and result.mean() > 150
    assert not caplog.text


def test_a_mask_of_a_border_or_of_lettering_wins():
    painting, caption = captioned()
    assert usable_under(studied(painting, mask_of(painting, (15, 250, 220, 280))), caption) > 0.95
    bordered = ImageOps.expand(painting, 30, "red")
    border = mask_of(bordered, (0, 0, 40, 300))
    assert studied(bordered, border).scan.image.size == bordered.size


def test_a_mask_that_is_mostly_paint_loses_the_rest():
    painting, caption = captioned()
    bordered = ImageOps.expand(painting, 20, "red")
    study = studied(bordered, mask_of(bordered, (0, 100, 280, 340)))
    assert study.scan.image.size == painting.size and usable_under(study, caption) < 0.05


def test_a_white_mask_keeps_everything(caplog):
    for picture in (ImageOps.expand(on_a_wall(), 12, "black"), captioned()[0]):
        study = studied(picture, Image.new("L", picture.size, 255))
        assert (study.scan.image.size, study.usable.min()) == (picture.size, 1)
    assert not caplog.text


def test_a_poster_keeps_its_ink():
    poster, font = Image.new("RGB", (240, 320), "#efe3c8"), ImageFont.load_default(50)
    for top, word, ink in ((20, "JAZZ", "#c22"), (90, "NIGHT", "#111")):
        ImageDraw.Draw(poster).text((20, top), word, ink, font, stroke_width=2)
    study = studied(poster)
    assert study.regions.lettering.max() > 0.9
    assert (study.scan.image.size, study.usable.min()) == (poster.size, 1)


@pytest.mark.parametrize(("paper", "ink"), [("white", "#222"), ("#18181b", "#eee")])
def test_only_the_picture_on_a_page_is_paint(paper, ink):
    page = Image.new("RGB", (240, 480), paper)
    page.paste(Image.open(CAFE).resize((240, 170)), (0, 70))
    pen = ImageDraw.Draw(page)
    pen.rectangle((0, 0, 240, 24), "#444")
    pen.text((10, 36), "The Collection", ink, ImageFont.load_default(16))
    pen.text((10, 255), "Oil on canvas, 1888. A terrace\n" * 4, ink, ImageFont.load_default(13))
    pen.rounded_rectangle((10, 350, 110, 375), 5, "#27e")
    assert studied(page).scan.size == pytest.approx((165, 240), abs=8)


@pytest.mark.parametrize(
    ("name", "ink", "angle"), [("cafe-terrace", "white", 30), ("langlois-bridge", "black", 0)]
)
def test_every_copy_of_a_tiled_watermark_is_left_out(name, ink, angle):
    painting = Image.open(PAINTINGS / f"{name}.jpg").resize((300, 380))
    marks, font = Image.new("L", (600, 600)), ImageFont.load_default(18)
    for corner in product(range(0, 600, 130), range(0, 600, 80)):
        ImageDraw.Draw(marks).text(corner, "artstock", 120, font)
    marks = marks.rotate(angle, Image.Resampling.BICUBIC).crop((150, 110, 450, 490))
    painting.paste(ink, mask=marks)
    study = studied(painting)
    assert usable_under(study, marks) < 0.05 and study.usable.mean() > 0.6


def test_a_repeating_pattern_is_paint():
    tile = levels(Image.open(CAFE).resize((70, 70))).astype(np.uint8)
    assert studied(Image.fromarray(np.tile(tile, (4, 4, 1)))).usable.min() == 1


def test_only_a_users_small_scan_gets_the_advice_to_find_a_larger(caplog):
    studied(PAINTINGS / "harvest.jpg").tell_if_too_small(20)
    own = studied(Image.open(CHURCH).resize((309, 500)))
    own.tell_if_too_small(1200 / 512)
    assert not caplog.text
    own.tell_if_too_small(1500 / 512)
    assert "309 × 500 px is small for this size" in caplog.text

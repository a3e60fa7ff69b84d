"""Sizes on paper, and masks by name in a painting."""

import numpy as np
import pytest
from PIL import Image
from support import CHURCH, gap, levels, sample_photo, small

import impasto
from impasto.errors import OptionError, PictureError
from impasto.media.pictures.prints import covering_size, print_size
from impasto.media.pictures.tensors import to_tensor
from impasto.options.painting import parse_options
from impasto.painting.seeing.crop import crop_around
from impasto.painting.seeing.regions import NAMES, Regions

pytestmark = pytest.mark.usefixtures("few_steps")


@pytest.mark.parametrize(
    ("size", "dpi", "photo", "printed", "covering"),
    [
        ("60x40cm", None, (3000, 4000), (4724, 7087), (5315, 7087)),
        ("40 × 60 CM", None, (4000, 3000), (7087, 4724), (7087, 5315)),
        ("24x16in", 150, (100, 300), (2400, 3600), (2400, 7200)),
        ("29,7x21cm", 100, (500, 500), (827, 1169), (1169, 1169)),
        ("254x127mm", 10, (10, 20), (50, 100), (50, 100)),
        ("800", None, (300, 400), (600, 800), (600, 800)),
    ],
)
def test_sizes_by_hand(size, dpi, photo, printed, covering):
    options = parse_options({"size": size, "dpi": dpi})
    assert (print_size(photo, options), covering_size(photo, options)) == (printed, covering)


@pytest.mark.parametrize("size", ["60x40", "60cm", "0x4in", "6x4ft", "-6x4in"])
def test_other_sizes_are_refused(size):
    with pytest.raises(OptionError, match="like 60x40cm"):
        parse_options({"size": size})


def test_too_large_a_print_is_refused_at_once(cli, photo):
    assert cli("paint", photo, "missing.jpg", "--size", "300x200cm").refused("lower --dpi")


@pytest.mark.parametrize("left", [10, 330])
def test_a_print_is_cropped_around_its_subject_and_says_so(cli, tmp_path, style_file, left):
    photo = Image.new("RGB", (500, 160), "grey")
    photo.paste(sample_photo((160, 160), "astronaut"), (left, 0))
    photo.save(tmp_path / "a.png")
    options = ["--size", "2x2in", "--dpi", 80, "--strength", 0, "-o", "b.png"]
    said = cli("paint", "a.png", style_file, *options).err
    assert "2 × 2 in at 80 dpi is 160 × 160 px; 68% of the photo is cropped off" in said
    result = Image.open(tmp_path / "b.png")
    assert result.info["dpi"] == pytest.approx((80, 80), abs=0.01)
    gaps = [gap(result, photo.crop((x, 0, x + 160, 160))) for x in range(341)]
    assert min(gaps) == 0 and abs(np.argmin(gaps) - left) < 30


def kept_rows(rows, **regions):
    """Of a photo of 120 × 80 px, whose regions are lists of boxes."""
    maps = {name: Image.new("L", (80, 120)) for name in NAMES}
    for name, boxes in regions.items():
        for box in boxes:
            maps[name].paste(255, box)
    seen = Regions(**{name: to_tensor(image) for name, image in maps.items()})
    return crop_around(seen, (120, 80), (rows, 80))[0]


def test_a_print_keeps_a_head_whole_before_long_hair():
    figure, face = [(20, 10, 60, 60), (0, 60, 80, 120)], [(25, 30, 55, 70)]
    hair = [(20, 10, 60, 30), (50, 30, 80, 120)]
    rows = kept_rows(80, subject=figure, person=figure, face=face, hair=hair)
    assert rows.start < 10 and rows.stop > 70


def test_a_print_keeps_an_animals_ears():
    cat = [(22, 6, 26, 25), (54, 6, 58, 25), (20, 25, 60, 60), (5, 60, 75, 120)]
    assert kept_rows(90, subject=cat, animal=cat).start < 6


def test_a_print_too_low_for_a_head_keeps_its_face():
    figure = [(10, 5, 70, 120)]
    rows = kept_rows(60, subject=figure, person=figure, face=[(20, 50, 60, 95)])
    assert rows.start < 50 and rows.stop > 95


def test_a_paper_size_is_300_dpi_and_keeps_alpha(painter):
    result = painter(sample_photo().convert("LA").point(lambda level: level // 2), size="0.2x0.1in")
    assert (result.size, result.mode, result.info["dpi"]) == ((60, 30), "RGBA", (300, 300))


def test_a_mask_by_name_is_that_mask(painter):
    photo = sample_photo((256, 256), "astronaut")
    named, drawn = (
        painter(photo, mask=m) for m in ("background", impasto.mask(photo, "background"))
    )
    assert gap(named, drawn) == 0
    change = np.abs(levels(named) - levels(photo))
    assert change[44:78, 98:128].max() == 0 and change[:40, :40].mean() > 10
    with pytest.raises(PictureError, match="no faces"):
        painter(sample_photo((256, 170), "rocket"), mask="faces")


def test_a_mask_by_name_is_the_same_with_patches_and_at_any_precision():
    photo = sample_photo((96, 96), "astronaut")
    painter = impasto.prepare(small(CHURCH), precision="bfloat16", abstraction=0)
    drawn = impasto.mask(photo, "people", precision="float32")
    assert gap(painter(photo, mask="people"), painter(photo, mask=drawn)) == 0


def test_a_file_comes_before_a_name(painter, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.new("L", (61, 43), 255).save("sky", "PNG")
    assert gap(painter(sample_photo(), mask="sky"), painter(sample_photo())) == 0


def test_a_folder_goes_on_past_a_picture_without_the_thing(cli, tmp_path, style_file):
    (tmp_path / "in").mkdir()
    for name in ("astronaut", "coffee"):
        sample_photo((256, 256), name).save(tmp_path / f"in/{name}.png")
    outcome = cli("paint", "in", style_file, "--mask", "people", "-o", "out")
    assert "1 painted, 0 already done, 1 failed" in outcome.out
    assert outcome.refused("coffee.png", "no people")

import os
import shutil

import pytest
import torch
from PIL import Image
from support import CAFE, CHURCH, gap, sample_photo

import impasto
from impasto.cli.paint import paint
from impasto.jobs import compare
from impasto.losses import StyleLoss
from impasto.samples import PAINTINGS, named_styles


def test_every_bundled_painting_is_listed_with_its_credit(cli, tmp_path):
    lines = cli("styles").out.splitlines()
    assert [line.split()[0] for line in lines] == sorted(path.stem for path in PAINTINGS.iterdir())
    assert all("van Gogh" in line and "public domain" in line for line in lines)
    assert cli("styles", "-o", "all.png").out == "all.png\n"
    assert Image.open(tmp_path / "all.png").width > 900


def test_a_name_is_its_painting_unless_a_file_has_it(cli, photo, tmp_path):
    (tmp_path / "cafe-terrace").mkdir()
    assert cli("paint", photo, "cafe-terrace").out == "photo-cafe-terrace.png\n"
    assert gap(tmp_path / "photo-cafe-terrace.png", impasto.paint(photo, CAFE)) == 0
    shutil.copy(CAFE, "harvest")
    assert gap(impasto.paint(photo, "harvest"), impasto.paint(photo, CAFE)) == 0


def test_names_work_beyond_painting(cli, tmp_path):
    assert cli("export", "harvest").out == "harvest.onnx\n"
    tiny = ["--steps", 1, "--crop", 32, "--patch", 0, "--width", 2, "--photos", PAINTINGS]
    assert cli("train", "dumoulin", "harvest", "pere-tanguy", "-o", "d", *tiny).code == 0
    assert cli("paint", CAFE, "x", "-m", "dumoulin", "--model", "d").refused("harvest, pere-tanguy")
    pictures = torch.rand(1, 3, 32, 32)
    assert StyleLoss("harvest")(pictures) == StyleLoss(named_styles()["harvest"].path)(pictures)


@pytest.mark.parametrize(
    ("given", "meant"),
    [("harvst", "harvest"), ("Harvest.jpg", "harvest"), ("church", "church-at-auvers")],
)
def test_a_near_miss_gets_a_suggestion(cli, photo, given, meant):
    assert cli("paint", photo, given).refused(given, f"did you mean {meant}?")


@pytest.mark.parametrize(
    ("arguments", "labels", "columns"),
    [
        ([], ["photo", "a", "b", "harvest"], 4),
        (["-m", "meta,adain"], ["photo", "a", "meta", "adain", "", "b", "meta", "adain"], 4),
    ],
)
def test_compare_takes_several_styles(
    cli, photo, tmp_path, monkeypatch, arguments, labels, columns
):
    (tmp_path / "mine").mkdir()
    for name, painting in (("a", CAFE), ("b", CHURCH)):
        shutil.copy(painting, f"mine/{name}.jpg")
    drawn, draw = [], compare.draw_sheet
    monkeypatch.setattr(compare, "draw_sheet", lambda *sheet: drawn.extend(sheet) or draw(*sheet))
    styles = ["mine"] if arguments else ["mine", "harvest"]
    assert cli("compare", photo, *styles, "--size", 61, *arguments).code == 0
    assert ([label.split(",")[0] for label, _ in drawn[0]], drawn[1]) == (labels, columns)
    corner, painted = (30, 20, 61, 43), drawn[0][2 if arguments else 1][1]
    assert gap(painted.crop(corner), impasto.paint(sample_photo(), CAFE).crop(corner)) == 0


def test_help_groups_every_option_and_ends_with_examples(cli):
    text = cli("paint", "--help").out
    for option in paint.params[2:]:
        assert (
            sum(
                line.startswith("  -") and option.opts[-1] in line.replace(",", "").split()[:2]
                for line in text.splitlines()
            )
            == 1
        )
    assert text.index("Everyday:") < text.index("--strength") < text.index("Masks:")
    assert text.splitlines()[-1].startswith("  impasto paint")


@pytest.mark.skipif(os.name != "posix", reason="needs /dev/fd")
def test_compare_reads_a_style_once(cli, photo):
    source, sink = os.pipe()
    os.write(sink, photo.read_bytes())
    os.close(sink)
    assert cli("compare", photo, f"/dev/fd/{source}", "-m", "meta", "--size", 48).code == 0
    os.close(source)

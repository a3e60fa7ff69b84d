import shutil

import pytest
import torch
from support import CAFE, gap

import impasto
from impasto.cli.paint import paint
from impasto.losses import StyleLoss
from impasto.samples import PHOTOS, named_styles


def test_a_name_is_its_painting_unless_a_file_has_it(cli, photo, tmp_path):
    (tmp_path / "cafe-terrace").mkdir()
    cafe = impasto.paint(photo, CAFE, patches=False)
    assert cli("paint", photo, "cafe-terrace", "--no-patches").out == "photo-cafe-terrace.png\n"
    assert gap(tmp_path / "photo-cafe-terrace.png", cafe) == 0
    shutil.copy(CAFE, "harvest")
    assert gap(impasto.paint(photo, "harvest", patches=False), cafe) == 0


def test_names_work_beyond_painting(cli, tmp_path):
    assert cli("export", "harvest").out == "harvest.onnx\n"
    tiny = ["--steps", 1, "--crop", 32, "--patch", 0, "--width", 2, "--photos", PHOTOS]
    assert cli("train", "dumoulin", "harvest", "pere-tanguy", "-o", "d", *tiny).code == 0
    assert cli("paint", CAFE, "x", "-m", "dumoulin", "--model", "d").refused("harvest, pere-tanguy")
    pictures = torch.rand(1, 3, 32, 32)
    assert StyleLoss("harvest")(pictures) == StyleLoss(named_styles()["harvest"].path)(pictures)


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ("harvst", "harvest"),
        ("Harvest.jpg", "harvest"),
        ("church", "church-at-auvers"),
        ("starry", "starry-night"),
    ],
)
def test_a_near_miss_gets_a_suggestion(cli, photo, given, meant):
    assert cli("paint", photo, given).refused(given, f"did you mean {meant}?")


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

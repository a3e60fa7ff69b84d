"""Files that released versions wrote still open whole."""

import shutil
from pathlib import Path

import pytest
import torch
from support import CHURCH

from impasto.samples import PHOTOS
from impasto.weights.file import read_weights

OLD = Path(__file__).parent / "stored" / "0.1"
# The run in OLD was made with these, `--trust 0.5` and `--steps 2`.
TRAIN = ["train", "johnson", CHURCH, "--photos", PHOTOS, "--crop", 32, "--patch", 24, "--width", 2]
RESUME = [*TRAIN, "-o", "net.safetensors", "--workdir", "work", "--steps", 3]


@pytest.fixture
def checkpoint(tmp_path):
    shutil.copytree(OLD, tmp_path, dirs_exist_ok=True)
    return lambda: read_weights(tmp_path / "work/checkpoint.safetensors", "checkpoint")


def test_an_old_style_file_paints(cli, photo):
    assert cli("paint", photo, OLD / "net.safetensors").code == 0


def test_an_old_run_resumes_under_its_own_settings(cli, checkpoint):
    before = checkpoint()
    assert cli(*RESUME).code == 0
    after = checkpoint()
    assert after.config == before.config | {"palette_weight": 2, "evenness": 0.2}
    assert (after.config["trust"], after.record["step"]) == (0.5, 3)
    assert torch.equal(after.tensors["loss/style"][:2], before.tensors["loss/style"])


def test_an_old_run_still_refuses_other_settings(cli, checkpoint):
    assert cli(*RESUME, "--trust", 0.6).refused("trust is 0.5, not 0.6")
    assert checkpoint().record["step"] == 2

import math
import shutil
from pathlib import Path

import pytest
import torch
from support import CHURCH, CPU, gap

import impasto
from impasto.options.training import parse_recipe
from impasto.runtime.context import Runtime
from impasto.samples import PHOTOS
from impasto.training.data import PictureSet
from impasto.training.launch import launch
from impasto.training.tune import TuneTask
from impasto.weights.file import read_weights
from impasto.weights.networks import shipped

COMMAND = ["tune", CHURCH, "--crop", 32, "--patch", 24, "-o", "tuned"]


def checkpoint(output):
    return Path(f"{output}.run/checkpoint.safetensors")


@pytest.fixture
def make_task(small_styles):
    def make(**changes):
        recipe = parse_recipe("tune", {"crop": 48, "patch": 24} | changes)
        photos = PictureSet(PHOTOS, sorted(PHOTOS.iterdir()), CPU)
        return TuneTask("tune", recipe, photos, PictureSet(CHURCH, [CHURCH], CPU), Runtime(CPU))

    return make


def test_tuning_starts_from_the_generated_network(cli, photo, tmp_path):
    assert cli(*COMMAND, "--steps", 2).code == 0
    assert (
        0
        < gap(impasto.paint(photo, tmp_path / "tuned"), impasto.paint(photo, CHURCH, patches=False))
        < 8
    )


@pytest.mark.parametrize(
    ("flags", "terms"),
    [
        (["--style-loss", "meanvar"], "content edge grid palette style"),
        (["--objective", "paper", "--crop", 64, "--patch", 64], "content style"),
        (["--patch", 0, "--batch", 3, "--edge-weight", 0], "content grid palette style"),
        (["--precision", "bfloat16"], "content edge grid palette style"),
    ],
)
def test_a_first_step_moves_each_weight_by_the_rate(cli, model, tmp_path, flags, terms):
    """Adam's first step is its rate times the gradient's sign."""
    plain = ["--optimizer", "adam", "--rate", 0.01, "--precision", "float32", "--steps", 1]
    assert cli(*COMMAND, *plain, *flags).code == 0
    moved = (
        read_weights(tmp_path / "tuned", "style").tensors["mid2.kernel"]
        - model.weights["mid2.kernel"]
    )
    assert moved.abs().median().item() == pytest.approx(0.01, rel=0.05)
    header = (tmp_path / "tuned.run/losses.csv").read_text().splitlines()[0]
    assert sorted(header.split(",")) == terms.split()


def test_before_its_first_step_a_network_lacks_only_the_margin(make_task):
    task = make_task()
    task(range(2))
    assert task.memory["sum"].item() == pytest.approx(0.015, abs=1e-3)


def test_the_content_weight_by_hand(make_task):
    task = make_task(content_weight=2)
    weights = [task._content_weight(torch.tensor(lost)).item() for lost in (0.1, -0.2)]
    # The sums are 0.1 and -0.1, and the recent means 0.02 and -0.024.
    assert weights == pytest.approx([2 * math.exp(0.05 + 0.12), 2 * math.exp(-0.05 - 0.144)])


@pytest.mark.parametrize(("trust", "remembers"), [(0, False), (0.8, True)])
def test_trust_is_the_share_of_earlier_crops_in_the_style_loss(make_task, trust, remembers):
    fresh, used = make_task(trust=trust), make_task(trust=trust)
    used(range(2))
    assert (fresh(range(2, 4))["style"] != used(range(2, 4))["style"]) == remembers


@pytest.mark.usefixtures("small_styles")
def test_a_resumed_tuning_equals_an_unbroken_one(tmp_path):
    def tune(name, on_progress=lambda _: None):
        given = {"crop": 48, "patch": 24, "device": "cpu", "steps": 2, "save_every": 0}
        launch("tune", given, None, [CHURCH], tmp_path / name, on_progress)
        return read_weights(checkpoint(tmp_path / name), "checkpoint").tensors

    def stop(progress):
        if progress.done == 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        tune("broken", stop)
    torch.testing.assert_close(tune("broken"), tune("whole"), atol=0, rtol=0)


@pytest.mark.usefixtures("small_styles")
def test_a_run_among_its_photos_resumes_and_records_no_path(cli, photo, tmp_path):
    shutil.copy(shipped("meta"), tmp_path / "private.safetensors")
    command = [*COMMAND, "--photos", ".", "--model", tmp_path / "private.safetensors", "--steps"]
    assert cli(*command, 1).code == cli(*command, 2).code == 0
    assert read_weights(tmp_path / "tuned", "style").record["steps"] == 2
    assert b"private" not in (tmp_path / "tuned").read_bytes()


@pytest.mark.usefixtures("small_styles")
def test_a_run_replaces_neither_a_photo_nor_a_strangers_log(cli, photo, tmp_path):
    command = [*COMMAND, "--steps", 1, "--overwrite"]
    assert cli(*command, "--photos", ".", "-o", "photo.png").refused("photo.png", "input")
    (tmp_path / "losses.csv").write_text("mine")
    assert cli(*command, "--workdir", ".").refused("losses.csv", "--workdir")
    assert (tmp_path / "losses.csv").read_text() == "mine"


def test_a_published_network_can_be_tuned(cli, photo, tmp_path):
    assert cli(*COMMAND, "-m", "liu", "--steps", 1, "--rate", 0).code == 0
    assert (
        gap(impasto.paint(photo, tmp_path / "tuned"), impasto.paint(photo, CHURCH, method="liu"))
        < 0.5
    )

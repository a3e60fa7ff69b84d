import math
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from support import CHURCH, CPU, gap

import impasto
from impasto.samples import PHOTOS
from impasto.styles import read_painting
from impasto.training.data import PictureSet
from impasto.training.launch import launch
from impasto.training.settings import Run, TuneRecipe
from impasto.training.tune import TuneTask
from impasto.weights.file import read_weights, write_weights

RECIPE = TuneRecipe(crop=48, patch=24)
COMMAND = ["tune", CHURCH, "--crop", 32, "--patch", 24, "-o", "tuned"]


def checkpoint(output):
    return Path(f"{output}.run/checkpoint.safetensors")


@pytest.fixture
def make_task(vgg):
    generated = impasto.prepare(CHURCH, device="cpu", precision="float32").network()
    photos, paintings = PictureSet(PHOTOS, CPU, print), {"church": read_painting(CHURCH, CPU)}
    return lambda **changes: TuneTask(replace(RECIPE, **changes), photos, paintings, vgg, generated)


def test_tuning_starts_from_the_generated_network(cli, photo, tmp_path):
    assert cli(*COMMAND, "--steps", 2).code == 0
    assert 0 < gap(impasto.paint(photo, tmp_path / "tuned"), impasto.paint(photo, CHURCH)) < 8


@pytest.mark.parametrize(
    "flags",
    [
        ["--style-loss", "meanvar"],
        ["--objective", "paper"],
        ["--patch", 0, "--batch", 3],
        ["--precision", "bfloat16"],
    ],
)
def test_tuning_takes_other_settings(cli, photo, flags):
    assert cli(*COMMAND, "--steps", 2, *flags).code == 0
    assert cli("paint", photo, "tuned").code == 0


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


def test_a_resumed_tuning_equals_an_unbroken_one(tmp_path):
    def tune(name, on_progress=lambda _: None):
        run = Run("cpu", steps=2, save_every=0)
        launch("tune", RECIPE, run, None, [CHURCH], tmp_path / name, on_progress)
        return read_weights(checkpoint(tmp_path / name), "checkpoint").tensors

    def stop(progress):
        if progress.done == 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        tune("broken", stop)
    torch.testing.assert_close(tune("broken"), tune("whole"), atol=0, rtol=0)


def test_a_run_from_0_2_resumes(cli, tmp_path):
    """That version kept no running statistics, and had a term that is gone."""
    assert cli(*COMMAND, "--steps", 1, "--content-weight", 0.25).code == 0
    path = checkpoint(tmp_path / "tuned")
    stored = read_weights(path, "checkpoint")
    tensors = {k: t.clone() for k, t in stored.tensors.items() if not k.startswith("memory/")}
    tensors["loss/lost content"] = torch.tensor([0.5])
    write_weights(
        replace(stored, tensors=tensors, record=stored.record | {"version": "0.2.0"}), path
    )
    assert cli(*COMMAND, "--steps", 2).code == 0
    resumed = read_weights(path, "checkpoint")
    assert resumed.config["content_weight"] == 0.25
    assert resumed.tensors["loss/lost content"].tolist() == [0.5, 0]

"""Files that released versions wrote still open whole."""

import shutil
import zlib
from pathlib import Path

import pytest
import torch
from support import CAFE, CHURCH, gap

import impasto
from impasto.samples import PHOTOS
from impasto.weights.file import read_weights

OLD = Path(__file__).parent / "stored" / "0.4.0"
LAST = OLD.with_name("0.5.0")
# Each run was made with these and `--steps 2`; Johnson's also with `--trust 0.5`.
RUNS = {"johnson": [CHURCH], "dumoulin": [CHURCH, CAFE]}
SETTINGS = ["--photos", PHOTOS, "--crop", 32, "--patch", 24, "--width", 2, "--workdir", "work"]
FOLDERS = {
    "default": [],
    "gatys": [
        CAFE,
        "-m",
        "gatys",
        "--steps",
        2,
        "--blend",
        "1,3",
        "--style-layers",
        "relu2_2:2",
        "--bits",
        16,
    ],
    "inverse": ["-m", "swap", "--inverse", "--strength", 0.5],
}


@pytest.fixture
def resume(cli, tmp_path):
    def run(name, *more, release=OLD):
        shutil.copytree(release / name, tmp_path, dirs_exist_ok=True)
        return cli("train", name, *more, *SETTINGS, "-o", "net.safetensors", "--steps", 3)

    return run


def checkpoint(folder):
    return read_weights(folder / "work/checkpoint.safetensors", "checkpoint")


@pytest.mark.parametrize(
    ("name", "style", "options"),
    [
        ("tuned", OLD / "tuned.safetensors", {}),
        ("johnson", OLD / "johnson/net.safetensors", {}),
        ("dumoulin", CAFE.stem, {"method": "dumoulin", "model": OLD / "dumoulin/net.safetensors"}),
    ],
)
def test_old_weights_paint_what_they_did(name, style, options):
    result = impasto.paint(OLD / "folder/photos/coffee.png", style, precision="float32", **options)
    assert gap(result, OLD / f"{name}.png") < 0.1


@pytest.mark.parametrize("name", RUNS)
def test_an_old_run_resumes_under_its_own_settings(resume, tmp_path, name):
    assert resume(name, *RUNS[name]).code == 0
    before, after = checkpoint(OLD / name), checkpoint(tmp_path)
    checksum = zlib.crc32(b"".join(path.read_bytes() for path in RUNS[name]))
    paintings = f"{len(RUNS[name])} files ({checksum:08x})"
    assert after.config == before.config | {"paintings": paintings, "edge_weight": 0.0}
    assert after.record["step"] == 3
    assert torch.equal(after.tensors["loss/style"][:2], before.tensors["loss/style"])


def test_a_run_of_the_last_release_resumes(resume, tmp_path):
    outcome = resume("johnson", CHURCH, "--optimizer", "adam", release=LAST)
    assert outcome.code == 0, outcome.err
    before, after = checkpoint(LAST / "johnson"), checkpoint(tmp_path)
    assert after.config == before.config
    assert (after.record["run"], after.record["step"]) == (before.record["run"], 3)
    assert torch.equal(after.tensors["loss/style"][:2], before.tensors["loss/style"])
    assert after.tensors["optimiser/0/0/step"] == 3


@pytest.mark.parametrize(
    ("name", "options"), [("default", []), ("masked", ["--mask", "mask.png", "--feather", 3])]
)
def test_a_folder_of_the_last_release_is_done(cli, tmp_path, name, options):
    shutil.copytree(LAST / "folder", tmp_path, dirs_exist_ok=True)
    command = ["paint", "photos", "harvest", *options, "-o", name]
    assert "0 painted, 1 already done, 0 failed" in cli(*command).out
    assert cli(*command, "--seed", 1).refused("--overwrite")
    assert gap(tmp_path / name / "coffee.png", LAST / "folder" / name / "coffee.png") == 0


def test_an_old_run_still_refuses_other_settings_and_paintings(resume, tmp_path):
    assert resume("johnson", CHURCH, "--trust", 0.6).refused("trust is 0.5, not 0.6")
    assert resume("johnson", CAFE).refused("paintings")
    assert checkpoint(tmp_path).record["step"] == 2


@pytest.mark.parametrize("name", FOLDERS)
def test_an_old_folder_is_done_until_it_is_overwritten(cli, tmp_path, name):
    shutil.copytree(OLD / "folder", tmp_path, dirs_exist_ok=True)
    command = ["paint", "photos", CHURCH, *FOLDERS[name], "-o", name]
    assert "0 painted, 1 already done, 0 failed" in cli(*command).out
    assert cli(*command, "--seed", 1).refused("--overwrite")
    assert "1 painted" in cli(*command, "--overwrite").out

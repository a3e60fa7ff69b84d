import json
import os
import sys

import pytest
import torch
from safetensors.torch import load_file, save, save_file
from support import CHURCH, TINY_CHURCH

from impasto.files import Output
from impasto.networks.vgg import tensor_shapes
from impasto.weights.file import Stored, read_weights, write_weights
from impasto.weights.networks import shipped


def test_shipped_weights_are_small():
    assert shipped("meta").stat().st_size <= 15e6
    assert all(shipped(name).stat().st_size <= 10e6 for name in ("liu", "shen"))
    assert sum(path.stat().st_size for path in shipped("meta").parent.iterdir()) < 30e6


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[-1000] ^= 1
    path.write_bytes(data)


def from_the_future(path):
    save_file(load_file(path), path.with_suffix(".new"), {"impasto": json.dumps({"format": 2})})
    path.with_suffix(".new").replace(path)


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (flip_a_bit, "checksum"),
        (from_the_future, "version 2"),
        (lambda path: path.write_bytes(path.read_bytes()[:-9]), "damaged"),
        (lambda path: torch.save({"a": 1}, path), "not a safetensors file"),
        (lambda path: save_file({"a": torch.ones(1)}, path), "not made by Impasto"),
        (
            lambda path: write_weights(Stored("meta", {}, {"a": torch.ones(1)}), Output(path)),
            "damaged",
        ),
        (
            lambda path: write_weights(Stored("checkpoint", {}, {}), Output(path)),
            "holds a training checkpoint",
        ),
    ],
)
def test_unusable_model_files(cli, photo, tmp_path, spoil, words):
    path = tmp_path / "model.safetensors"
    path.write_bytes(shipped("meta").read_bytes())
    spoil(path)
    assert cli("paint", photo, TINY_CHURCH, "--model", path).refused(path.name, words)


def test_a_model_that_is_no_file(cli, photo, tmp_path):
    paint = ["paint", photo, CHURCH, "--no-patches", "--model"]
    assert cli(*paint, "missing").refused("missing", "No such file")
    assert cli(*paint, tmp_path).refused(tmp_path.name, "not an ordinary file")


def test_a_style_file_that_lacks_a_layer(cli, photo, style_file, tmp_path):
    stored = read_weights(style_file, "style")
    del stored.tensors["mid2.kernel"]
    write_weights(stored, Output(tmp_path / "style.bin"))
    assert cli("paint", photo, "style.bin").refused("style.bin", "damaged")


@pytest.fixture(scope="module")
def vgg19_bytes():
    generator = torch.Generator().manual_seed(0)
    tensors = {
        name: torch.randn(shape, generator=generator) * 0.03
        for name, shape in tensor_shapes("vgg19").items()
    }
    return save({**tensors, "head.weight": torch.ones(1000)})


def test_a_file_is_not_left_mapped_and_may_have_any_name(tmp_path):
    path = tmp_path / os.fsdecode(b"caf\xe9" if sys.platform == "linux" else b"cafe")
    write_weights(Stored("style", {}, {"a": torch.ones(5000)}), Output(path))
    stored = read_weights(path, "style")
    with path.open("r+b") as file:
        file.write(bytes(path.stat().st_size))
    assert stored.tensors["a"].sum() == 5000


def test_a_local_vgg19_serves_gatys_but_not_meta(cli, photo, tmp_path, vgg19_bytes, style_file):
    (tmp_path / "mine.safetensors").write_bytes(vgg19_bytes)
    paint = ["paint", photo, TINY_CHURCH, "--backbone"]
    assert (
        cli(
            *paint, "mine.safetensors", "-m", "gatys", "--steps", 1, "--style-layers", "relu3_4"
        ).code
        == 0
    )
    assert cli(*paint, "mine.safetensors").refused("mine.safetensors", "VGG-16")
    assert cli(*paint, style_file).refused(style_file.name, "not VGG")

import hashlib
import json
import os
import sys
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import huggingface_hub
import pytest
import torch
from safetensors.torch import load_file, save, save_file
from support import CHURCH, CPU

from impasto.errors import WeightsError
from impasto.files import Output
from impasto.networks.vgg import tensor_shapes
from impasto.weights import backbone
from impasto.weights.file import Stored, read_weights, write_weights
from impasto.weights.hub import HOSTED, Hosted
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
    assert cli("paint", photo, CHURCH, "--model", path).refused(path.name, words)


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
    return save({"a.weight": torch.ones(5), **tensors, "head.weight": torch.ones(1000)})


@pytest.fixture
def hub(monkeypatch, tmp_path, vgg19_bytes):
    """A stand-in for the hub on this machine, and an empty cache."""
    hub = SimpleNamespace(requests=[], failures=[])

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            hub.requests.append(self.headers)
            first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
            self.send_response(hub.failures.pop() if hub.failures else 206)
            self.end_headers()
            self.wfile.write(vgg19_bytes[first : last + 1])

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(
            huggingface_hub, "hf_hub_url", partial(huggingface_hub.hf_hub_url, endpoint=address)
        )
        monkeypatch.setenv("IMPASTO_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("HF_TOKEN", "hf_private")
        yield hub
        server.shutdown()


def test_only_the_convolutions_are_downloaded_once_and_with_no_token(hub, monkeypatch, vgg19_bytes):
    size = 4 * 20_024_384
    checksum = hashlib.sha256(vgg19_bytes[-4000 - size : -4000]).hexdigest()
    monkeypatch.setitem(HOSTED, "vgg19", Hosted("a/b", "main", checksum))
    hub.failures.append(503)
    heard = []
    for _ in range(2):
        assert (
            backbone.load_vgg("vgg19", CPU, torch.float32, on_progress=heard.append).name == "vgg19"
        )
    # One failure, two for the header, and 20 pieces of 4 MiB.
    assert len(hub.requests) == 23
    assert not any("hf_private" in str(headers) for headers in hub.requests)
    assert heard[-1].done == heard[-1].total == size


def test_a_wrong_hash_is_not_cached(hub, monkeypatch, tmp_path):
    monkeypatch.setitem(HOSTED, "vgg19", Hosted("a/b", "main", "0" * 64))
    with pytest.raises(WeightsError, match="hash"):
        backbone.load_vgg("vgg19", CPU, torch.float32)
    assert not list((tmp_path / "cache").iterdir())


def test_a_refused_download_says_so(hub, cli, photo):
    hub.failures += [401, 401]
    alone = cli("paint", photo, CHURCH, "--no-patches")
    assert alone.refused("vgg16", "401 Unauthorized", "--backbone")
    assert cli("paint", photo, CHURCH, "--style-mask", "sky").refused("dinov2-small", "--dino")


def test_a_file_is_not_left_mapped_and_may_have_any_name(tmp_path):
    path = tmp_path / os.fsdecode(b"caf\xe9" if sys.platform == "linux" else b"cafe")
    write_weights(Stored("style", {}, {"a": torch.ones(5000)}), Output(path))
    stored = read_weights(path, "style")
    with path.open("r+b") as file:
        file.write(bytes(path.stat().st_size))
    assert stored.tensors["a"].sum() == 5000


def test_a_local_vgg19_serves_gatys_but_not_meta(cli, photo, tmp_path, vgg19_bytes, style_file):
    (tmp_path / "mine.safetensors").write_bytes(vgg19_bytes)
    paint = ["paint", photo, CHURCH, "--backbone"]
    assert (
        cli(
            *paint, "mine.safetensors", "-m", "gatys", "--steps", 1, "--style-layers", "relu3_4"
        ).code
        == 0
    )
    assert cli(*paint, "mine.safetensors").refused("mine.safetensors", "VGG-16")
    assert cli(*paint, style_file).refused(style_file.name, "not VGG")

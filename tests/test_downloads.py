"""Pretrained weights, from a stand-in for the hub on this machine."""

import hashlib
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import huggingface_hub
import pytest
import torch
from huggingface_hub import constants
from safetensors.torch import save
from support import CHURCH, random

from impasto.errors import WeightsError
from impasto.progress import ignore
from impasto.weights.file import read_weights
from impasto.weights.hub import HOSTED, Hosted, cache_folder, fetched

USED = {"b": random(400, 500), "c": random(300, 500, seed=1)}
UNUSED_BYTES = 400_000
FILE = save({"a": torch.ones(5), **USED, "d": torch.ones(UNUSED_BYTES // 4)})
NEEDED = len(FILE) - UNUSED_BYTES
SHA256 = hashlib.sha256(b"".join(t.numpy().tobytes() for t in USED.values())).hexdigest()
REVISION, BREAK = "1" * 40, 900_000


@dataclass
class Hub:
    content: bytes = FILE
    ranges: bool = True
    statuses: list = field(default_factory=list)
    """Errors to answer with first."""
    breaks: int = 0
    """How many more connections end at byte BREAK of the file."""
    requests: list = field(default_factory=list)
    sent: int = 0

    def answer(self, handler):
        self.requests.append(handler.headers)
        if self.statuses:
            return handler.send_error(self.statuses.pop())
        first, last = map(int, handler.headers["Range"].removeprefix("bytes=").split("-"))
        first, end = (first, last + 1) if self.ranges else (0, len(self.content))
        handler.send_response(206 if self.ranges else 200)
        handler.send_header("Content-Length", end - first)
        handler.end_headers()
        if self.breaks and last >= BREAK:
            self.breaks, end = self.breaks - 1, BREAK
        self.sent += end - first
        with suppress(ConnectionError):  # The client has what it needs.
            handler.wfile.write(self.content[first:end])


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """It hosts the model `tiny`, and both Impasto's cache and the hub's own are empty."""
    hub = Hub()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            hub.answer(self)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(
            huggingface_hub, "hf_hub_url", partial(huggingface_hub.hf_hub_url, endpoint=address)
        )
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setitem(HOSTED, "tiny", Hosted("some/tiny", REVISION, SHA256))
        monkeypatch.setenv("IMPASTO_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("HF_TOKEN", "hf_private")
        yield hub
        server.shutdown()


def fetch(on_progress=ignore):
    found = read_weights(fetched("tiny", USED, on_progress), "vgg").tensors
    torch.testing.assert_close(found, USED, atol=0, rtol=0)


def cached():
    return [path.name for path in cache_folder().iterdir() if path.stat().st_size]


def put_in_hubs_cache(tmp_path, revision, content):
    repository = tmp_path / "hub/models--some--tiny"
    for name, data in (
        (f"snapshots/{revision}/model.safetensors", content),
        ("refs/main", revision.encode()),
    ):
        (repository / name).parent.mkdir(parents=True)
        (repository / name).write_bytes(data)
    return repository / "snapshots" / revision / "model.safetensors"


def test_only_what_is_used_is_downloaded_once_and_with_no_token(hub):
    hub.statuses.append(503)
    heard = []
    fetch(heard.append)
    fetch(heard.append)
    assert hub.sent == heard[-1].done == heard[-1].total == NEEDED
    assert not any("hf_private" in str(headers) for headers in hub.requests)
    assert cached() == ["tiny.safetensors"]


@pytest.mark.parametrize("breaks", [0, 2])
def test_a_mirror_may_ignore_ranges(hub, breaks):
    hub.ranges, hub.breaks = False, breaks
    fetch()


def test_a_broken_connection_goes_on_where_it_broke(hub):
    hub.breaks = 2
    fetch()
    assert (hub.breaks, hub.sent) == (0, NEEDED)


def test_so_does_the_next_run(hub):
    hub.breaks = 100
    with pytest.raises(WeightsError, match="keeps breaking"):
        fetch()
    hub.breaks = 0
    fetch()
    assert hub.sent == NEEDED
    assert cached() == ["tiny.safetensors"]


def test_a_callback_can_stop_it_and_nothing_is_lost(hub):
    def stop(progress):
        raise ValueError(progress.done)

    with pytest.raises(ValueError) as stopped:
        fetch(stop)
    fetch()
    assert hub.requests[-1]["Range"] == f"bytes={stopped.value}-{NEEDED - 1}"


def test_rivals_share_one_download(hub):
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(fetch, [ignore] * 3))
    assert hub.sent == NEEDED


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (FILE[:BREAK] + b"????" + FILE[BREAK + 4 :], "wrong hash"),
        (b"<!doctype html><title>Sign in to this network</title>", "not a safetensors file"),
        (save({"other": torch.ones(5)}), "not that model"),
    ],
    ids=["altered", "page", "another"],
)
def test_wrong_bytes_are_not_kept(hub, content, words):
    hub.content, hub.ranges = content, False
    with pytest.raises(WeightsError, match=words):
        fetch()
    assert not cached()


@pytest.mark.parametrize("revision", [REVISION, "2" * 40])
def test_the_hubs_own_cache_serves_offline(hub, monkeypatch, tmp_path, revision):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(WeightsError, match="offline"):
        fetch()
    put_in_hubs_cache(tmp_path, revision, FILE)
    fetch()
    assert not hub.requests


def test_a_damaged_file_in_the_hubs_cache_is_passed_over_and_left(hub, tmp_path):
    theirs = put_in_hubs_cache(tmp_path, REVISION, FILE[:BREAK])
    fetch()
    assert theirs.read_bytes() == FILE[:BREAK]


def test_a_refused_download_says_so(hub, cli, photo):
    hub.statuses += [401, 401]
    alone = cli("paint", photo, CHURCH, "--no-patches")
    assert alone.refused("vgg16", "401 Unauthorized", "--backbone")
    assert cli("paint", photo, CHURCH, "--style-mask", "sky").refused("dinov2-small", "--dino")

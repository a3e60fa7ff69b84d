"""Impasto inside someone else's program, or started from an unusual terminal."""

import os
import shutil
import subprocess
import sys
import threading
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import pytest
import torch
from support import CHURCH, CPU, random, sample_photo

import impasto
from impasto.losses import ContentLoss, StyleLoss
from impasto.runtime.context import Runtime

pytestmark = pytest.mark.usefixtures("few_steps")

FORKING = """
import multiprocessing, sys, numpy, torch, impasto
torch.set_num_threads(2)
painter = impasto.prepare(sys.argv[1], precision="float32")
photo = numpy.random.default_rng(0).random((200, 200, 3))
def paint(_): return numpy.asarray(painter(photo), float)
here = paint(0)
with multiprocessing.get_context("fork").Pool(1) as pool:
    (there,) = pool.map_async(paint, [0]).get(60)
print(abs(here - there).mean() < 0.1, torch.get_num_threads())
"""


@contextmanager
def default_dtype(dtype):
    torch.set_default_dtype(dtype)
    try:
        yield
        assert torch.get_default_dtype() == dtype
    finally:
        torch.set_default_dtype(torch.float32)


HOSTS = {
    "float64": lambda: default_dtype(torch.float64),
    "autocast": lambda: torch.autocast("cpu"),
    "device": lambda: torch.device("meta"),
}


def painted(folder):
    style = sample_photo((64, 48), "rocket")
    return impasto.paint(sample_photo(), style, strength=0.8, brush=8).tobytes()


def optimised(folder):
    style = sample_photo((64, 48), "rocket")
    return impasto.paint(sample_photo(), style, method="gatys", steps=2, patches=False).tobytes()


def exported(folder):
    style, photo = sample_photo((64, 48), "rocket"), sample_photo()
    return impasto.export_onnx(
        style, folder / "a.onnx", keep_color="sqrt", photo=photo
    ).read_bytes()


@pytest.mark.parametrize("work", [painted, optimised, exported])
def test_the_hosts_settings_change_no_result(work, tmp_path):
    usual = work(tmp_path)
    for name, host in HOSTS.items():
        with host():
            assert work(tmp_path) == usual, name


@pytest.mark.parametrize("host", HOSTS)
def test_the_hosts_settings_change_no_loss(host):
    pictures = random(1, 3, 32, 32).requires_grad_()

    def measure():
        return StyleLoss(CHURCH)(pictures) + ContentLoss(sample_photo())(pictures)

    usual = measure()
    with HOSTS[host]():
        found = measure()
    assert found.dtype == torch.float32 and torch.equal(found, usual)
    assert torch.equal(*(torch.autograd.grad(loss, pictures)[0] for loss in (found, usual)))


def test_the_default_type_comes_back_only_when_the_last_thread_is_done():
    entered, left, seen = threading.Event(), threading.Event(), []

    def second():
        with Runtime(CPU).turn():
            entered.set()
            left.wait(10)
            seen.append(torch.get_default_dtype())

    with default_dtype(torch.float64):
        with Runtime(CPU).turn():
            (thread := threading.Thread(target=second)).start()
            entered.wait(10)
        left.set()
        thread.join()
    assert seen == [torch.float32]


def test_a_forked_pool_paints(style_file):
    done = subprocess.run(
        [sys.executable, "-c", FORKING, style_file], capture_output=True, text=True
    )
    assert done.stdout == "True 2\n", done.stderr


@pytest.mark.parametrize("server", ["studio", "example"])
def test_a_text_browser_does_not_hold_up_the_server(server, tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "examples/web", tmp_path, dirs_exist_ok=True)
    (tmp_path / "node_modules/onnxruntime-web").mkdir(parents=True, exist_ok=True)
    (tmp_path / "style.onnx").touch()
    (browser := tmp_path / "browser").write_text("#!/bin/sh\necho opened\nread line\n")
    browser.chmod(0o700)
    words = ["-m", "impasto", "studio"] if server == "studio" else ["start.py", "style.onnx"]
    with subprocess.Popen(
        [sys.executable, *words, "--port", "0"],
        cwd=tmp_path,
        env=os.environ | {"BROWSER": str(browser)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            url = process.stdout.readline().split()[4]
            assert process.stdout.readline() == "opened\n"
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            assert direct.open(url, timeout=30).status == 200
        finally:
            process.kill()

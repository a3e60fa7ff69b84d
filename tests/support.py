"""Pictures and measures that the tests share."""

import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image, ImageOps

from impasto.samples import PAINTINGS, PHOTOS

CPU = torch.device("cpu")
CHURCH = PAINTINGS / "church-at-auvers.jpg"
CAFE = PAINTINGS / "cafe-terrace.jpg"

# To train on. The other bundled paintings are large, and quality is measured on them.
_FOLDER = tempfile.TemporaryDirectory()
SMALL_PAINTINGS = Path(_FOLDER.name)
for _name in ("cafe-terrace", "church-at-auvers", "harvest", "langlois-bridge", "pere-tanguy"):
    shutil.copy(PAINTINGS / f"{_name}.jpg", SMALL_PAINTINGS)


def sample_photo(size=(61, 43), name="coffee"):
    return Image.open(PHOTOS / f"{name}.jpg").resize(size)


def small(painting):
    """Which is seen and searched in a fraction of the time."""
    return ImageOps.contain(Image.open(painting), (110, 110))


# Those as files. To paint with, where a test is not about the picture.
_TINY = tempfile.TemporaryDirectory()
TINY_CHURCH, TINY_CAFE = (Path(_TINY.name, f"{path.stem}.png") for path in (CHURCH, CAFE))
small(CHURCH).save(TINY_CHURCH)
small(CAFE).save(TINY_CAFE)


def levels(picture):
    return np.asarray(Image.open(picture) if hasattr(picture, "suffix") else picture).astype(float)


def linear(values):
    """sRGB values from 0 to 1 as light."""
    return np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)


def gap(first, second):
    """The mean difference in 8-bit levels."""
    return np.abs(levels(first) - levels(second)).mean()


def random(*shape, seed=0):
    return torch.rand(*shape, generator=torch.Generator().manual_seed(seed))


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)


def onnx_runtime():
    if sys.version_info >= (3, 15):
        return pytest.importorskip("onnxruntime", reason="ONNX Runtime has no build for 3.15 yet")
    import onnxruntime

    return onnxruntime


@lru_cache(1)
def _loaded(model):
    settings = onnx_runtime().SessionOptions()
    settings.intra_op_num_threads = 1
    return onnx_runtime().InferenceSession(model, settings)


def run_onnx(model, photo):
    pixels = np.asarray(photo, np.float32).transpose(2, 0, 1)[None] / 255
    model = model.read_bytes() if isinstance(model, Path) else model
    (painting,) = _loaded(model).run(None, {"photo": pixels})
    return painting[0].transpose(1, 2, 0) * 255


@contextmanager
def serving(*arguments):
    """Starts a server with Python, and gives the address that it prints."""
    command = [sys.executable, *map(str, arguments), "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().split()[4]
        finally:
            process.kill()

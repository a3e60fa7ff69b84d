"""Pictures and measures that the tests share."""

import time

import numpy as np
import torch
from PIL import Image

from impasto.samples import PAINTINGS, PHOTOS

CPU = torch.device("cpu")
CHURCH = PAINTINGS / "church-at-auvers.jpg"
CAFE = PAINTINGS / "cafe-terrace.jpg"


def sample_photo(size=(61, 43), name="coffee"):
    return Image.open(PHOTOS / f"{name}.jpg").resize(size)


def levels(picture):
    return np.asarray(Image.open(picture) if hasattr(picture, "suffix") else picture).astype(float)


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

import faulthandler
import os
import sys
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pkgutil import resolve_name

import pytest
import torch
from hypothesis import settings
from support import CHURCH, CPU, sample_photo, serving

import impasto
from impasto.cli import main
from impasto.errors import WeightsError
from impasto.networks.dino import tensor_shapes as dino_shapes
from impasto.networks.vgg import tensor_shapes as vgg_shapes
from impasto.painting.default import passes
from impasto.progress import ignore
from impasto.weights.backbone import DINO, load_vgg
from impasto.weights.hub import fetched

settings.register_profile("quick", max_examples=20, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

# Each core has a worker, so it and the processes that it starts keep to one thread.
os.environ |= dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"], "1")
torch.set_num_threads(1)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers(config):
    """One file or test runs without workers."""
    return 0 if len(config.args) == 1 and not os.path.isdir(config.args[0]) else None


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart():
    """Downloads before the workers start, so that no test's time or output depends on the cache."""
    with suppress(WeightsError):  # The tests that need them will say so.
        fetched("vgg16", vgg_shapes("vgg16"), ignore)
        fetched(DINO, dino_shapes(), ignore)


@pytest.hookimpl(trylast=True)
def pytest_exception_interact(node):
    """A failure cancels both timeouts, but the test's fixtures have yet to be closed."""
    if seconds := float(node.config.getini("faulthandler_timeout")):
        faulthandler.dump_traceback_later(seconds, exit=True, file=sys.__stderr__)


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    def refused(self, *words):
        """Failed with one line on stderr that holds all these words."""
        assert self.code != 0
        assert len(self.err.splitlines()) == 1, self.err
        assert all(str(word) in self.err for word in words), self.err
        return True


@pytest.fixture
def cli(capfd, tmp_path, monkeypatch):
    """Runs the command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        capfd.readouterr()
        code = main([str(argument) for argument in arguments])
        return Outcome(code, *capfd.readouterr())

    return run


@pytest.fixture(scope="session")
def vgg():
    return load_vgg("vgg16", CPU, torch.float32)


@pytest.fixture(scope="session")
def painter():
    return impasto.prepare(CHURCH, device="cpu", precision="float32", patches=False)


@pytest.fixture(scope="session")
def model(painter):
    return painter.network().model()


@pytest.fixture(scope="session")
def style_file(painter, tmp_path_factory):
    """The church as a style file, which spares tests a pass through VGG."""
    path = tmp_path_factory.mktemp("style") / "church.safetensors"
    painter.network().save(path)
    return path


@pytest.fixture(scope="session")
def url():
    """That of a running studio."""
    with serving("-m", "impasto", "studio", "--port", 0) as address:
        yield address


@pytest.fixture
def small_styles(monkeypatch):
    """Training and tuning in this process take their paintings at a tenth of the usual area."""
    for name in ("named_styles.at_style_size", "tune.at_style_size", "tune.generate"):
        name = f"impasto.training.{name}"
        monkeypatch.setattr(name, partial(resolve_name(name), area=96**2))


@pytest.fixture
def photo(tmp_path):
    sample_photo().save(tmp_path / "photo.png")
    return tmp_path / "photo.png"


@pytest.fixture
def few_steps(monkeypatch):
    """For tests of the default that do not turn on how well it redraws."""
    monkeypatch.setattr(passes, "_QUICK", replace(passes._QUICK, steps=(1, 1, 2, 0)))

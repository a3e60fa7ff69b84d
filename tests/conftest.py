from dataclasses import dataclass

import pytest
import torch
from hypothesis import settings
from support import CHURCH, CPU, sample_photo

import impasto
from impasto.cli import main
from impasto.weights.backbone import load_vgg

settings.register_profile("quick", max_examples=20, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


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


@pytest.fixture
def photo(tmp_path):
    sample_photo().save(tmp_path / "photo.png")
    return tmp_path / "photo.png"

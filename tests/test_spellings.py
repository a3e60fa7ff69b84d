"""An output that is an input, or something else that must stay, however it is spelled."""

import shutil
from pathlib import Path

import pytest
from PIL import Image
from support import CHURCH, sample_photo

# Each leads to the folder `frames`, or would once its missing folders were made.
FOLDERS = [
    "frames",
    "link",
    "new/../frames",
    "new/deeper/../../link",
    "frames/new/..",
    "below/new/../../../frames",
    "key.png/../frames",
    "dangling",
    "dangling/../frames",
]
KEYFRAME = ["paint", "frames", "--keyframe", "0=key.png", "-o"]
TUNE = ["tune", CHURCH, "--photos", "frames", "--crop", 32, "--patch", 24, "--steps", 1]


@pytest.fixture
def untouched(cli, style_file):
    """Tells whether no file has changed, and nothing was added."""
    Path("frames").mkdir()
    for number in (1, 2):
        Image.new("RGB", (32, 24), (number * 60,) * 3).save(f"frames/{number:04}.png")
    sample_photo((32, 24)).save("key.png")
    shutil.copy(style_file, "frames/style.onnx")
    Path("other/folder").mkdir(parents=True)
    Path("link").symlink_to("frames")
    Path("below").symlink_to("other/folder")
    Path("dangling").symlink_to("new/../frames")

    def contents():
        found = (path for path in Path().rglob("*") if not path.is_symlink())
        return {path: path.is_file() and path.read_bytes() for path in found}

    before = contents()
    return lambda: contents() == before


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (KEYFRAME, "%04d.png"),
        (KEYFRAME, "0002.png"),
        ([*KEYFRAME[:-1], "--start", 0, "-o"], "0002.png"),
        (["paint", "frames", CHURCH, "--overwrite", "-o"], ""),
        (["paint", "frames/0001.png", CHURCH, "-o"], "0001.png"),
        (["mask", "frames/0001.png", "sky", "-o"], "0001.png"),
        (["compare", "frames/0001.png", CHURCH, "-o"], "0001.png"),
        (["export", "frames/style.onnx", "-o"], "style.onnx"),
        ([*TUNE, "--overwrite", "--workdir", "new", "-o"], "0001.png"),
    ],
    ids=["pattern", "animation", "frame", "folder", "still", "mask", "sheet", "export", "weights"],
)
def test_an_input_is_never_replaced(cli, untouched, command, name):
    for folder in FOLDERS:
        assert cli(*command, f"{folder}/{name}").refused("cannot write"), folder
        assert untouched(), folder


def test_nor_through_a_link_that_leads_nowhere(cli, untouched):
    Path("other/0001.png").symlink_to("new/../../frames/0001.png")
    assert cli("paint", "frames/0001.png", CHURCH, "-o", "other/0001.png").refused("link")
    assert cli(*KEYFRAME, "other/%04d.png").refused("link")
    assert untouched()


def test_a_runs_folder_is_checked_under_any_spelling(cli, untouched):
    Path("other/losses.csv").write_text("mine")
    assert cli(*TUNE, "-o", "net", "--workdir", "new/../other").refused("losses.csv", "exists")
    assert cli(*TUNE, "-o", "link/losses.csv", "--workdir", "frames").refused("reports")
    assert Path("other/losses.csv").read_text() == "mine"


def test_a_harmless_detour_is_allowed(cli, untouched):
    assert cli(*KEYFRAME, "new/../out/%04d.png").code == 0
    assert sorted(path.name for path in Path("out").iterdir()) == ["0001.png", "0002.png"]
    assert not Path("new").exists()

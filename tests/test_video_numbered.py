"""Folders of numbered pictures, as a clip's source and as its result."""

from fractions import Fraction
from pathlib import Path

import pytest
from PIL import Image
from support import levels
from test_video_formats import decoded

from impasto.errors import OptionError, OutputError, PictureError
from impasto.files import Inputs, Output
from impasto.jobs.spec import JobSpec
from impasto.jobs.video import ClipJob, paint_clip, paint_frame
from impasto.media.clips.detect import is_clip, is_one_frame
from impasto.media.clips.spans import WHOLE, TimeSpan
from impasto.options.painting import parse_options
from impasto.progress import ignore

GREYS = [60, 90, 120, 150]


@pytest.fixture
def run(tmp_path, monkeypatch, style_file):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    for number, grey in zip((1, 2, 10, 11), GREYS, strict=True):
        Image.new("RGB", (32, 24), (grey,) * 3).save(f"in/f{number}.png")

    def run(target, span=WHOLE, rate=None, source="in", work=paint_clip, report=ignore, **options):
        spec = JobSpec([style_file], parse_options({"strength": 0, **options}))
        return work(
            ClipJob(Path(source), spec, span, rate), Output(Path(target), Inputs([source])), report
        )

    return run


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@pytest.mark.parametrize("rate", [None, 5, 29.97, Fraction(24_000, 1001)])
def test_a_folder_plays_in_natural_order(run, rate):
    Path("in/._f1.png").write_text("a twin")
    Path("in/notes 1.txt").write_text("not a picture")
    times, frames = zip(*decoded(run("out.mp4", rate=rate)), strict=True)
    assert times == pytest.approx([float(n / (rate or 24)) for n in range(4)], abs=1e-6)
    assert [levels(frame).mean() for frame in frames] == pytest.approx(GREYS, abs=3)


def test_a_picture_with_no_number_is_no_frame(run, caplog):
    Image.new("RGB", (8, 8)).save("in/cover.jpg")
    assert len(decoded(run("out.mp4"))) == 4
    assert "left out: pictures with no number" in caplog.text
    with pytest.raises(PictureError, match="no numbered pictures"):
        run("out.mp4", source=".")


def test_a_video_has_its_own_rate(run):
    with pytest.raises(OptionError, match="has its own timing"):
        run("again.mp4", source=run("out.mp4"), rate=10)


@pytest.mark.parametrize(
    ("pattern", "name"),
    [("a/b/%04d.png", "000{}.png"), ("a/x%d.jpg", "x{}.jpg"), ("a/5%%-%02d.tif", "5%-0{}.tif")],
)
def test_a_pattern_gives_a_picture_for_each_frame(run, pattern, name):
    folder = run(pattern, TimeSpan.of(1, None), rate=1, source="in").parent
    assert sorted(contents(folder)) == [name.format(n) for n in (1, 2, 3)]
    found = [levels(folder / name.format(n)).mean() for n in (1, 2, 3)]
    assert found == pytest.approx(GREYS[1:], abs=1)


def test_frames_keep_transparency_and_take_a_stills_options(run):
    Image.new("RGBA", (32, 24), (9, 9, 9, 100)).save("in/f2.png")
    run("a/%d.png", dpi=254, size=16)
    with Image.open("a/2.png") as image:
        assert (image.size, image.getpixel((3, 3))[3]) == ((16, 12), 100)
        assert image.info["dpi"] == pytest.approx((254, 254))


def test_older_frames_are_replaced_but_never_mixed_in(run):
    run("a/%04d.png")
    run("a/%04d.png", size=16)
    before = contents("a")
    assert Image.open("a/0004.png").size == (16, 12)
    with pytest.raises(OutputError, match=r"0003\.png is not one of this clip's 2 frames"):
        run("a/%04d.png", TimeSpan.of(0, 2), rate=1)
    assert contents("a") == before


def test_a_run_that_stops_changes_nothing(run):
    def stop(progress):
        if progress.stage == "Painting the video" and progress.done == 3:
            raise KeyboardInterrupt

    run("a/%d.png", size=16)
    before = contents("a")
    for pattern in ("a/%d.png", "new/%d.png"):
        with pytest.raises(KeyboardInterrupt):
            run(pattern, report=stop)
    assert contents("a") == before
    assert not Path("new").exists()


@pytest.mark.parametrize(
    ("target", "work"),
    [("in/f%d.png", paint_clip), ("in/f10.png", paint_clip), ("in/f10.png", paint_frame)],
)
def test_no_frame_of_the_source_is_replaced(run, target, work):
    before = contents("in")
    with pytest.raises(OutputError, match="also an input"):
        run(target, work=work)
    assert contents("in") == before


def test_the_outputs_name_tells_a_clip_from_a_folder_of_photos(run):
    names = ["out.mp4", "out.gif", "a/%04d.jpg", "out", "50%discount.jpg"]
    assert [is_clip(Path("in"), Path(name)) for name in names] == [True] * 3 + [False] * 2
    assert is_clip(run("a.gif"), Path("%d.png"))
    assert not is_one_frame(Path("%d.png"), 1, None)

"""How paint is carried. Most clips here are painted by a style file, or by a keyframe alone."""

import shutil
import threading
from fractions import Fraction
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from support import CAFE, CHURCH, gap, levels, sample_photo, small

import impasto
from impasto.errors import OptionError, PictureError
from impasto.media.clips.spans import Timed
from impasto.painting.pipeline import Pipeline
from impasto.video import keyframes, spool
from impasto.video.draw import Layer, Texture, drawn
from impasto.video.fades import find_fades
from impasto.video.grid import Grid

pytestmark = pytest.mark.usefixtures("few_steps")

SCENE = sample_photo((300, 128))
RATE, GREEN = 10, (0, 255, 0)


@pytest.fixture
def paint(tmp_path, monkeypatch):
    """Frames in and frames out, with nothing lost on the way."""
    monkeypatch.chdir(tmp_path)

    def run(frames, style=None, **options):
        shutil.rmtree("out", ignore_errors=True)
        impasto.paint_video(numbered(frames), style, "out/%03d.png", fps=RATE, **options)
        return np.array([levels(path) for path in sorted(Path("out").iterdir())])

    return run


@pytest.fixture
def painted_keyframes(monkeypatch):
    found, composite = [], keyframes.composite
    monkeypatch.setattr(keyframes, "composite", lambda *a: found.append(1) or composite(*a))
    return found


def numbered(frames):
    shutil.rmtree("in", ignore_errors=True)
    Path("in").mkdir()
    for number, frame in enumerate(frames):
        frame.save(f"in/{number}.png")
    return "in"


def pan(count, speed=3, scene=SCENE):
    return [scene.crop((speed * n, 0, speed * n + 192, 128)) for n in range(count)]


def with_disc(picture, centre, radius=14, colour=GREEN):
    ImageDraw.Draw(picture := picture.copy()).circle(centre, radius, colour)
    return picture


def is_green(frame):
    return (frame[..., 1] > 200) & (frame[..., [0, 2]].max(-1) < 60)


@given(st.integers(1, 70), st.integers(1, 1200))
def test_no_offset_draws_the_picture_itself(height, width):
    grid = Grid((height, width))
    picture = np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)
    still = np.zeros((*grid.cells, 2), np.float32)
    assert np.array_equal(drawn([Layer(Texture.of(picture), still)], grid.zoom), picture)
    assert grid.enlarged(grid.guide(picture)).shape == picture.shape


def test_smooth_offsets_are_a_plain_warp():
    picture = np.asarray(sample_photo((64, 48)))
    offsets = np.random.default_rng(0).uniform(0, 1, (12, 16, 2)).astype(np.float32)
    how = cv2.INTER_LANCZOS4 | cv2.WARP_RELATIVE_MAP
    known = cv2.remap(picture, cv2.resize(offsets, (64, 48)), None, how, None, cv2.BORDER_REFLECT)
    assert gap(drawn([Layer(Texture.of(picture), offsets)], 1), known) < 1


def test_a_tear_shows_only_its_two_pieces():
    picture = np.full((32, 64), 100, np.uint8)
    picture[:, 24:40] = 255
    offsets = np.zeros((8, 16, 2), np.float32)
    offsets[:, 4:, 0] = 32
    assert (drawn([Layer(Texture.of(picture), offsets)], 1)[:, :28] == 100).all()


def test_a_share_mixes_two_layers():
    still, share = (
        np.zeros((8, 8, 2), np.float32),
        np.repeat([[0, 0, 0.25, 0.25, 1, 1, 1, 1]], 8, 0),
    )
    under, over = (Texture(np.full((32, 32), level, np.uint8)) for level in (40, 200))
    found = drawn([Layer(under, still), Layer(over, still, share.astype(np.float32))], 1)
    assert found[9, [2, 11, 30]].tolist() == [40, 80, 200]


def test_a_spool_goes_on_in_a_file(monkeypatch):
    monkeypatch.setattr(spool, "_IN_MEMORY", 100)
    with spool.spool() as items:
        for _ in range(2):
            items.clear()
            for number in range(5):
                items.append(np.full(50, number))
            assert [items[n][0] for n in reversed(range(len(items)))] == [4, 3, 2, 1, 0]


@pytest.mark.parametrize("options", [{"size": 50}, {"style_mask": "part.png", "seed": 3}])
def test_the_first_frame_is_the_still_and_later_ones_keep_its_paint(paint, options):
    frames, style = pan(5, 14), small(CAFE)
    if "size" in options:
        frames = [frame.reduce(3) for frame in frames[:2]]
    with_disc(Image.new("RGB", style.size), (40, 50), 40, "white").save("part.png")
    result, still = paint(frames, style, **options), impasto.paint(frames[0], style, **options)
    assert gap(result[0], still) == 0
    if "size" not in options:
        assert gap(result[4][:, 8:108], result[0][:, 64:164]) < 6
        assert gap(result[4][:, 140:], levels(frames[4])[:, 140:]) > 15


def test_a_still_scene_is_still_through_its_noise(paint, style_file, painted_keyframes):
    noise = np.random.default_rng(0).normal(0, 1.5, (25, 128, 192, 3))
    frames = (levels(pan(1)[0]) + noise).clip(0, 255).astype(np.uint8)
    result = paint([*map(Image.fromarray, frames)], style_file)
    assert max(gap(frame, result[0]) for frame in result) < 0.3
    assert len(painted_keyframes) == 1


def test_a_pan_keeps_its_strokes_and_has_no_pop(paint, style_file, painted_keyframes):
    result = paint(pan(26, 4), style_file)
    assert max(gap(a[:, 4:], b[:, :-4]) for a, b in pairwise(result)) < 3
    assert 1 < len(painted_keyframes) < 9  # About one for each tenth that comes into view.
    sharpness = np.abs(np.diff(result, axis=2)).mean((1, 2, 3))
    assert sharpness.min() > 0.8 * sharpness[0]


def test_a_cut_starts_afresh(paint, style_file):
    other = sample_photo((192, 128), "rocket")
    assert gap(paint([*pan(3), other], style_file)[3], impasto.paint(other, style_file)) == 0


def test_a_fast_thing_leaves_no_trail(paint, style_file):
    empty = sample_photo((192, 128), "rocket")
    frames = [with_disc(empty, (left, 30), 12, "white") for left in (20, 60, 100, 140)]
    result = paint([empty, *frames], style_file)
    for number, frame in enumerate(result[1:]):
        change = (frame - result[0])[24:36].mean((0, 2))
        for place, left in enumerate((20, 60, 100, 140)):
            found = change[left - 6 : left + 6].mean()
            assert found > 50 if place == number else abs(found) < 15


@pytest.mark.parametrize(
    ("styled", "speed", "keyed"), [(False, 0, 0), (False, 2, 19), (False, 2, 2), (True, 2, 2)]
)
def test_a_sun_stays_on_its_wall_and_passes_behind(paint, style_file, styled, speed, keyed):
    wall = Image.new("RGB", SCENE.size, (170, 190, 215))
    wall.paste(SCENE.crop((0, 0, 300, 48)), (0, 80))
    wall.paste(SCENE.crop((0, 100, 300, 110)))
    frames, walker = pan(20, speed, wall), sample_photo((44, 90), "chelsea")
    for number, frame in enumerate(frames):
        frame.paste(walker, (8 * number, 20))
    key = with_disc(frames[keyed], (110 - speed * keyed, 45))
    result = paint(frames, style_file if styled else None, keyframes={keyed / RATE: key})
    assert gap(result[keyed], key) == 0
    for number, frame in enumerate(result):
        sun, left = is_green(frame), 8 * number
        known = is_green(levels(with_disc(frames[number], (110 - speed * number, 45))))
        assert not sun[:, left + 4 : left + 40].any()
        assert (sun & ~known).sum() < 40
        known[:, max(0, left - 12) : left + 52] = False
        assert (known & ~sun).sum() < 40


def test_a_keyframe_is_by_the_sources_clock_and_reaches_into_a_part(paint):
    frames = pan(8)
    key = with_disc(frames[1], (100, 60))
    result = paint(frames, keyframes={"0:00.1": key.resize((384, 256))}, start=0.5, end=0.7)
    middles = [np.argwhere(is_green(frame)).mean(0) for frame in result]
    assert np.array(middles) == pytest.approx(np.array([[60, 88], [60, 85]]), abs=0.7)


def test_each_keyframe_is_its_own_frames_paint(paint):
    frames = pan(9)
    keys = {0.2: with_disc(frames[2], (60, 60)), 0.6: with_disc(frames[6], (140, 60))}
    result = paint(frames, keyframes=keys)
    assert [gap(result[round(time * RATE)], key) for time, key in keys.items()] == [0, 0]


def test_a_keyframe_may_be_a_transparent_layer(paint):
    layer = with_disc(Image.new("RGBA", (192, 128)), (100, 60))
    assert gap(paint(pan(2), keyframes={0: layer})[0], with_disc(pan(1)[0], (100, 60))) == 0


def test_a_keyframe_in_a_fade_shows_as_it_is(paint):
    frames = [pan(1)[0].point(lambda v, gain=gain: v * gain) for gain in (1, 0.5, 0.25)]
    result = paint(frames, keyframes={0.1: (key := with_disc(frames[1], (100, 60)))})
    assert gap(result[1], key) == 0
    assert gap(result[2], levels(key) / 2) < 2
    assert result[0].mean() == pytest.approx(levels(frames[0]).mean(), abs=5)


def test_a_flash_does_not_end_a_shot(paint):
    frames = pan(5, 0)
    frames[2] = Image.new("RGB", (192, 128), "white")
    result = paint(frames, keyframes={0: with_disc(frames[0], (100, 60))})
    assert result[2].min() == 255
    assert gap(result[4], result[0]) == 0


def test_a_shot_without_a_keyframe_needs_a_style(paint, style_file):
    frames = [*pan(3), *[other := sample_photo((192, 128), "rocket")] * 2]
    with pytest.raises(OptionError, match=r"shot that starts at 0\.3 s"):
        paint(frames, keyframes={0: frames[0]})
    assert not Path("out").exists()
    result = paint(frames, style_file, keyframes={0: frames[0]})
    assert [gap(result[0], frames[0]), gap(result[3], impasto.paint(other, style_file))] == [0, 0]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("", "STYLE"),
        ("--keyframe key.png", "TIME=FILE"),
        ("--keyframe soon=key.png", "'soon'"),
        ("--keyframe 0=none.png", "none.png"),
        ("--keyframe 0=square.png", "another shape"),
        ("--keyframe 9=key.png", "past the clip's end, at 0.125 s"),
        ("--keyframe 0=key.png --keyframe 0:00=key.png", "twice"),
        ("--keyframe 0=key.png --keyframe 0.01=key.png", "same frame"),
        ("--keyframe 0=key.png --brush 2", "--brush does not apply"),
        ("--keyframe 0=key.png --invert-mask", "needs a --mask"),
        ("--keyframe 0=key.png --start 0 -o key.png", "also an input"),
        ("--keyframe 0=1.png -o %d.png", "also an input"),
        ("--keyframe 0=key.png -o painted", "--keyframe does not apply to a folder"),
        ("--keyframe 0=key.png --overwrite", "only to a folder"),
    ],
)
def test_keyframes_that_make_no_sense(cli, arguments, words):
    for name in ("key.png", "1.png"):
        pan(1)[0].save(name)
    sample_photo((50, 50)).save("square.png")
    assert cli("paint", numbered(pan(3)), "-o", "out.mp4", *arguments.split()).refused(words)
    assert not Path("out.mp4").exists()


def test_the_command_carries_a_keyframe_through_numbered_frames(cli):
    with_disc(pan(1)[0], (100, 60)).save("a=b.png")
    command = "paint", numbered(pan(3)), "--keyframe", "0=a=b.png", "--fps", 5, "-o"
    assert cli(*command, "out.gif").code == cli(*command, "one.png", "--start", 0.4).code == 0
    with Image.open("out.gif") as result:
        assert (result.n_frames, result.info["duration"]) == (3, 200)
    assert np.argwhere(is_green(levels(Path("one.png")))).mean(0) == pytest.approx((60, 94), abs=1)


@pytest.mark.parametrize(
    "options", [{"strength": 0.4}, {"keep_color": "luminance"}, {"feather": 9}]
)
def test_strength_colours_and_masks_are_as_in_a_still(paint, style_file, options):
    frames, mask = pan(3), with_disc(Image.new("RGB", (192, 128)), (96, 64), 40, "white")
    style = small(CAFE) if "keep_color" in options else style_file
    options |= {"mask": mask, "patches": False}
    result, outside = paint(frames, style, **options), levels(mask) == 0
    assert gap(result[0], impasto.paint(frames[0], style, **options)) < 0.2
    assert np.array_equal(result[2][outside], levels(frames[2])[outside])


def test_each_style_keeps_to_its_mask(paint):
    left, styles = Image.new("L", (192, 128)), [small(CAFE), small(CHURCH)]
    left.paste(255, (0, 0, 96, 128))
    options = {"mask": [left, left.rotate(180)], "patches": False}
    assert (
        gap(paint(pan(2), styles, **options)[0], impasto.paint(pan(1)[0], styles, **options)) < 0.2
    )


def test_a_named_mask_follows_its_thing(paint, style_file):
    frames = [sample_photo((256, 160), "coffee").point(lambda v: v // 8 + 90) for _ in range(4)]
    for number, frame in enumerate(frames):
        frame.paste(sample_photo((160, 160), "astronaut"), (10 + 8 * number, 0))
    result = paint(frames, style_file, mask="people")
    changed = (result != [*map(levels, frames)]).any(3)
    known = levels(impasto.mask(frames[0], "people")) > 0
    assert known.mean() > 0.1
    for number, found in enumerate(changed):
        assert (found != np.roll(known, 8 * number, 1)).mean() < 0.06


def test_a_clip_with_no_such_thing_is_refused(paint, style_file, painted_keyframes):
    with pytest.raises(PictureError, match="found no faces in the clip"):
        paint(pan(2), style_file, mask="faces")
    assert not painted_keyframes


def test_a_folder_prepares_its_style_once_for_all_animations(cli, style_file, monkeypatch):
    made, make = [], Pipeline.__init__
    monkeypatch.setattr(Pipeline, "__init__", lambda *a: made.append(1) or make(*a))
    Path("in").mkdir()
    for name in "ab":
        pan(1)[0].save(f"in/{name}.gif", save_all=True, append_images=pan(2)[1:])
    assert "2 painted" in cli("paint", "in", style_file, "-o", "out").out
    assert len(made) == 1


def test_an_interrupted_clip_leaves_no_thread(paint, style_file):
    def stop(progress):
        if progress.stage == "Painting the video":
            raise KeyboardInterrupt

    before = set(threading.enumerate())
    with pytest.raises(KeyboardInterrupt):
        paint(pan(20), style_file, on_progress=stop)
    assert set(threading.enumerate()) <= before  # Those of other tests may end meanwhile.


def test_a_night_scene_is_painted():
    night = (levels(sample_photo((48, 32), "rocket")) / 6).astype(np.uint8)
    (found,) = find_fades([Timed(night, Fraction(0), Fraction(1))])
    assert (found.picture.gain, found.picture.blank) == (1, 0)

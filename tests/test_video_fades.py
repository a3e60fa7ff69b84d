from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image, ImageDraw
from support import gap, levels, sample_photo

from impasto.media.clips.frames import THUMBNAIL_SIZE
from impasto.media.clips.spans import Timed
from impasto.video.fades import find_fades

SCENE = levels(sample_photo((96, 64)))


def faded(gains, backdrop=0, scene=SCENE):
    return [(backdrop + gain * (scene - backdrop)).round().astype(np.uint8) for gain in gains]


def found_gains(frames):
    small = (np.asarray(Image.fromarray(frame).resize(THUMBNAIL_SIZE[::-1])) for frame in frames)
    fades = find_fades(Timed(s, Fraction(n, 30), Fraction(1, 30)) for n, s in enumerate(small))
    return [fade.picture.gain * (1 - fade.picture.blank) for fade in fades]


def painted(cli, style_file, frames):
    with av.open("a.mov", "w") as output:
        video = output.add_stream("qtrle", 30, width=96, height=64, pix_fmt="rgb24")
        for pixels in frames:
            output.mux(video.encode(av.VideoFrame.from_ndarray(pixels)))
        output.mux(video.encode(None))
    assert cli("paint", "a.mov", style_file, "-o", "out.mp4").code == 0
    with av.open("out.mp4") as result:
        return [levels(frame.to_image()) for frame in result.decode(video=0)]


@pytest.mark.parametrize("backdrop", [0, 255])
@pytest.mark.parametrize(
    "gains",
    [
        [0, 0, 0.25, 0.5, 0.75, 1, 1, 1],
        [0, 0, 1, 1, 0, 0, 1],
        [1, 1, 0.6, 0.3, 0.05, 0.3, 0.6, 1, 1],
        [1, 1, 0.75, 0.5, 0.25],
    ],
)
def test_a_fade_is_the_painting_faded(cli, style_file, gains, backdrop):
    whole = painted(cli, style_file, faded([1]))[0]
    result = painted(cli, style_file, faded(gains, backdrop))
    for frame, known, gain in zip(result, faded(gains, backdrop, whole), gains, strict=True):
        assert frame.mean() == pytest.approx(known.mean(), abs=4)
        assert gap(frame, known) < 2 + 10 * gain


def marked(frame, colour, box):
    image = Image.fromarray(frame)
    ImageDraw.Draw(image).rectangle(box, (colour,) * 3)
    return np.asarray(image)


@pytest.mark.parametrize("backdrop", [0, 255])
def test_a_fade_behind_a_logo(cli, style_file, backdrop):
    gains = [1, 1, 0.8, 0.6, 0.4, 0.2, 0, 0, 0.3, 0.7, 1]
    frames = [marked(frame, 255 - backdrop, (80, 2, 91, 8)) for frame in faded(gains, backdrop)]
    result = np.array(painted(cli, style_file, frames)) - backdrop
    found = result[:, 16:].mean((1, 2, 3))
    assert found == pytest.approx(found[0] * np.array(gains), abs=6)
    assert abs(result[6:8, 16:]).max() < 3
    assert abs(result[6:8, 3:8, 82:90]).mean() > 150


@pytest.mark.parametrize("box", [(40, 30, 52, 33), (16, 26, 80, 36)], ids=["small", "large"])
@pytest.mark.parametrize("backdrop", [0, 16, 255])
def test_a_title_does_not_strobe(cli, style_file, backdrop, box):
    (card,) = faded([0], backdrop)
    title = marked(card, 255 - backdrop, box)
    result = np.array(painted(cli, style_file, [card, title, title, card, title]))
    assert abs(result[:, :16] - backdrop).max() < 4
    assert abs(result[[1, 2, 4], 31:33, 42:50] - backdrop).mean((1, 2, 3)).min() > 150


@pytest.mark.parametrize(
    "flash",
    [lambda s: s * 0 + 255, lambda s: 255 - (255 - s) * 0.3, lambda s: s + 70, lambda s: s * 2],
    ids=["white", "veiled", "added", "multiplied"],
)
def test_a_flash_of_one_frame_shows(cli, style_file, flash):
    scene = 0.8 * SCENE
    frames = [f.clip(0, 255).astype(np.uint8) for f in (scene, scene, flash(scene), scene, scene)]
    found = [frame.mean() for frame in painted(cli, style_file, frames)]
    assert found[2] - found[1] > 0.5 * (frames[2].mean() - frames[1].mean())
    assert found[3:] == pytest.approx(found[:2], abs=4)


def test_a_dim_scene_is_painted_in_full():
    assert found_gains(faded([0.3] * 3)) == [1] * 3


def test_a_dark_thing_that_comes_into_view_is_no_fade():
    frames = [marked(faded([1])[0], 30, (0, 0, width, 64)) for width in range(0, 40, 4)]
    assert min(found_gains(frames)) > 0.85


@pytest.mark.parametrize("backdrop", [0, 255])
@pytest.mark.parametrize(
    "rise",
    [np.linspace(0, 1, 300), np.linspace(0, 1, 30) ** 2, np.repeat(np.linspace(0, 1, 12), 3)],
    ids=["slow", "eased", "with repeated frames"],
)
def test_fades_are_found_during_a_pan(rise, backdrop):
    gains = [*[0] * 100, *rise, *[1] * 60, *rise[::-1], 0]
    frames = [faded([g], backdrop, np.roll(SCENE, n, 1))[0] for n, g in enumerate(gains)]
    assert found_gains(frames) == pytest.approx(gains, abs=0.16)


def test_a_cut_from_day_to_dusk_is_no_fade():
    dusk = faded([0.4] * 5, scene=levels(sample_photo((96, 64), "rocket")))
    assert found_gains([*faded([1] * 5), *dusk]) == [1] * 10


def test_what_stays_dim_after_a_fade_stays_faded():
    gains = [1, 1, 0.8, 0.6, 0.4, 0.25, 0.2, *[0.23, 0.25] * 20]
    assert found_gains(faded(gains)) == pytest.approx(gains, abs=0.02)


def test_noisy_black_is_blank():
    noise = np.random.default_rng(0).integers(0, 6, (2, 64, 96, 3), np.uint8)
    assert found_gains([*noise, *faded([1])]) == [0, 0, 1]

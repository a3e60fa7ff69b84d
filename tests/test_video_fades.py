import av
import numpy as np
import pytest
from PIL import Image
from support import gap, levels, sample_photo

from impasto.jobs.fades import Fades
from impasto.media.clips.frames import THUMBNAIL_SIZE

SCENE = levels(sample_photo((96, 64)))


def faded(gains, backdrop=0, scene=SCENE):
    return [(backdrop + gain * (scene - backdrop)).round().astype(np.uint8) for gain in gains]


def found_gains(frames):
    fades = Fades(
        np.asarray(Image.fromarray(frame).resize(THUMBNAIL_SIZE[::-1])) for frame in frames
    )
    return [fades[index].gain for index in range(len(fades))]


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


def test_a_night_scene_is_painted_in_full(cli, style_file):
    night = painted(cli, style_file, faded([0.1]))[0]
    assert night.std() > 3 * (0.1 * SCENE).std()
    after_fade = painted(cli, style_file, faded([0, 0.03, 0.06, 0.1, 0.1]))
    assert after_fade[0].max() < 2
    assert after_fade[-1].mean() == pytest.approx(night.mean(), abs=6)


@pytest.mark.parametrize("backdrop", [0, 16, 255])
@pytest.mark.parametrize(
    "rise",
    [np.linspace(0, 1, 300), np.linspace(0, 1, 30) ** 2, np.repeat(np.linspace(0, 1, 12), 3)],
    ids=["slow", "eased", "with repeated frames"],
)
def test_fades_are_found_during_a_pan(rise, backdrop):
    gains = [*[0] * 40, *rise, *[1] * 60, *rise[::-1], 0]
    frames = [faded([g], backdrop, np.roll(SCENE, n, 1))[0] for n, g in enumerate(gains)]
    assert found_gains(frames) == pytest.approx(gains, abs=0.05)


def test_a_cut_between_night_and_day_is_no_fade():
    assert found_gains(faded([0.1] * 5 + [1] * 5 + [0.1] * 5)) == [1] * 15


def test_what_stays_dim_after_a_fade_stays_faded():
    gains = [1, 1, 0.8, 0.6, 0.4, 0.25, 0.2, *[0.23, 0.25] * 20]
    assert found_gains(faded(gains)) == pytest.approx(gains, abs=0.02)


def test_noisy_black_is_blank_but_a_star_is_not():
    noise = np.random.default_rng(0).integers(0, 6, (2, 64, 96, 3), np.uint8)
    assert found_gains([*noise, *faded([1])]) == [0, 0, 1]
    noise[:, 30, 40] = 255
    assert found_gains(noise) == [1, 1]

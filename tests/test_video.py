from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image, ImageDraw
from support import gap, levels, sample_photo

from impasto.media.pictures.hdr import BT2020, HLG, PQ

TIMES = [0, 40, 60, 200, 233, 500]


def make_clip(path, image, codec="libx264", sound=None, tags=None):
    with av.open(path, "w") as output:
        output.metadata["location"] = "+48.8577+002.2950/"
        video = output.add_stream(
            codec, 25, {"crf": "10"}, width=image.width, height=image.height, pix_fmt="yuv444p"
        )
        video.time_base = video.codec_context.time_base = Fraction(1, 1000)
        video.codec_context.max_b_frames = 0
        for name, value in (tags or {}).items():
            setattr(video.codec_context, name, value)
        audio = sound and output.add_stream(sound, 48_000, layout="mono")
        for time in TIMES:
            frame = av.VideoFrame.from_image(image)
            frame.pts, frame.time_base = time, Fraction(1, 1000)
            output.mux(video.encode(frame))
        output.mux(video.encode(None))
        if audio:
            tone = np.sin(np.arange(24_000, dtype=np.float32) * 2 * np.pi * 440 / 48_000)[None] / 2
            frame = av.AudioFrame.from_ndarray(tone, "flt", "mono")
            frame.sample_rate, frame.pts = 48_000, 0
            output.mux([*audio.encode(frame), *audio.encode(None)])
    return path


def frames(path):
    with av.open(path) as clip:
        return [(frame.time, frame.to_image()) for frame in clip.decode(video=0)]


@pytest.mark.parametrize(
    ("source", "target"), [("mp4", "mp4"), ("mov", "webm"), ("webm", "MOV"), ("webm", "webm")]
)
def test_timing_sound_and_colour_are_kept(cli, tmp_path, style_file, source, target):
    image = Image.new("RGB", (64, 46), (200, 40, 60))
    codecs = ("libvpx-vp9", "libopus") if source == "webm" else ("libx264", "aac")
    clip, result = make_clip(tmp_path / f"a:b.{source}", image, *codecs), tmp_path / f"out.{target}"
    assert cli("paint", clip.name, style_file, "-o", result, "--strength", 0).code == 0
    before, after = (
        [time - found[0][0] for time, _ in found] for found in (frames(clip), frames(result))
    )
    assert after == pytest.approx(before, abs=0.0011)
    assert gap(frames(result)[-1][1], image) < 3
    assert b"48.8577" not in result.read_bytes()
    with av.open(result) as opened:
        assert not any("location" in key.lower() for key in opened.metadata)
        assert opened.streams.video[0].codec_context.colorspace == 1
        sound = np.concatenate([frame.to_ndarray()[0] for frame in opened.decode(audio=0)])
    assert len(sound) == pytest.approx(24_000, abs=2500)
    assert np.abs(np.fft.rfft(sound)).argmax() * 48_000 / len(sound) == pytest.approx(440, abs=3)


# BT.2408's signal levels for an 18% grey card, 26 nits, which is 100 in sRGB; and for paper white.
@pytest.mark.parametrize(("transfer", "grey", "white"), [(HLG, 0.38, 0.75), (PQ, 0.38, 0.58)])
def test_hdr_is_tone_mapped(cli, tmp_path, style_file, transfer, grey, white):
    signal = np.repeat([0, grey, white, 1], 16) * np.ones((16, 1))
    image = Image.fromarray((signal * 255).round().astype(np.uint8)).convert("RGB")
    clip = make_clip(
        tmp_path / "a.mov",
        image,
        tags={"color_trc": transfer, "color_primaries": BT2020, "colorspace": 9},
    )
    assert cli("paint", clip, style_file, "-o", "out.mp4", "--strength", 0).code == 0
    assert levels(frames(tmp_path / "out.mp4")[0][1])[8, 8::16, 1] == pytest.approx(
        [0, 100, 231, 253], abs=4
    )


def test_an_animated_gif_stays_animated(cli, tmp_path, style_file):
    first, *rest = (sample_photo((60, 44), name) for name in ("coffee", "rocket", "chelsea"))
    first.save(tmp_path / "a.gif", save_all=True, append_images=rest, duration=[50, 200, 120])
    assert cli("paint", "a.gif", style_file, "-o", "out.gif").code == 0
    assert cli("paint", "a.gif", style_file, "-o", "out.mp4").code == 0
    result = Image.open(tmp_path / "out.gif")
    assert [result.seek(n) or result.info["duration"] for n in range(result.n_frames)] == [
        50,
        200,
        120,
    ]
    assert gap(result.convert("RGB"), frames(tmp_path / "out.mp4")[2][1]) < 14
    with av.open(tmp_path / "out.mp4") as clip:
        assert clip.duration == 370_000


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_a_truncated_clip_leaves_no_file(cli, tmp_path, style_file, suffix):
    path = tmp_path / f"a.{suffix}"
    with av.open(path, "w", options={"movflags": "faststart"} if suffix == "mp4" else {}) as output:
        video = output.add_stream("libx264", 10, width=32, height=32)
        for pixels in np.random.default_rng(0).integers(0, 255, (30, 32, 32, 3), np.uint8):
            output.mux(video.encode(av.VideoFrame.from_ndarray(pixels)))
        output.mux(video.encode(None))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert cli("paint", path, style_file, "-o", "out.mp4").refused(path.name, "truncated")
    assert list(tmp_path.iterdir()) == [path]


def test_a_playlist_is_not_followed(cli, tmp_path, style_file):
    make_clip(tmp_path / "real.mp4", sample_photo())
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile real.mp4\n")
    assert cli("paint", "list.mp4", style_file).refused("list.mp4", "not a video")


def test_every_frame_shows_its_own_counter_and_ball(cli, style_file):
    """A stripe for the counter, which changes once, and a ball that is in one frame alone."""
    scene, shots = sample_photo((640, 400), "rocket"), []
    for n in range(7):
        shots.append(shot := scene.copy())
        shot.paste("black" if n < 3 else "white", (40, 40, 46, 60))
        if n == 2:
            ImageDraw.Draw(shot).circle((520, 60), 7, "white")
        shot.putpixel((n, 399), (0, 255, 0))  # Or the writers would merge equal frames.
    shots[0].save("a.png", save_all=True, append_images=shots[1:], duration=40)
    assert cli("paint", "a.png", style_file, "-o", "out.mp4").code == 0
    found = np.array([levels(frame).mean(2) for _, frame in frames("out.mp4")])
    stripe, ball = found[:, 42:58, 41:45].mean((1, 2)), found[:, 57:63, 517:523].mean((1, 2))
    assert stripe[3:].min() > stripe[:3].max() + 60
    assert np.ptp(stripe[:3]) < 15
    assert ball[2] > np.delete(ball, 2).max() + 40

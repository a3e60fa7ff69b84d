"""Sound, subtitles and whatever else a video holds beside its picture."""

from fractions import Fraction

import av
import numpy as np
import pytest
from av.stream import Disposition
from av.subtitles.subtitle import SubtitleSet
from test_video_formats import PHOTO, VIDEOS, write

import impasto

HEADER = (
    b"[Script Info]\nScriptType: v4.00+\n\n[V4+ Styles]\nFormat: Name, Fontname, Fontsize, "
    b"PrimaryColour, Alignment\nStyle: Default,Arial,16,&Hffffff,2\n\n[Events]\n"
    b"Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text\n"
)
CUES = [(0.2, 3.5, "Él"), (3.6, 3.8, "Dos"), (4.0, 5.5, "Tres"), (5.6, 5.9, "Adiós")]


@pytest.fixture
def convert(style_file):
    def run(source, suffix, **times):
        target = source.with_name(f"out.{suffix}")
        return impasto.paint_video(source, style_file, target, strength=0, **times)

    return run


def with_sound(path, codec, layout, rate=48_000):
    """One second, with a tone of its own in each channel."""

    def sound(output, _):
        stream = output.add_stream(codec, rate, layout=layout)
        pitches = 60 + 10 * np.arange(stream.codec_context.channels)[:, None]
        waves = np.sin(2 * np.pi * pitches * np.arange(rate) / rate) / 4
        frame = av.AudioFrame.from_ndarray(waves.astype(np.float32).T.reshape(1, -1), "flt", layout)
        frame.sample_rate, frame.pts = rate, 0
        return [*stream.encode(frame), *stream.encode(None)]

    return write(path, [PHOTO] * 10, prepare=sound)


def packets(path):
    with av.open(path) as clip:
        sound = clip.streams.audio[0]
        return sound.name, sound.codec_context.channels, b"".join(map(bytes, clip.demux(sound)))


def samples(path):
    with av.open(path) as clip:
        packed, sound = av.AudioResampler("dbl"), clip.streams.audio[0]
        parts = [part.to_ndarray() for f in clip.decode(sound) for part in packed.resample(f)]
        context = sound.codec_context
        return np.concatenate(parts, 1).reshape(-1, context.channels).T, context.rate


@pytest.mark.parametrize(
    ("source", "target", "codec", "layout"),
    [
        ("mov", "mov", "pcm_s24le", "stereo"),
        ("mov", "mov", "pcm_s24be", "7.1"),
        ("mov", "mkv", "pcm_f32le", "stereo"),
        ("mp4", "mp4", "eac3", "5.1(side)"),
        ("mp4", "mp4", "aac", "7.1"),
        ("mp4", "mp4", "alac", "stereo"),
        ("mp4", "mp4", "flac", "stereo"),
        ("mp4", "mp4", "libopus", "stereo"),
        ("mp4", "mp4", "pcm_s24le", "stereo"),
        ("mkv", "mp4", "eac3", "5.1(side)"),
        ("mkv", "mkv", "pcm_s24le", "7.1"),
        ("mkv", "mkv", "mp2", "stereo"),
    ],
)
def test_sound_is_copied(tmp_path, convert, caplog, source, target, codec, layout):
    path = with_sound(tmp_path / f"a.{source}", codec, layout)
    assert packets(convert(path, target)) == packets(path)
    assert not caplog.text


@pytest.mark.parametrize("layout", ["2.1", "quad", "5.0", "5.1(side)", "6.1", "7.1"])
@pytest.mark.parametrize("target", ["mp4", "webm"])
def test_encoded_sound_keeps_its_channels_or_says_so(tmp_path, convert, caplog, target, layout):
    path = with_sound(tmp_path / "a.mov", "pcm_s24le", layout)
    sound, rate = samples(convert(path, target, start=0.01))
    if (target, layout) == ("webm", "2.1"):
        assert len(sound) == 2
        assert "2.1 sound is mixed down to stereo" in caplog.text
    else:
        pitches = abs(np.fft.rfft(sound)).argmax(1) * rate / sound.shape[1]
        pitches[4:].sort()  # AAC may call the side speakers back ones, which come earlier.
        assert pitches == pytest.approx(60 + 10 * np.arange(packets(path)[1]), abs=2)
        assert not caplog.text


@pytest.mark.parametrize(
    ("suffix", "codec", "layout"), [("mov", "pcm_s24le", "7.1"), ("mp4", "alac", "stereo")]
)
def test_lossless_sound_is_cut_without_loss(tmp_path, convert, suffix, codec, layout):
    path = with_sound(tmp_path / f"a.{suffix}", codec, layout, 96_000)
    sound, rate = samples(convert(path, suffix, start=0.25, end=0.75))
    assert rate == 96_000
    assert np.array_equal(sound, samples(path)[0][:, 24_000:72_000])


def with_subtitles(path, codec, lines=CUES):
    def subtitles(output, _):
        stream = output.add_stream(codec, time_base=Fraction(1, 1000))
        stream.codec_context.subtitle_header = HEADER
        stream.metadata["language"], stream.disposition = "spa", Disposition.default
        found = []
        for start, end, text in lines:
            line = SubtitleSet.create(f"0,0,Default,,0,0,0,,{text}".encode(), 0, 0)
            found.append(cue := stream.codec_context.encode_subtitle(line))
            cue.stream, cue.time_base = stream, Fraction(1, 1000)
            cue.pts = cue.dts = round(1000 * start)
            cue.duration = round(1000 * (end - start))
        return found

    video = "libvpx" if path.suffix == ".webm" else "libx264"
    return write(path, [PHOTO] * 12, video, rate=2, options={"g": "1"}, prepare=subtitles)


def cues(path):
    with av.open(path) as clip:
        (stream,) = clip.streams.subtitles
        assert stream.language == "spa"
        return [
            (
                round(float(cue.pts * cue.time_base), 2),
                round(float((cue.pts + cue.duration) * cue.time_base), 2),
                line.dialogue.decode(),
            )
            for cue in clip.demux(stream)
            if cue.size
            for line in cue.decode()
        ]


@pytest.mark.parametrize("target", VIDEOS)
@pytest.mark.parametrize(
    ("source", "codec"),
    [("mp4", "mov_text"), ("mkv", "subrip"), ("mkv", "ass"), ("webm", "webvtt")],
)
def test_subtitles_are_kept_and_cut(tmp_path, convert, caplog, source, codec, target):
    path = with_subtitles(tmp_path / f"a.{source}", codec)
    assert cues(convert(path, target)) == CUES
    cut = [(0, 0.5, "Él"), (0.6, 0.8, "Dos"), (1, 2, "Tres")]
    assert cues(convert(path, target, start=3, end=5)) == cut
    assert not caplog.text


def test_subtitles_that_overlap(tmp_path, convert, caplog):
    lines = [(0, 2, "Uno"), (0, 1, "Dos"), (1.5, 3, "Tres")]
    path = with_subtitles(tmp_path / "a.mkv", "subrip", lines)
    assert cues(convert(path, "webm")) == lines
    assert not caplog.text
    assert [text for *_, text in cues(convert(path, "mp4"))] == ["Uno", "Dos", "Tres"]
    assert "subtitles that overlap are cut short" in caplog.text


def test_what_cannot_be_kept_is_named(tmp_path, convert, caplog):
    def extras(output, _):
        output.add_mux_stream("hdmv_pgs_subtitle")
        output.add_attachment("font.ttf", "font/ttf", b"letters")
        chapter = {"id": 1, "start": 0, "end": 1, "time_base": Fraction(1), "metadata": {}}
        output.set_chapters([chapter])

    convert(write(tmp_path / "a.mkv", [PHOTO] * 2, prepare=extras), "mp4")
    assert "left out: hdmv_pgs_subtitle subtitles" in caplog.text
    assert "left out: attached files; chapters" in caplog.text


def test_an_animation_says_what_it_lacks(tmp_path, convert, caplog):
    convert(with_sound(tmp_path / "a.mp4", "aac", "mono"), "gif")
    convert(with_subtitles(tmp_path / "a.mkv", "subrip"), "webp")
    assert [text.split(": ")[-1] for text in caplog.messages] == ["sound", "subtitles"]

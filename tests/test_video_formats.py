"""What is read from each kind of video, and what each output keeps of it."""

import os
import struct
import subprocess
import sys
from fractions import Fraction

import av
import numpy as np
import pytest
from av.stream import Disposition
from PIL import Image
from support import TINY_CAFE, gap, levels, sample_photo

import impasto
from impasto.errors import OutOfMemoryError, OutputError, PictureError
from impasto.media.clips import memory, video_read
from impasto.media.clips.detect import clip_suffix, is_clip
from impasto.media.clips.video_read import open_clip
from impasto.options.declare import TIME
from impasto.video import keyframes

VIDEOS = ["mp4", "mov", "mkv", "webm"]
PHOTO = sample_photo((64, 48))
Turn = Image.Transpose


def write(path, images, codec="libx264", layout="yuv420p", rate=10, times=None, **more):
    """`prepare(output, video)` may add streams, and give packets to write after the frames."""
    with av.open(path, "w", more.get("format")) as output:
        width, height = images[0].size
        video = output.add_stream(
            codec,
            rate,
            more.get("options", {"crf": "10"} if "lib" in codec else {}),
            width=width,
            height=height,
        )
        video.codec_context.pix_fmt, video.codec_context.bit_rate = layout, more.get("bit_rate", 0)
        extra = more.get("prepare", lambda *_: None)(output, video) or []
        packets = []
        for index, image in enumerate(images):
            frame = av.VideoFrame.from_ndarray(
                np.asarray(image), "rgb24" if image.mode == "RGB" else "rgba"
            )
            frame.pts = index
            packets += video.encode(frame)
        packets += video.encode(None)
        for packet, time in zip(packets, times or [], strict=False):
            packet.pts = packet.dts = time
        output.mux([*packets, *extra])
    return path


def tone(stream, seconds, start=0, loud_for=None):
    time = np.arange(round(seconds * stream.codec_context.rate)) / stream.codec_context.rate
    wave = np.sin(time * 2 * np.pi * 440) / 2 * (time < (loud_for or seconds))
    frame = av.AudioFrame.from_ndarray(wave[None].astype(np.float32), "flt", "mono")
    frame.sample_rate, frame.pts = stream.codec_context.rate, start * stream.codec_context.rate
    return [*stream.encode(frame), *stream.encode(None)]


def pictures(path):
    with open_clip(path) as clip:
        return list(clip.pictures())


def decoded(path):
    with av.open(path) as clip:
        return [(frame.time, frame.to_image()) for frame in clip.decode(video=0)]


def heard(path):
    with av.open(path) as clip:
        sound = np.concatenate([frame.to_ndarray()[0] for frame in clip.decode(audio=0)])
        return sound, clip.streams.audio[0].codec_context.rate


@pytest.fixture
def convert(style_file):
    def run(source, suffix, strength=0):
        target = source.with_name(f"{source.stem}-out.{suffix}")
        impasto.paint_video(source, style_file, target, strength=strength)
        return target

    return run


@pytest.mark.parametrize(
    ("matrix", "turn"),
    [
        ((1, 0, 0, 1), None),
        ((-1, 0, 0, 1), Turn.FLIP_LEFT_RIGHT),
        ((1, 0, 0, -1), Turn.FLIP_TOP_BOTTOM),
        ((-1, 0, 0, -1), Turn.ROTATE_180),
        ((0, 1, -1, 0), Turn.ROTATE_270),
        ((0, -1, 1, 0), Turn.ROTATE_90),
        ((0, 1, 1, 0), Turn.TRANSPOSE),
        ((0, -1, -1, 0), Turn.TRANSVERSE),
    ],
)
def test_every_display_matrix(tmp_path, convert, matrix, turn):
    a, b, c, d = (value << 16 for value in matrix)
    path = write(
        tmp_path / "a.mp4",
        [PHOTO] * 2,
        prepare=lambda _, video: video.set_display_matrix([a, b, 0, c, d, 0, 0, 0, 1 << 30]),
    )
    expected = PHOTO if turn is None else PHOTO.transpose(turn)
    assert gap(decoded(convert(path, "mp4"))[1][1], expected) < 8


def with_clean_aperture(path, width, height, across, down):
    """Adds the box to the sample entry. The header comes last, so no offset moves."""
    data = bytearray(path.read_bytes())
    box = struct.pack(">I4s8i", 40, b"clap", width, 1, height, 1, across, 1, down, 1)
    at = data.index(b"avcC") - 4
    for parent in (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd", b"avc1"):
        size = data.rindex(parent, 0, at) - 4
        struct.pack_into(">I", data, size, struct.unpack_from(">I", data, size)[0] + len(box))
    path.write_bytes(data[:at] + box + data[at:])
    return path


@pytest.mark.parametrize("angle", [0, 90])
def test_a_crop_in_the_container_comes_before_the_turn(tmp_path, convert, angle):
    framed = Image.new("RGB", (96, 64), "lime")
    framed.paste(PHOTO, (24, 4))
    path = write(
        tmp_path / "a.mov", [framed] * 2, prepare=lambda _, v: v.set_display_rotation(angle)
    )
    result = decoded(convert(with_clean_aperture(path, 64, 48, 8, -4), "mp4"))[1][1]
    assert gap(result, PHOTO.rotate(angle, expand=True)) < 8
    assert av.logging.get_level() is None


def test_a_crop_in_matroska(tmp_path):
    path = write(tmp_path / "a.mkv", [PHOTO] * 2)
    display_unit, crop_left = b"\x54\xb2\x81\x04", b"\x54\xcc\x81\x10"
    path.write_bytes(path.read_bytes().replace(display_unit, crop_left, 1))
    assert gap(pictures(path)[0].rgb, PHOTO.crop((16, 0, 64, 48))) < 8


@pytest.mark.parametrize(("code", "name"), [(8, "YCgCo"), (10, "constant-lum"), (14, "ICtCp")])
def test_a_colour_matrix_that_ffmpeg_lacks_is_named(tmp_path, convert, code, name):
    tag = {8: "YCgCo", 10: "bt2020c", 14: "ICtCp"}[code]
    path = write(tmp_path / "a.mp4", [PHOTO] * 2, options={"x264-params": f"colormatrix={tag}"})
    with pytest.raises(PictureError, match=f"colours are coded as {name}"):
        convert(path, "mp4")


def test_tags_need_not_be_utf8(tmp_path, convert):
    def tag(output, video):
        output.metadata["title"] = video.metadata["title"] = "cafe!"

    path = write(tmp_path / "a.mkv", [PHOTO] * 2, prepare=tag)
    path.write_bytes(path.read_bytes().replace(b"cafe!", b"caf\xe9!"))
    assert len(decoded(convert(path, "mp4"))) == 2


@pytest.mark.parametrize("suffix", ["webp", "apng", "avif"])
def test_an_animation_too_long_for_memory_is_not_painted(tmp_path, convert, monkeypatch, suffix):
    path = write(tmp_path / "a.mp4", [PHOTO] * 20)
    monkeypatch.setattr(memory, "free_memory", lambda: 20 * 64 * 48 * 4)
    assert len(pictures(convert(path, "gif"))) == 20
    monkeypatch.delattr(keyframes, "composite")
    with pytest.raises(OutOfMemoryError, match="its 20 frames of 64 × 48 need"):
        convert(path, suffix)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_a_limit_on_address_space_counts():
    code = """import resource, psutil
from impasto.media.clips.memory import free_memory
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 10**8,) * 2)
print(free_memory())"""
    assert int(subprocess.check_output([sys.executable, "-c", code])) == pytest.approx(1e8, 0.05)


def test_a_decoder_without_memory_does_not_blame_the_file(tmp_path, convert, monkeypatch):
    def fail(*_):
        raise av.MemoryError(12, "Cannot allocate memory")

    monkeypatch.setattr(video_read, "_in_srgb", fail)
    with pytest.raises(OutOfMemoryError):
        convert(write(tmp_path / "a.mp4", [PHOTO] * 2), "webp")


def cutout(hidden):
    image = Image.new("RGBA", PHOTO.size, (*hidden, 0))
    image.paste(PHOTO.crop((0, 0, 32, 48)))
    return image


@pytest.mark.parametrize(
    ("name", "codec", "layout"),
    [
        ("a.webm", "libvpx-vp9", "yuva420p"),
        ("a.mkv", "ffv1", "yuva420p"),
        ("a.mov", "prores_ks", "yuva444p10le"),
        ("a.mov", "qtrle", "argb"),
    ],
)
def test_alpha_is_laid_on_white_in_mp4(tmp_path, convert, caplog, name, codec, layout):
    path = write(tmp_path / name, [cutout((0, 255, 0))] * 2, codec, layout)
    assert levels(decoded(convert(path, "mp4"))[1][1])[:, 36:].min() > 245
    assert "laid on white" in caplog.text


@pytest.mark.parametrize("suffix", ["webm", "mkv", "mov", "gif", "webp", "apng", "avif"])
def test_alpha_is_kept_even_if_the_first_frame_has_none(tmp_path, convert, suffix):
    images = [PHOTO.convert("RGBA"), cutout((0, 255, 0))]
    first, second = pictures(convert(write(tmp_path / "a.mov", images, "qtrle", "argb"), suffix))
    assert first.alpha is None or levels(first.alpha).min() > 250
    assert gap(second.alpha, images[1].getchannel("A")) < 2


def test_hidden_pixels_do_not_steer_the_paint(tmp_path, convert):
    green, red = (
        convert(write(tmp_path / f"{n}.mov", [cutout(hidden)] * 2, "qtrle", "argb"), "apng", 1)
        for n, hidden in enumerate([(0, 255, 0), (255, 0, 0)])
    )
    assert green.read_bytes() == red.read_bytes()


@pytest.mark.parametrize("suffix", VIDEOS)
def test_frames_that_share_a_time_are_all_written(tmp_path, convert, suffix):
    path = write(tmp_path / "a.webm", [PHOTO] * 5, "libvpx", times=[0, 1, 1, 1, 4])
    times = [time for time, _ in decoded(convert(path, suffix))]
    assert times == sorted(set(times)) == pytest.approx([0, 0.1, 0.1, 0.1, 0.4], abs=0.03)


@pytest.mark.parametrize("suffix", ["gif", "webp", "apng"])
@pytest.mark.parametrize("rate", [60, 120, 240])
def test_a_fast_clip_keeps_its_length_in_a_browser(tmp_path, convert, rate, suffix):
    images = [PHOTO.rotate(n) for n in range(rate // 2)]
    with Image.open(convert(write(tmp_path / "a.mp4", images, rate=rate), suffix)) as result:
        delays = [
            (result.seek(n), result.load(), result.info["duration"])[2]
            for n in range(result.n_frames)
        ]
    assert min(delays) > 10
    assert sum(delays) == pytest.approx(500, abs=20)


@pytest.mark.parametrize("suffix", ["gif", "webp", "mp4"])
def test_joined_recordings_of_two_sizes(tmp_path, convert, suffix):
    parts = [
        write(tmp_path / f"{side}.ts", [PHOTO.rotate(9 * n).resize((side, 48)) for n in range(3)])
        for side in (64, 96)
    ]
    (tmp_path / "a.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    with open_clip(convert(tmp_path / "a.ts", suffix)) as clip:
        found = [(frame.start, frame.picture.rgb.size) for frame in clip]
    assert found == [(Fraction(n, 10), (64, 48)) for n in range(6)]


@pytest.mark.parametrize("suffix", VIDEOS)
def test_mp3_at_8_khz(tmp_path, convert, suffix):
    path = write(
        tmp_path / "a.mkv",
        [PHOTO] * 10,
        prepare=lambda output, _: tone(output.add_stream("mp3", 8000, layout="mono"), 1),
    )
    sound, rate = heard(convert(path, suffix))
    assert len(sound) / rate == pytest.approx(1, abs=0.2)
    assert np.abs(np.fft.rfft(sound)).argmax() * rate / len(sound) == pytest.approx(440, abs=3)


@pytest.mark.parametrize("suffix", [*VIDEOS, "gif"])
def test_an_anamorphic_clip_keeps_its_shape(tmp_path, convert, suffix):
    def stretch(_, video):
        video.codec_context.sample_aspect_ratio = Fraction(32, 27)

    path = write(tmp_path / "a.mp4", [PHOTO.resize((160, 96))] * 2, prepare=stretch)
    with av.open(convert(path, suffix)) as result:
        video = result.streams.video[0]
        shape = Fraction(video.codec_context.width, video.codec_context.height) * (
            video.sample_aspect_ratio or 1
        )
    # H.264 needs an even height.
    assert shape == (Fraction(160, 80) if suffix == "mkv" else Fraction(160, 81))


@pytest.mark.parametrize("suffix", VIDEOS)
def test_what_an_edit_list_hides_stays_out(tmp_path, convert, suffix):
    path = write(
        tmp_path / "a.mp4",
        [PHOTO] * 18,
        times=range(-10, 8),
        options={"bf": "0"},
        prepare=lambda output, _: tone(
            output.add_stream("aac", 44_100, layout="mono"), 1.8, start=-1, loud_for=0.9
        ),
    )
    result = convert(path, suffix)
    sound, rate = heard(result)
    assert np.abs(sound).max() < 0.01
    assert len(sound) / rate == pytest.approx(0.8, abs=0.05)
    assert [time for time, _ in decoded(result)] == pytest.approx(np.arange(8) / 10, abs=0.025)


@pytest.mark.parametrize("suffix", VIDEOS)
def test_the_default_track_and_languages_are_kept(tmp_path, convert, suffix):
    def two_tracks(output, _):
        english, japanese = (output.add_stream("aac", 48_000, layout="mono") for _ in range(2))
        english.metadata["language"], japanese.metadata["language"] = "eng", "jpn"
        japanese.disposition = Disposition.default
        return tone(english, 0.3) + tone(japanese, 0.3)

    path = write(tmp_path / "a.mkv", [PHOTO] * 3, prepare=two_tracks)
    with av.open(convert(path, suffix)) as result:
        tracks = [(s.language, Disposition.default in s.disposition) for s in result.streams.audio]
    assert tracks == [("eng", False), ("jpn", True)]


@pytest.mark.parametrize(
    ("suffix", "role", "shown"),
    [("mp4", Disposition.attached_pic, (64, 48)), ("mkv", Disposition.default, (96, 96))],
)
def test_the_default_video_is_painted_and_cover_art_is_not(tmp_path, suffix, role, shown):
    def second_picture(output, _):
        other = output.add_stream("mjpeg", 10, width=96, height=96, pix_fmt="yuvj420p")
        other.disposition = role
        return other.encode(av.VideoFrame.from_image(PHOTO.resize((96, 96))))

    path = write(tmp_path / f"a.{suffix}", [PHOTO] * 3, prepare=second_picture)
    assert pictures(path)[0].rgb.size == shown


@pytest.mark.parametrize("order", ["tff", "bff"])
def test_interlaced_frames_are_not_combed(tmp_path, convert, order):
    fields = np.zeros((8, 48, 64, 3), np.uint8)
    for index, field in enumerate(fields):
        field[:, 6 * index : 6 * index + 12] = 255
    woven = fields[::2].copy()
    late = slice(order == "tff", None, 2)
    woven[:, late] = fields[1::2, late]
    options = {"crf": "5", "flags": "+ildct+ilme", "x264-params": f"{order}=1"}
    path = write(tmp_path / "a.mp4", [*map(Image.fromarray, woven)], options=options)
    found = decoded(convert(path, "mp4"))
    assert [time for time, _ in found] == pytest.approx([0, 0.1, 0.2, 0.3])
    combing = np.abs(np.diff([levels(image) for _, image in found], axis=1)).mean()
    assert combing < np.abs(np.diff(woven.astype(float), axis=1)).mean() / 5


@pytest.mark.parametrize(
    ("name", "container", "codec"),
    [
        ("a.avi", "avi", "mpeg4"),
        ("a.avi", "avi", "libx264"),
        ("a.MTS", "mpegts", "libx264"),
        ("a.3gp", "3gp", "mpeg4"),
        ("a.flv", "flv", "flv"),
        ("a.wmv", "asf", "wmv2"),
        ("a.mpg", "mpeg", "mpeg2video"),
        ("a.h264", "h264", "libx264"),
        ("nameless", "matroska", "libx264"),
        ("misnamed.png", "mp4", "libx264"),
    ],
)
def test_a_video_is_known_by_its_content(tmp_path, convert, name, container, codec):
    images = [PHOTO.rotate(5 * n) for n in range(6)]
    path = write(tmp_path / name, images, codec, rate=25, format=container, bit_rate=10**6)
    assert is_clip(path, None)
    assert clip_suffix(path) == ".mp4"
    found = decoded(convert(path, "mp4"))
    assert [time for time, _ in found] == pytest.approx(np.arange(6) / 25, abs=0.002)
    assert max(gap(image, known) for (_, image), known in zip(found, images, strict=True)) < 10


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.ffconcat", "ffconcat version 1.0\nfile real.ts\n"),
        ("list.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nreal.ts\n#EXT-X-ENDLIST\n"),
        ("notes.txt", "Not a film.\n" * 200),
    ],
)
def test_playlists_and_text_are_not_videos(tmp_path, convert, name, text):
    write(tmp_path / "real.ts", [PHOTO] * 3)
    (tmp_path / name).write_text(text)
    assert not is_clip(tmp_path / name, None)
    with pytest.raises(PictureError, match="not a video"):
        convert(tmp_path / name, "mp4")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_pipes_folders_stills_and_missing_files(tmp_path, convert):
    for name in ("pipe.gif", "pipe.mp4"):
        os.mkfifo(tmp_path / name)
    (tmp_path / "folder.mp4").mkdir()
    PHOTO.save(tmp_path / "still.mp4", "JPEG")
    for name in ("pipe.gif", "folder.mp4", "still.mp4", "missing.gif"):
        assert not is_clip(tmp_path / name, None)
    for name, cause in [("pipe.mp4", "not an ordinary file"), ("missing.mp4", "No such file")]:
        with pytest.raises(PictureError, match=cause):
            convert(tmp_path / name, "mp4")


def test_telling_clips_apart_needs_no_heavy_import():
    code = "import sys, impasto.media.clips.detect; exit(bool({'av', 'torch'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize(
    ("size", "matrix"), [((1280, 536), "ITU709"), ((608, 1080), "ITU709"), ((720, 576), "ITU601")]
)
def test_untagged_colour_is_guessed_as_players_do(tmp_path, size, matrix):
    image = Image.new("RGB", size, (200, 40, 60))
    planes = av.VideoFrame.from_image(image).reformat(format="yuv420p", dst_colorspace=matrix)
    with av.open(tmp_path / "a.mp4", "w") as output:
        video = output.add_stream("libx264", 10, width=size[0], height=size[1])
        untagged = av.VideoFrame.from_ndarray(planes.to_ndarray(), "yuv420p")
        output.mux([*video.encode(untagged), *video.encode(None)])
    assert gap(pictures(tmp_path / "a.mp4")[0].rgb, image) < 2.5


@pytest.mark.parametrize("suffix", VIDEOS)
def test_odd_sides_lose_a_pixel_in_h264_only(tmp_path, convert, caplog, suffix):
    path = write(tmp_path / "a.mkv", [PHOTO.resize((65, 47))] * 2, layout="yuv444p")
    with av.open(convert(path, suffix)) as result:
        video = result.streams.video[0]
        assert video.codec_context.format.name == "yuv420p"
        assert (video.codec_context.width, video.codec_context.height) == (
            (65, 47) if suffix == "webm" else (64, 46)
        )
    assert ("64 × 46, not 65 × 47" in caplog.text) == (suffix != "webm")


def test_a_huge_frame_is_refused_from_the_header(tmp_path, convert):
    path = write(tmp_path / "a.avi", [PHOTO], "ffv1")
    small, huge = struct.pack("<II", *PHOTO.size), struct.pack("<II", 16_000, 16_000)
    path.write_bytes(path.read_bytes().replace(small, huge))
    with pytest.raises(PictureError, match=r"16000 × 16000 are over the limit of \d+ megapixels"):
        convert(path, "mp4")


@pytest.mark.parametrize("suffix", [*VIDEOS, "webp"])
def test_a_frame_too_wide_for_the_codec_is_not_painted(tmp_path, convert, monkeypatch, suffix):
    path = write(tmp_path / "a.mkv", [PHOTO.resize((16_400, 16))], "ffv1")
    monkeypatch.delattr(keyframes, "composite")
    with pytest.raises(OutputError, match=r"px a side.*smaller size"):
        convert(path, suffix)
    assert list(tmp_path.iterdir()) == [path]


@pytest.fixture(scope="module")
def counting(tmp_path_factory):
    """Eight seconds at 10 frames each, with frame n at level 40 + 2n. It is loud until 5.5 s."""

    def sound(output, _):
        return tone(output.add_stream("aac", 48_000, layout="mono"), 8, loud_for=5.5)

    frames = [Image.new("RGB", (32, 32), (40 + 2 * n,) * 3) for n in range(80)]
    folder, options = tmp_path_factory.mktemp("counting"), {"crf": "5", "g": "12"}
    for suffix in ("mp4", "mkv", "ts"):
        write(folder / f"a.{suffix}", frames, prepare=sound, options=options)
    frames[0].save(folder / "a.png", append_images=frames[1:], save_all=True, duration=100)
    return folder


@pytest.mark.parametrize("source", ["a.mp4", "a.mkv", "a.ts", "a.png"])
def test_start_and_end_cut_the_picture_and_the_sound(cli, tmp_path, counting, style_file, source):
    times = ["--start", "0:05.05", "--end", 6.25, "--strength", 0]
    assert cli("paint", counting / source, style_file, "-o", "out.mp4", *times).code == 0
    frames = decoded(tmp_path / "out.mp4")
    assert [levels(frame).mean() for _, frame in frames] == pytest.approx(
        range(140, 166, 2), abs=2.6
    )
    assert [time for time, _ in frames[:3]] == pytest.approx([0, 0.05, 0.15], abs=0.025)
    with av.open(tmp_path / "out.mp4") as clip:
        assert clip.duration / av.time_base == pytest.approx(1.2, abs=0.025)
    if source != "a.png":
        sound, rate = heard(tmp_path / "out.mp4")
        assert len(sound) / rate == pytest.approx(1.2, abs=0.025)
        assert np.flatnonzero(abs(sound) > 0.2)[[0, -1]] / rate == pytest.approx(
            [0, 0.45], abs=0.025
        )


def test_one_frame_is_painted_as_the_video_would(cli, tmp_path):
    frames = [sample_photo((64, 48), name) for name in ("rocket", "coffee", "chelsea")]
    clip = write(tmp_path / "a.mp4", frames, rate=1)
    for name in ("one.png", "all.apng"):
        assert cli("paint", clip, TINY_CAFE, "--start", 1.5, "-o", name).code == 0
    one, video = Image.open(tmp_path / "one.png"), Image.open(tmp_path / "all.apng")
    assert (one.n_frames, video.n_frames) == (1, 2)
    assert gap(one, video.convert("RGB")) == 0
    assert gap(one, impasto.paint(pictures(clip)[1], TINY_CAFE)) == 0


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--start", 9], "no frames from --start 9"),
        (["--start", 9, "-o", "a.jpg"], "no frames from --start 9"),
        (["--start", 2, "--end", "0:02"], "later than --start"),
        (["--start", "1:75"], "1:05.5"),
        (["--start", 1, "--end", 2, "-o", "a.jpg"], "give --start and no --end"),
        (["--dpi", 300], "--dpi does not apply to a video"),
    ],
)
def test_times_that_make_no_sense(cli, tmp_path, counting, style_file, arguments, words):
    assert cli("paint", counting / "a.mp4", style_file, *arguments).refused(words)
    assert not [*tmp_path.iterdir()]


@pytest.mark.parametrize(
    ("text", "seconds"), [("7.5", 7.5), ("90:01.1", 5401.1), ("1:02:03", 3723)]
)
def test_times_are_seconds_or_on_a_clock(text, seconds):
    assert TIME.parse(text) == seconds


def test_a_still_has_no_start(cli, photo, style_file):
    assert cli("paint", photo, style_file, "--start", 1).refused("--start", "a still picture")

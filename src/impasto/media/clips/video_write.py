"""Writing a video with its source's timing, sound and languages, and none of its other tags."""

from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import av
import numpy as np
from av.container import OutputContainer
from av.video.reformatter import VideoReformatter

from impasto.media.clips.frames import Clip, Frame
from impasto.media.clips.sound_write import add_sound
from impasto.size import Size

_BT709, _LIMITED_RANGE = 1, 1


@dataclass(frozen=True)
class Codec:
    name: str
    encoder: str
    layout: str
    settings: dict[str, str]
    longest_side: int = 16_384
    even_sides: bool = False


@dataclass(frozen=True)
class Container:
    name: str
    codec: Codec
    alpha_codec: Codec | None
    sounds: tuple[str, ...]
    """Codecs that are copied. Any other is encoded again as the first."""
    square_pixels: bool = False
    """PyAV cannot write a pixel's shape into Matroska's header."""
    settings: dict[str, str] = field(default_factory=dict)


_H264 = Codec("H.264", "libx264", "yuv420p", {"crf": "20", "preset": "veryfast"}, even_sides=True)
_VP9_SETTINGS = {"crf": "28", "b": "0", "deadline": "realtime", "cpu-used": "7"}
_VP9 = Codec("VP9", "libvpx-vp9", "yuv420p", _VP9_SETTINGS)
_VP9_ALPHA = Codec("VP9", "libvpx-vp9", "yuva420p", _VP9_SETTINGS)
_PRORES = Codec("ProRes", "prores_ks", "yuva444p10le", {"profile": "4444"})
_HEADER_FIRST = {"movflags": "faststart"}
_MP4 = Container("mp4", _H264, None, ("aac", "mp3", "ac3"), settings=_HEADER_FIRST)
_MKV_SOUNDS = ("aac", "opus", "vorbis", "flac", "mp3", "ac3")
CONTAINERS = {
    ".mp4": _MP4,
    ".m4v": _MP4,
    ".mov": Container("mov", _H264, _PRORES, ("aac", "alac", "pcm_s16le"), settings=_HEADER_FIRST),
    ".mkv": Container("matroska", _H264, _VP9_ALPHA, _MKV_SOUNDS, square_pixels=True),
    ".webm": Container("webm", _VP9, _VP9_ALPHA, ("opus", "vorbis"), square_pixels=True),
}


def even(size: Size) -> Size:
    height, width = (max(2, side // 2 * 2) for side in size)
    return height, width


class VideoWriter:
    def __init__(
        self, output: OutputContainer, kind: Container, codec: Codec, clip: Clip, size: Size
    ) -> None:
        self._output, self._time_base = output, clip.time_base
        self._keeps_alpha = codec is kind.alpha_codec
        self._video: Any = output.add_stream(
            codec.encoder, clip.rate.limit_denominator(65_535), codec.settings
        )
        context: Any = self._video.codec_context
        self._video.time_base = context.time_base = clip.time_base
        context.height, context.width = even(size) if codec.even_sides else size
        context.pix_fmt = codec.layout
        context.sample_aspect_ratio = Fraction(1) if kind.square_pixels else clip.pixel_shape
        context.colorspace = context.color_primaries = context.color_trc = _BT709
        context.color_range = _LIMITED_RANGE
        # With reordered frames, MP4 loses the last frame's length at a variable rate.
        context.max_b_frames = 0
        context.thread_type = "AUTO"  # So that it encodes while the next frame is painted.
        self._sounds = {s.index: add_sound(output, s, kind.sounds, clip.span) for s in clip.sounds}
        self._reformatter = VideoReformatter()
        self._durations: dict[int, int] = {}
        output.start_encoding()

    def add_frame(self, frame: Frame) -> None:
        picture, width, height = frame.picture, self._video.width, self._video.height
        if self._keeps_alpha:
            image = picture.rgb.copy()
            image.putalpha(picture.alpha or 255)
        else:
            image = picture.on_white()
        pixels = np.asarray(image)[:height, :width]
        converted = self._reformatter.reformat(
            av.VideoFrame.from_ndarray(pixels, "rgba" if self._keeps_alpha else "rgb24"),
            width,
            height,
            self._video.pix_fmt,
            dst_colorspace=_BT709,
            dst_color_range=_LIMITED_RANGE,
        )
        converted.pts, converted.time_base = round(frame.start / self._time_base), self._time_base
        self._durations[converted.pts] = round(frame.duration / self._time_base)
        self._encode(converted)

    def add_sound(self, packet: "av.Packet[Any]") -> None:
        self._sounds[packet.stream.index].add(packet)

    def finish(self) -> None:
        self._encode(None)
        for sound in self._sounds.values():
            sound.finish()

    def _encode(self, frame: av.VideoFrame | None) -> None:
        for packet in self._video.encode(frame):
            packet.duration = self._durations.pop(packet.pts, 0)
            self._output.mux(packet)

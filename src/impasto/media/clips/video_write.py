"""Writing a video with its source's timing, sound and subtitles, and none of its other tags."""

from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import av
import numpy as np
from av.container import OutputContainer
from av.video.reformatter import VideoReformatter

from impasto.media.clips.frames import Clip, Frame
from impasto.media.clips.sound_write import add_sound
from impasto.media.clips.subtitle_write import Subtitles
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
    sound_encoder: str
    subtitle_encoder: str
    sounds: tuple[str, ...] = ("",)
    """How the names begin of the codecs that players expect in it. Others are copied only from a
    file of the same kind."""
    square_pixels: bool = False
    """PyAV cannot write a pixel's shape into Matroska's header."""
    settings: dict[str, str] = field(default_factory=dict)


_H264 = Codec("H.264", "libx264", "yuv420p", {"crf": "20", "preset": "superfast"}, even_sides=True)
_VP9_SETTINGS = {"crf": "28", "b": "0", "deadline": "realtime", "cpu-used": "7"}
_VP9 = Codec("VP9", "libvpx-vp9", "yuv420p", _VP9_SETTINGS)
_VP9_ALPHA = Codec("VP9", "libvpx-vp9", "yuva420p", _VP9_SETTINGS)
_PRORES = Codec("ProRes", "prores_ks", "yuva444p10le", {"profile": "4444"})
_HEADER_FIRST = {"movflags": "faststart"}
_MP4_SOUNDS, _MOV_SOUNDS = ("aac", "mp3", "ac3", "eac3"), ("aac", "ac3", "eac3", "alac", "pcm_")
_MP4 = Container("mp4", _H264, None, "aac", "mov_text", _MP4_SOUNDS, settings=_HEADER_FIRST)
_MOV = Container("mov", _H264, _PRORES, "aac", "mov_text", _MOV_SOUNDS, settings=_HEADER_FIRST)
CONTAINERS = {
    ".mp4": _MP4,
    ".m4v": _MP4,
    ".mov": _MOV,
    ".mkv": Container("matroska", _H264, _VP9_ALPHA, "aac", "subrip", square_pixels=True),
    ".webm": Container("webm", _VP9, _VP9_ALPHA, "libopus", "webvtt", square_pixels=True),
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
        same_kind = CONTAINERS.get(clip.suffix) is kind
        self._sounds = {}
        for sound in clip.sounds:
            keeps = same_kind or sound.codec_context.codec.canonical_name.startswith(kind.sounds)
            self._sounds[sound.index] = add_sound(
                output, sound, kind.sound_encoder, keeps, clip.span
            )
        self._subtitles = Subtitles(output, clip, kind.subtitle_encoder)
        self._reformatter = VideoReformatter()
        self._durations: dict[int, int] = {}
        output.start_encoding()

    @property
    def losses(self) -> list[str]:
        """In words, what its sound and subtitles lack."""
        return [*(s.loss for s in self._sounds.values() if s.loss), *sorted(self._subtitles.losses)]

    def add_frame(self, frame: Frame) -> None:
        context = self._video.codec_context
        picture, width, height = frame.picture, context.width, context.height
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
            context.pix_fmt,
            dst_colorspace=_BT709,
            dst_color_range=_LIMITED_RANGE,
        )
        converted.pts, converted.time_base = round(frame.start / self._time_base), self._time_base
        self._durations[converted.pts] = round(frame.duration / self._time_base)
        self._encode(converted)
        self._subtitles.add_until(frame.start + frame.duration)

    def add_sound(self, packet: av.Packet[Any]) -> None:
        self._sounds[packet.stream_index].add(packet)

    def finish(self) -> None:
        self._encode(None)
        for sound in self._sounds.values():
            sound.finish()

    def _encode(self, frame: av.VideoFrame | None) -> None:
        for packet in self._video.encode(frame):
            packet.duration = self._durations.pop(packet.pts, 0)
            self._output.mux(packet)

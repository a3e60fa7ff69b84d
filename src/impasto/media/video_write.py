"""Writing a clip with its source's timing and sound, and none of its tags."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import OutputContainer
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray
from PIL import Image

from impasto.errors import OutputError, cause
from impasto.files import atomic
from impasto.media.video_read import Clip, Frame

_BT709, _LIMITED_RANGE = 1, 1


@dataclass(frozen=True)
class Container:
    name: str
    codec: str
    settings: dict[str, str]
    sounds: tuple[str, ...] = ()
    """Codecs that are copied. Any other is encoded again as the first."""


_X264 = {"crf": "20", "preset": "veryfast"}
_MP4 = Container("mp4", "libx264", _X264, ("aac", "mp3", "ac3"))
CONTAINERS = {
    ".mp4": _MP4,
    ".m4v": _MP4,
    ".mov": Container("mov", "libx264", _X264, ("aac", "alac", "pcm_s16le")),
    ".mkv": Container(
        "matroska", "libx264", _X264, ("aac", "opus", "vorbis", "flac", "mp3", "ac3")
    ),
    ".webm": Container(
        "webm",
        "libvpx-vp9",
        {"crf": "28", "b": "0", "deadline": "realtime", "cpu-used": "7"},
        ("opus", "vorbis"),
    ),
    ".gif": Container("gif", "gif", {}),
}


def container_for(path: Path) -> Container:
    if path.suffix.lower() not in CONTAINERS:
        raise OutputError(
            f"cannot write {path}: a video's name must end in one of {' '.join(CONTAINERS)}"
        )
    return CONTAINERS[path.suffix.lower()]


class ClipWriter:
    def __init__(self, output: OutputContainer, kind: Container, clip: Clip) -> None:
        self._output, self._kind, self._time_base = output, kind, clip.time_base
        self._video: Any = output.add_stream(
            kind.codec, clip.video.average_rate or 30, kind.settings
        )
        self._video.time_base = self._video.codec_context.time_base = clip.time_base
        self._reformatter = VideoReformatter()
        self._durations: dict[int, int] = {}
        self._started = False
        self._early: list[av.Packet[Any]] = []
        self._copied: dict[int, Any] = {}
        self._encoded: dict[int, Any] = {}
        for sound in clip.sounds if kind.sounds else []:
            if sound.codec_context.codec.canonical_name in kind.sounds:
                self._copied[sound.index] = output.add_stream_from_template(sound)
            else:
                encoder = "libopus" if kind.sounds[0] == "opus" else kind.sounds[0]
                layout = {1: "mono", 6: "5.1"}.get(sound.channels, "stereo")
                self._encoded[sound.index] = output.add_stream(encoder, 48_000, layout=layout)

    def add_frame(self, pixels: NDArray[Any], source: Frame) -> None:
        if not self._started:
            self._start(pixels, source)
        if self._kind.name == "gif":
            image = Image.fromarray(pixels).quantize(255, Image.Quantize.FASTOCTREE)
            palette = np.full((256, 4), 255, np.uint8)
            colours = np.array(image.getpalette(), np.uint8).reshape(-1, 3)
            palette[: len(colours), 1:] = colours
            frame = av.VideoFrame.from_ndarray((np.asarray(image), palette), "pal8")  # type: ignore[arg-type]
        else:
            frame = self._reformatter.reformat(
                av.VideoFrame.from_ndarray(pixels, "rgb24"),
                self._video.width,
                self._video.height,
                self._video.pix_fmt,
                dst_colorspace=_BT709,
                dst_color_range=_LIMITED_RANGE,
            )
        frame.pts, frame.time_base = source.pts, self._time_base
        self._durations[source.pts] = source.duration
        self._encode(frame)
        while self._early:
            self.add_sound(self._early.pop(0))

    def add_sound(self, packet: "av.Packet[Any]") -> None:
        index = packet.stream.index
        if not self._started:  # The header cannot be written until a frame gives the size.
            self._early.append(packet)
        elif index in self._encoded:
            for frame in packet.decode():
                self._output.mux(self._encoded[index].encode(frame))
        elif index in self._copied and packet.size:
            packet.stream = self._copied[index]
            self._output.mux(packet)

    def finish(self) -> None:
        self._encode(None)
        for stream in self._encoded.values():
            self._output.mux(stream.encode(None))

    def _start(self, pixels: NDArray[Any], source: Frame) -> None:
        context = self._video.codec_context
        context.height, context.width = pixels.shape[:2]
        # H.264 halves its chroma only in pictures with even sides.
        odd = self._kind.codec == "libx264" and (context.height % 2 or context.width % 2)
        context.pix_fmt = "pal8" if self._kind.name == "gif" else "yuv444p" if odd else "yuv420p"
        context.sample_aspect_ratio = source.pixel_shape
        if self._kind.name != "gif":
            context.colorspace = context.color_primaries = context.color_trc = _BT709
            context.color_range = _LIMITED_RANGE
            # With reordered frames, MP4 loses the last frame's length at a variable rate.
            context.max_b_frames = 0
        self._started = True

    def _encode(self, frame: av.VideoFrame | None) -> None:
        for packet in self._video.encode(frame):
            packet.duration = self._durations.pop(packet.pts, 0)
            self._output.mux(packet)


@contextmanager
def write_clip(path: Path, clip: Clip) -> Iterator[ClipWriter]:
    kind = container_for(path)
    settings = {"movflags": "faststart"} if kind.name in ("mp4", "mov") else {}
    with atomic(path) as draft:
        try:
            with av.open(str(draft), "w", kind.name, container_options=settings) as output:
                writer = ClipWriter(output, kind, clip)
                yield writer
                writer.finish()
        except av.FFmpegError as error:
            raise OutputError(f"cannot write {path}: {cause(error)}") from error

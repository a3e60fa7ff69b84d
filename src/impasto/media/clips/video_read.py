"""Reading a clip frame by frame, as a player shows it."""

import math
import os
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext, suppress
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import Any, cast

import av
import av.filter
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from av.video.reformatter import Colorspace, VideoReformatter
from numpy.typing import NDArray
from PIL import Image

from impasto.errors import OptionError, PictureError
from impasto.media.clips.animation_read import Animation, animation_format, check_whole, count_plays
from impasto.media.clips.frames import THUMBNAIL_SIZE, Clip, Frame
from impasto.media.clips.numbered_read import NumberedPictures
from impasto.media.clips.spans import Timed
from impasto.media.clips.video_open import (
    check_frame_size,
    decoding,
    fraction,
    hidden_margins,
    main_video,
    open_container,
)
from impasto.media.clips.video_packets import read_packets
from impasto.media.pictures.hdr import srgb_filter
from impasto.media.pictures.read import MAX_PIXELS, Picture, read_picture

_UNTAGGED = 2
_MILLISECOND = Fraction(1, 1000)
# These store only the times of decoding, and FFmpeg's guesses from them can be out of order.
_NO_DISPLAY_TIMES = ("avi", "asf")
_HAVE_AN_INDEX = ("mov", "matroska")
# Read beyond a span's ends: sound decoders and the deinterlacer need what lies around.
_LEAD_SECONDS = 1
# FFmpeg's own decoders of these pass over the alpha plane.
_ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}
# By their codes in H.273.
_RARE_MATRICES = {
    **dict.fromkeys((8, 16, 17), "YCgCo"),
    **dict.fromkeys((10, 13), "constant-luminance YCbCr"),
    11: "YDzDx",
    12: "chromaticity-derived YCbCr",
    14: "ICtCp",
    15: "IPT-C2",
}


class Video(Clip):
    def __init__(self, path: Path, container: InputContainer) -> None:
        self._path, self.suffix = path, path.suffix.lower()
        video = main_video(path, container)
        # A phone's spatial track has no decoder; its stereo twin does.
        self.sounds = [
            s for s in container.streams.audio if s.codec_context and s.codec_context.sample_rate
        ]
        self.subtitles = [s for s in container.streams.subtitles if s.codec_context]
        self.rate = fraction(video.average_rate or video.guessed_rate) or self.rate
        self._tick = fraction(video.time_base) or _MILLISECOND
        # Fine enough to part two frames that share a time, and coarse enough for MP4's counters.
        self.time_base = self._tick / math.ceil(self._tick / _MILLISECOND)
        if self.time_base < _MILLISECOND**2:
            self.time_base = Fraction(1, 90_000)
        if container.format.name == "gif":
            check_whole(path)
            self.plays = count_plays(path)

        with closing(self._frames()) as frames:
            first = next(frames)
        self._has_alpha = _has_alpha(first.format)
        self._turns = _turns_upright(first)
        self._margins = hidden_margins(video)
        left, top, right, bottom = self._shown(first)
        self.size = bottom - top, right - left
        read = {s.index for s in (video, *self.sounds, *self.subtitles)}
        self.unread = [
            *(_in_words(s) for s in container.streams if s.index not in read),
            *["chapters"] * bool(container.chapters()),
            *["closed captions"] * (first.side_data.get("A53_CC") is not None),
        ]
        self.pixel_shape = fraction(video.sample_aspect_ratio) or self.pixel_shape
        if Image.Transpose.TRANSPOSE in self._turns:
            self.size, self.pixel_shape = self.size[::-1], 1 / self.pixel_shape
        starts = [
            s.start_time * fraction(s.time_base) for s in self.sounds if s.start_time is not None
        ]
        self._origin: Fraction = max(Fraction(0), min([(first.pts or 0) * self._tick, *starts]))

    def __iter__(self) -> Iterator[Frame | av.Packet[Any]]:
        reformatter = VideoReformatter()
        with decoding(self._path):
            for item in self.span.cut(self._timeline()):
                if isinstance(item, Timed):
                    yield Timed(self._picture(item.picture, reformatter), item.start, item.duration)
                else:
                    shift = round(
                        (self._origin + self.span.start) / (fraction(item.time_base) or 1)
                    )
                    item.pts, item.dts = (
                        None if time is None else time - shift for time in (item.pts, item.dts)
                    )
                    yield item

    def cues(self) -> Generator[av.Packet[Any]]:
        """Read from the file's start, since one may begin long before the span and last into it."""
        if not self.subtitles:
            return
        with open_container(self._path) as container, decoding(self._path):
            for packet in container.demux([container.streams[s.index] for s in self.subtitles]):
                if packet.pts is None or not packet.size:
                    continue
                tick = fraction(packet.time_base)
                start = packet.pts - round((self._origin + self.span.start) / tick)
                end = start + (packet.duration or 0)
                if self.span.end is not None:
                    last = round((self.span.end - self.span.start) / tick)
                    if start >= last:
                        continue
                    end = min(end, last)
                if start >= 0 or end > 0:
                    packet.pts = packet.dts = max(start, 0)
                    packet.duration = end - max(start, 0)
                    yield packet

    @cached_property
    def transparent(self) -> bool:
        reformatter = VideoReformatter()
        with decoding(self._path):
            return self._has_alpha and any(
                self._pixels(frame, reformatter, format="rgba")[..., 3].min() < 255
                for frame in self._frames()
            )

    def thumbnails(self) -> Iterator[Timed[NDArray[np.uint8]]]:
        if self.transparent or any(self._margins):  # Scaling would mix the hidden pixels in.
            yield from super().thumbnails()
            return
        reformatter, (height, width) = VideoReformatter(), THUMBNAIL_SIZE
        form = {"height": height, "width": width, "format": "rgb24", "interpolation": "AREA"}
        with decoding(self._path):
            for item in self.span.cut(self._timeline()):
                if isinstance(item, Timed):
                    small = Image.fromarray(self._pixels(item.picture, reformatter, **form))
                    image = _in_srgb(small, item.picture)
                    yield Timed(np.asarray(image), item.start, item.duration)

    def _timeline(self) -> Iterator[Timed[av.VideoFrame] | av.Packet[Any]]:
        """Whole frames with their times in the file, and sound, in and around the span."""
        deinterlacer, last = _Deinterlacer(), None
        times: deque[tuple[Fraction, Fraction]] = deque()
        for item in self._decoded():
            if isinstance(item, av.VideoFrame):
                times.append(last := self._timed(item, last))
                yield from (Timed(whole, *times.popleft()) for whole in deinterlacer(item))
            else:
                yield item
        yield from (Timed(whole, *times.popleft()) for whole in deinterlacer(None))

    def _frames(self) -> Generator[av.VideoFrame]:
        return (item for item in self._decoded() if isinstance(item, av.VideoFrame))

    def _decoded(self) -> Iterator[av.VideoFrame | av.Packet[Any]]:
        near, empty = self.span.widened(_LEAD_SECONDS), True
        with open_container(self._path) as container, decoding(self._path):
            video = main_video(self._path, container)
            decoder, unfinished = _decoder(video), {s.index for s in (video, *self.sounds)}
            if near.start and container.format.name.startswith(_HAVE_AN_INDEX):
                container.seek(int((self._origin + near.start) / self._tick), stream=video)
            for packet in read_packets(container, video):
                if packet.stream_index not in unfinished:
                    continue
                items: Sequence[av.VideoFrame | av.Packet[Any]] = [packet]
                if packet.stream is video:
                    # A recording may begin in the middle of a group of frames.
                    items = []
                    with suppress(av.InvalidDataError) if empty else nullcontext():
                        items = decoder.decode(packet)
                    empty = empty and not items
                for item in items:
                    if item is not packet and container.format.name in _NO_DISPLAY_TIMES:
                        item.pts = item.dts
                    time = (item.pts or 0) * (fraction(packet.time_base) or self._tick)
                    if near.end is not None and time - self._origin > near.end:
                        unfinished.discard(packet.stream_index)
                    yield item
                if not unfinished:
                    break
            if empty:
                raise ValueError("it has no frames")

    def _timed(
        self, frame: av.VideoFrame, last: tuple[Fraction, Fraction] | None
    ) -> tuple[Fraction, Fraction]:
        """Its start and duration. A start that is missing or not the latest is made up."""
        duration = frame.duration * self._tick if frame.duration > 0 else 1 / self.rate
        if frame.pts is None:
            return last[0] + last[1] if last else Fraction(0), duration
        start = frame.pts * self._tick - self._origin
        if last and start <= last[0]:
            start = last[0] + max(_MILLISECOND, min(last[1], duration) / 8)
        return start, duration

    def _picture(self, frame: av.VideoFrame, reformatter: VideoReformatter) -> Picture:
        # Players take untagged HD for BT.709, but the scaler would take it for BT.601.
        is_hd = frame.width >= 1280 or frame.height > 576
        guess = Colorspace.ITU709 if frame.colorspace == _UNTAGGED and is_hd else None
        layout = "rgba" if self.transparent else "rgb24"
        pixels = self._pixels(frame, reformatter, format=layout, src_colorspace=guess)
        left, top, right, bottom = self._shown(frame)
        image = _in_srgb(Image.fromarray(pixels[top:bottom, left:right]), frame)
        for turn in self._turns:
            image = image.transpose(turn)
        return read_picture(image) if layout == "rgba" else Picture(image)

    def _pixels(
        self, frame: av.VideoFrame, reformatter: VideoReformatter, **form: Any
    ) -> NDArray[Any]:
        try:
            return reformatter.reformat(frame, **form).to_ndarray()
        except av.FFmpegError as error:
            if isinstance(error, MemoryError) or frame.colorspace not in _RARE_MATRICES:
                raise
            raise PictureError(
                f"cannot read {self._path}: its colours are coded as "
                f"{_RARE_MATRICES[frame.colorspace]}, which FFmpeg does not turn into RGB; "
                "export it as BT.709"
            ) from error

    def _shown(self, frame: av.VideoFrame) -> tuple[int, int, int, int]:
        """Left, top, right and bottom. FFmpeg too ignores a crop that leaves nothing."""
        left, right, top, bottom = self._margins
        if left + right >= frame.width or top + bottom >= frame.height:
            return 0, 0, frame.width, frame.height
        return left, top, frame.width - right, frame.height - bottom


class _Deinterlacer:
    """Gives one whole frame for each frame, a step late once any has been interlaced."""

    def __init__(self) -> None:
        self._graph: av.filter.Graph | None = None
        self._layout: tuple[object, ...] | None = None

    def __call__(self, frame: av.VideoFrame | None) -> Iterator[av.VideoFrame]:
        """None ends the clip."""
        layout = (frame.width, frame.height, frame.format.name) if frame else None
        if layout != self._layout:
            yield from self._filtered(None)
            self._graph, self._layout = None, layout
        if frame and frame.interlaced_frame and not self._graph:
            self._graph = graph = av.filter.Graph()
            source = graph.add(
                "buffer",
                video_size=f"{frame.width}x{frame.height}",
                pix_fmt=frame.format.name,
                time_base="1/1000",
                colorspace=str(frame.colorspace),
                range=str(frame.color_range),
            )
            bwdif = graph.add("bwdif", mode="send_frame", deint="interlaced")
            graph.link_nodes(source, bwdif, graph.add("buffersink")).configure()
        if frame:
            yield from self._filtered(frame) if self._graph else [frame]

    def _filtered(self, frame: av.VideoFrame | None) -> Iterator[av.VideoFrame]:
        if self._graph:
            self._graph.vpush(frame)
            with suppress(av.BlockingIOError, av.EOFError):
                while True:
                    yield self._graph.vpull()


def _decoder(video: av.VideoStream) -> av.VideoCodecContext:
    decoder: Any = video.codec_context
    tags = {name.lower(): value for name, value in video.metadata.items()}
    if tags.get("alpha_mode") == "1" and decoder.name in _ALPHA_DECODERS:
        decoder = av.CodecContext.create(_ALPHA_DECODERS[decoder.name], "r")
    # For frames that outgrow the header.
    decoder.options = {"max_pixels": str(MAX_PIXELS)}
    decoder.thread_type = "AUTO"
    return cast(av.VideoCodecContext, decoder)


def _in_words(stream: av.stream.Stream) -> str:
    if stream.disposition & Disposition.attached_pic:
        return "cover art"
    return {
        "video": "other video tracks",
        "audio": "sound that FFmpeg cannot decode",
        "subtitle": "subtitles that FFmpeg cannot decode",
        "attachment": "attached files",
    }.get(stream.type, "data tracks, such as timecode")


def _has_alpha(layout: av.VideoFormat) -> bool:
    return layout.has_palette or any(component.is_alpha for component in layout.components)


def _in_srgb(image: Image.Image, frame: av.VideoFrame) -> Image.Image:
    conversion = srgb_filter(frame.color_trc, frame.color_primaries)
    return image.filter(conversion) if conversion else image


def _turns_upright(frame: av.VideoFrame) -> list[Image.Transpose]:
    """The display matrix takes (x, y) to (ax + cy, bx + dy)."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return []
    a, b, _, c, d = memoryview(matrix).cast("i")[:5]
    swapped = abs(b) > abs(a)
    needed = {
        Image.Transpose.TRANSPOSE: swapped,
        Image.Transpose.FLIP_LEFT_RIGHT: (c if swapped else a) < 0,
        Image.Transpose.FLIP_TOP_BOTTOM: (b if swapped else d) < 0,
    }
    return [turn for turn, is_needed in needed.items() if is_needed]


@contextmanager
def open_clip(path: Path, rate: float | None = None) -> Iterator[Clip]:
    """A video, an animation, or a folder of numbered pictures at `rate` frames a second."""
    if os.path.isdir(path):
        yield NumberedPictures(path, rate)
        return
    if rate is not None:
        raise OptionError(f"--fps is for a folder of numbered pictures; {path} has its own timing")
    # Pillow drops a GIF's transparency unless the first frame has some, so FFmpeg reads those.
    if animation_format(path) not in (None, "GIF"):
        yield Animation(path)
        return
    check_frame_size(path)
    with open_container(path) as container:
        yield Video(path, container)

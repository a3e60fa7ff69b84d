"""Reading a clip frame by frame, as a player shows it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from PIL import Image

from impasto.errors import PictureError, cause
from impasto.media.hdr import srgb_filter
from impasto.media.read import Picture, read_picture

# Playlists and other formats that name further files or URLs are not opened.
_CONTAINERS = {"format_whitelist": "mov,matroska,gif"}
_UNTAGGED = 2
_MISSING_SECONDS = 0.5


@dataclass(frozen=True)
class Frame:
    """Times are in the clip's `time_base`."""

    picture: Picture
    pts: int
    duration: int
    pixel_shape: Fraction


class Clip:
    def __init__(self, path: Path, container: InputContainer) -> None:
        if not container.streams.video:
            raise PictureError(f"cannot read {path}: it holds no video")
        self._path, self._container = path, container
        self.video = container.streams.video[0]
        self.time_base = self.video.time_base or Fraction(1, 1000)
        # A phone's spatial track has no decoder; its stereo twin does.
        self.sounds = [stream for stream in container.streams.audio if stream.codec_context]
        self.seconds = (container.duration or 0) / av.time_base

    def __iter__(self) -> Iterator["Frame | av.Packet[Any]"]:
        """Frames, and packets of sound, in the file's order."""
        end, frames = 0.0, 0
        with _decoding(self._path):
            for packet in self._container.demux():
                if packet.is_corrupt:
                    raise ValueError("a packet is cut short")
                if packet.pts is not None and packet.time_base:
                    end = max(end, float((packet.pts + (packet.duration or 0)) * packet.time_base))
                if packet.stream is self.video:
                    for frame in self.video.decode(packet):
                        frames += 1
                        yield self._shown(frame)
                elif packet.stream in self.sounds:
                    yield packet
            if not frames or end < self.seconds - max(_MISSING_SECONDS, 2 * end / frames):
                raise ValueError(f"it ends at {end:.1f} s of {self.seconds:.1f} s")

    def _shown(self, frame: av.VideoFrame) -> Frame:
        if frame.pts is None:
            raise ValueError("a frame has no time")
        if frame.format.name == "bgra":  # A GIF's frames, which may be transparent.
            image = read_picture(frame.to_ndarray(format="rgba")).on_white()
        else:
            # Players take untagged HD for BT.709, but the scaler would take it for BT.601.
            guess = "ITU709" if frame.colorspace == _UNTAGGED and frame.height > 576 else None
            image = Image.fromarray(frame.to_ndarray(format="rgb24", src_colorspace=guess))
        if conversion := srgb_filter(frame.color_trc, frame.color_primaries):
            image = image.filter(conversion)
        shape = self.video.sample_aspect_ratio or Fraction(1)
        if turns := round(frame.rotation / 90) % 4:
            image = image.rotate(90 * turns, expand=True)
        return Frame(Picture(image), frame.pts, frame.duration, 1 / shape if turns % 2 else shape)


@contextmanager
def _decoding(path: Path) -> Iterator[None]:
    try:
        yield
    except (av.FFmpegError, ValueError) as error:
        raise PictureError(
            f"cannot read {path}: not a video, or truncated or damaged ({cause(error)})"
        ) from error
    except OSError as error:
        raise PictureError(f"cannot read {path}: {cause(error)}") from error


@contextmanager
def open_clip(path: Path) -> Iterator[Clip]:
    with _decoding(path):
        if not path.stat().st_size:
            raise PictureError(f"cannot read {path}: the file is empty")
        # An absolute path, so that a colon in the name is not taken for a protocol.
        container = av.open(
            str(path.resolve()), "r", container_options=_CONTAINERS, metadata_errors="ignore"
        )
    with container:
        yield Clip(path, container)

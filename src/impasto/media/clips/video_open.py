"""Opening whatever FFmpeg reads as one self-contained video, and finding its picture."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from functools import cache
from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Disposition

from impasto.errors import PictureError, cause
from impasto.media.pictures.read import MAX_PIXELS

_NAME_OTHER_FILES = "avisynth concat dash hls imf mlv sdp vapoursynth vobsub webm_dash_manifest"
_DRAW_TEXT = "adf bin idf tty xbin"
_HOLD_STILLS = "alias_pix brender_pix fits ico image2pipe"


def fraction(ratio: av.AVRational | None) -> Fraction:
    """Zero if unknown."""
    return Fraction(ratio.numerator, ratio.denominator) if ratio else Fraction(0)


@cache
def _video_formats() -> str:
    refused = f"{_NAME_OTHER_FILES} {_DRAW_TEXT} {_HOLD_STILLS}".split()
    return ",".join(
        name
        for name in av.formats_available
        if name not in refused
        and not name.endswith("_pipe")
        and av.ContainerFormat(name).is_input
        and not av.ContainerFormat(name, "r").no_file
    )


@contextmanager
def decoding(path: Path) -> Iterator[None]:
    try:
        yield
    except MemoryError:  # FFmpeg's is also an FFmpegError, but says nothing about the file.
        raise
    except (av.FFmpegError, ValueError) as error:
        raise PictureError(
            f"cannot read {path}: not a video, or truncated or damaged ({cause(error)})"
        ) from error
    except OSError as error:
        raise PictureError(f"cannot read {path}: {cause(error)}") from error


def open_container(path: Path, **options: str) -> InputContainer:
    options |= {"format_whitelist": _video_formats(), "protocol_whitelist": "file"}
    with decoding(path):
        size = path.stat().st_size
        if not path.is_file():
            raise PictureError(f"cannot read {path}: it is not an ordinary file")
        if not size:
            raise PictureError(f"cannot read {path}: the file is empty")
        path.open("rb").close()  # FFmpeg's own refusal would pass for damage.
        # An absolute path, so that a colon in the name is not taken for a protocol.
        return av.open(str(path.resolve()), "r", container_options=options)


def _open_headers(path: Path) -> InputContainer:
    """FFmpeg decodes a few frames on opening a file, unless it is allowed no codec."""
    return open_container(path, codec_whitelist="none")


def holds_video(path: Path) -> bool:
    try:
        with _open_headers(path) as container:
            return bool(container.streams.video)
    except PictureError:
        return False


def check_frame_size(path: Path) -> None:
    with _open_headers(path) as container:
        for video in container.streams.video:
            if (frames := video.codec_context) and frames.width * frames.height > MAX_PIXELS:
                raise PictureError(
                    f"cannot read {path}: its frames of {frames.width} × {frames.height} are over "
                    f"the limit of {MAX_PIXELS // 10**6} megapixels"
                )


def hidden_margins(video: av.VideoStream) -> tuple[int, int, int, int]:
    """The left, right, top and bottom that the container crops off."""
    crop = video.codec_context.coded_side_data.get("frame_cropping", bytes(16))
    top, bottom, left, right = struct.unpack("<4I", crop)
    return left, right, top, bottom


def main_video(path: Path, container: InputContainer) -> av.VideoStream:
    """The default track, or else the largest; never cover art."""
    videos = [v for v in container.streams.video if not v.disposition & Disposition.attached_pic]
    if not videos:
        raise PictureError(f"cannot read {path}: it holds no video")
    if not (readable := [video for video in videos if video.codec_context]):
        raise PictureError(f"cannot read {path}: FFmpeg has no decoder for its video")

    def rank(video: av.VideoStream) -> tuple[bool, bool, int]:
        area = video.codec_context.width * video.codec_context.height
        return video.frames != 1, Disposition.default in video.disposition, area

    return max(readable, key=rank)

"""Telling a clip from a still picture, by content. Importing this needs no video library."""

import logging
import os
import re
from importlib.util import find_spec
from pathlib import Path

from impasto.media.clips.animation_read import animation_format
from impasto.media.pictures.formats import FORMATS

VIDEO_MODULES = ("av", "cv2", "psutil", "threadpoolctl")
VIDEO_OUTPUTS = (".mp4", ".m4v", ".mov", ".mkv", ".webm")
ANIMATION_OUTPUTS = {".gif": "GIF", ".webp": "WEBP", ".png": "PNG", ".apng": "PNG", ".avif": "AVIF"}

# For files whose content says nothing, so that the error comes from the reader that was meant.
_VIDEO_NAMES = (*VIDEO_OUTPUTS, ".avi", ".mts", ".m2ts", ".ts", ".3gp", ".mpg", ".wmv", ".flv")
# FFmpeg would take some of these, HEIC above all, for a video of one frame.
_PICTURE_START = re.compile(
    rb"\x89PNG|\xff\xd8\xff|GIF8|RIFF....WEBP|II[*+]\0|MM\0[*+]|BM|....ftyp(hei|hev|avi|mif|msf)",
    re.DOTALL,
)
# As in FFmpeg, %d or %04d stands for a frame's number. But 50%discount.gif is a plain name.
FRAME_NUMBER = re.compile(r"%(\d{0,2})d(?![a-z])")


def is_pattern(output: Path) -> bool:
    """Whether it names numbered pictures."""
    return output.suffix.lower() in FORMATS and len(FRAME_NUMBER.findall(output.name)) == 1


def is_clip(source: Path, output: Path | None, timed: bool = False) -> bool:
    """An animation is a clip, unless the output's name asks for a still, which gets a notice.
    So is a folder, if the output's name asks for a clip. If it is `timed`, as by `--start`, a
    still's name asks for one frame."""
    suffix = output.suffix.lower() if output else ""
    numbered = output is not None and is_pattern(output)
    if os.path.isdir(source):
        endings = (*VIDEO_OUTPUTS, *ANIMATION_OUTPUTS, *(FORMATS if timed else ()))
        return numbered or (suffix in endings and not os.path.isdir(output or ""))
    if found := animation_format(source):
        still = suffix in FORMATS and suffix not in ANIMATION_OUTPUTS
        if not (numbered or timed) and (still or (found, suffix) == ("GIF", ".png")):
            logging.getLogger("impasto").warning("%s is a still; .apng keeps every frame", output)
            return False
        return True
    start = _first_bytes(source)
    if _PICTURE_START.match(start):
        return False
    if source.suffix.lower() in _VIDEO_NAMES or suffix in VIDEO_OUTPUTS:
        return True
    if not start or not find_spec("av"):
        return False
    from impasto.media.clips.video_open import holds_video

    return holds_video(source)


def is_one_frame(output: Path, start: float | None, end: float | None) -> bool:
    """A start with no end asks for one frame of any picture format but GIF."""
    suffix = output.suffix.lower()
    still = suffix in FORMATS and suffix != ".gif" and not is_pattern(output)
    return start is not None and end is None and still


def clip_suffix(source: Path) -> str:
    """The ending of a painted clip's default name: an animation keeps its format."""
    found, own = animation_format(source), source.suffix.lower()
    if found is None:
        return ".mp4"
    return own if ANIMATION_OUTPUTS.get(own) == found else f".{found.lower()}"


def _first_bytes(path: Path) -> bytes:
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return b""
    with path.open("rb") as file:
        return file.read(16)

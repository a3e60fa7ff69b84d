"""Telling a clip from a still picture. Importing this needs no video library."""

from pathlib import Path

from impasto.media.formats import VIDEO_SUFFIXES
from impasto.media.read import is_animated_gif


def is_clip(source: Path, output: Path | None) -> bool:
    """An animation is a clip, unless the output's name asks for a still picture."""
    moving_output = output is None or output.suffix.lower() in (*VIDEO_SUFFIXES, ".gif")
    return source.suffix.lower() in VIDEO_SUFFIXES or (moving_output and is_animated_gif(source))


def clip_suffix(source: Path) -> str:
    """The ending of a painted clip's default name."""
    return ".gif" if source.suffix.lower() == ".gif" else ".mp4"

"""Memory for a clip's frames: foreseeing a want of it, and naming one that was not foreseen."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import cv2
import psutil

from impasto.errors import OutOfMemoryError, enough_memory
from impasto.size import Size, spelled

# Pillow holds four bytes for each pixel of each frame, and copies them all for a PNG. The rest is
# for the encoded file.
_BYTES_PER_PIXEL = {"PNG": 9, "WEBP": 6, "AVIF": 5.5}
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def check_room(path: Path, kind: str, frames: int, size: Size) -> None:
    """For an animation, all of whose frames are in memory at once."""
    needed, free = frames * size[0] * size[1] * _BYTES_PER_PIXEL[kind], free_memory()
    if needed > free:
        raise OutOfMemoryError(
            f"not enough memory for {path}: its {frames} frames of {spelled(size)} need "
            f"{needed / 1e9:.1f} GB, and {free / 1e9:.1f} GB is free; write a video or a GIF, or "
            "give a smaller --size or an earlier --end"
        )


def free_memory() -> int:
    """In bytes, within the limits of the machine, of a container and of `ulimit -v`."""
    process = psutil.Process()
    used, free = process.memory_info(), [psutil.virtual_memory().available]
    if sys.platform == "linux":
        if (limit := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
            free.append(limit - used.vms)
        for file in _CONTAINER_LIMITS:
            with suppress(OSError, ValueError):  # There is none, or it says "max".
                free.append(int(Path(file).read_text()) - used.rss)
    return max(0, int(min(free)))


@contextmanager
def enough_memory_for_frames() -> Iterator[None]:
    with enough_memory():
        try:
            yield
        except cv2.error as error:
            if error.code == cv2.Error.StsNoMem or "bad_alloc" in str(error):
                raise MemoryError from error
            raise

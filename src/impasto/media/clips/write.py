"""Fitting a clip to the format that an output's name asks for, and opening its writer."""

import io
import logging
import mmap
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import IO, Any

import av

from impasto.errors import OutputError, cause
from impasto.files import Output, writing
from impasto.media.clips.animation_write import AnimationWriter, GifWriter
from impasto.media.clips.detect import ANIMATION_OUTPUTS
from impasto.media.clips.frames import Clip
from impasto.media.clips.video_write import CONTAINERS, VideoWriter, even
from impasto.media.pictures.formats import FORMATS
from impasto.size import spelled

Writer = VideoWriter | GifWriter | AnimationWriter


class _Sink:
    """A file that fails once. FFmpeg goes on writing after an error, and PyAV prints each."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self.tell = file, file.tell
        self._error: OSError | None = None

    def write(self, data: bytes) -> int:
        self._attempt(self._file.write, data)
        return len(data)

    def seek(self, offset: int, whence: int) -> int:
        self._attempt(self._file.seek, offset, whence)
        return self.tell()

    def read_back(self, *_: object) -> Any:
        """To put its header first, MP4 opens its own file again, and this one has no name."""
        self._attempt(self._file.flush)
        return (
            io.BytesIO()
            if self._error
            else mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ)
        )

    def close(self) -> None:
        if self._error:
            raise self._error

    def _attempt(self, action: Callable[..., object], *arguments: object) -> None:
        try:
            if not self._error:
                action(*arguments)
        except OSError as error:
            self._error = error
            raise


class ClipOutput:
    """Refuses, when it is made, a clip that the format cannot hold. Frames must have `size`."""

    def __init__(self, output: Output, clip: Clip, long_side: int | None) -> None:
        self._output, path = output, output.path
        suffix, known = path.suffix.lower(), (*CONTAINERS, *ANIMATION_OUTPUTS)
        if suffix not in known:
            raise OutputError(
                f"cannot write {path}: a video's name must end in one of {' '.join(known)}"
                + "; for one frame, give --start and no --end" * (suffix in FORMATS)
            )
        self.path, self._clip = path, clip
        self._container = kind = CONTAINERS.get(suffix)
        self.size = clip.size_for(long_side, kind is None or kind.square_pixels)
        if kind is None:
            self._format = FORMATS[f".{ANIMATION_OUTPUTS[suffix].lower()}"]
            self._check_fit(self._format.name, self._format.longest_side)
            return
        self._codec = (kind.alpha_codec if self._clip.transparent else None) or kind.codec
        if long_side:  # Even sides, which every player can show.
            self.size = even(self.size)
        self._check_fit(self._codec.name, self._codec.longest_side)

    @contextmanager
    def open(self) -> Iterator[Writer]:
        """Afterwards `path` is the name that the clip took."""
        with writing(self.path), self._output.scratch() as scratch:
            try:
                with ExitStack() as stack:
                    writer = self._writer(scratch, stack)
                    yield writer
                    self._finish(writer)
            except av.FFmpegError as error:
                raise OutputError(f"cannot write {self.path}: {cause(error)}") from error
            self.path = self._output.write(scratch)
        self._tell_of_losses()

    def _check_fit(self, name: str, longest_side: int) -> None:
        if max(self.size) > longest_side:
            raise OutputError(
                f"cannot write {self.path}: {name} holds {longest_side} px a side, not "
                f"{spelled(self.size)}; give a smaller --size"
            )

    def _writer(self, scratch: IO[bytes], stack: ExitStack) -> Writer:
        if kind := self._container:
            sink = stack.enter_context(closing(_Sink(scratch)))
            output = av.open(
                sink, "w", kind.name, container_options=kind.settings, io_open=sink.read_back
            )
            return VideoWriter(
                stack.enter_context(output), kind, self._codec, self._clip, self.size
            )
        if self._format.name == "GIF":
            return GifWriter(scratch, self._clip.plays, self._clip.transparent)
        return AnimationWriter(scratch, self._clip.plays, self._clip.transparent, self._format)

    def _finish(self, writer: Writer) -> None:
        try:
            writer.finish()
        except (ValueError, RuntimeError) as error:  # How Pillow's encoders refuse.
            raise OutputError(f"cannot write {self.path}: {cause(error)}") from error

    def _tell_of_losses(self) -> None:
        if self._container is None:
            return
        warn = logging.getLogger("impasto").warning
        if self._codec.even_sides and even(self.size) != self.size:
            warn(
                "%s is %s, not %s: players need even sides in %s",
                *(self.path, spelled(even(self.size)), spelled(self.size), self._codec.name),
            )
        if self._clip.transparent and not self._container.alpha_codec:
            warn("%s is laid on white; .webm, .mkv and .mov keep transparency", self.path)

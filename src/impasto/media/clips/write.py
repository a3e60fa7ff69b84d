"""Fitting a clip to the format that an output's name asks for, and opening its writer."""

import io
import logging
import mmap
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import av

from impasto.errors import OutputError, cause
from impasto.files import Output, once_made, writing
from impasto.media.clips.animation_write import AnimationWriter, GifWriter
from impasto.media.clips.detect import ANIMATION_OUTPUTS, is_pattern
from impasto.media.clips.frames import Clip
from impasto.media.clips.memory import check_room
from impasto.media.clips.numbered_write import NumberedWriter, Pattern
from impasto.media.clips.video_write import CONTAINERS, VideoWriter, even
from impasto.media.pictures import prints
from impasto.media.pictures.formats import FORMATS
from impasto.media.pictures.write import output_format
from impasto.options.painting import FileOptions
from impasto.size import Size, spelled

Writer = VideoWriter | GifWriter | AnimationWriter | NumberedWriter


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


class ClipOutput(ABC):
    """Refuses, when it is made, a clip that the format cannot hold. Frames must have `size`."""

    path: Path
    size: Size
    _clip: Clip

    @abstractmethod
    def expect(self, frames: int) -> None:
        """Refuses, before any is painted, a number of frames that could not be written."""

    @abstractmethod
    def open(self) -> AbstractContextManager[Writer]:
        """Afterwards `path` is the name that the clip took."""

    def _tell_of_tracks(self, writer: Writer) -> None:
        clip, missing, losses = self._clip, [*self._clip.unread], []
        if isinstance(writer, VideoWriter):
            losses = writer.losses
        else:
            missing += ["sound"] * len(clip.sounds) + ["subtitles"] * len(clip.subtitles)
        if missing:
            losses = [*losses, f"left out: {'; '.join(dict.fromkeys(missing))}"]
        for loss in dict.fromkeys(losses):
            logging.getLogger("impasto").warning("%s: %s", self.path, loss)


def clip_output(output: Output, clip: Clip, options: FileOptions) -> ClipOutput:
    # A run's inputs name a folder of frames, but not the pictures in it.
    output = output.sparing(clip.files)
    if is_pattern(output.path):
        return _NumberedFiles(output, clip, options)
    return _OneFile(output.check(), clip, prints.long_side(options))


class _NumberedFiles(ClipOutput):
    def __init__(self, output: Output, clip: Clip, options: FileOptions) -> None:
        self.path = once_made(output.path.parent) / output.path.name
        self._pattern = Pattern(replace(output, path=self.path))
        self._clip, self._options = clip, options
        self.size = clip.size_for(prints.long_side(options), True)
        self._format = output_format(self.path, self.size, options["bits"])

    def expect(self, frames: int) -> None:
        self._pattern.check(frames)

    @contextmanager
    def open(self) -> Iterator[Writer]:
        with writing(self.path), self._pattern.scratch() as scratch:
            yield (writer := NumberedWriter(scratch, self._pattern, self._options))
            writer.finish()
        self._tell_of_tracks(writer)
        if not self._format.alpha and self._clip.transparent:
            logging.getLogger("impasto").warning(
                "%s is laid on white; .png keeps transparency", self.path
            )


class _OneFile(ClipOutput):
    def __init__(self, output: Output, clip: Clip, long_side: int | None) -> None:
        self._output, path = output, output.path
        suffix, known = path.suffix.lower(), (*CONTAINERS, *ANIMATION_OUTPUTS)
        if suffix not in known:
            raise OutputError(
                f"cannot write {path}: a video's name must end in one of {' '.join(known)}"
                + "; for one frame, give --start and no --end, and for all, %04d in the name"
                * (suffix in FORMATS)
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

    def expect(self, frames: int) -> None:
        if self._container is None and self._format.name != "GIF":
            check_room(self.path, self._format.name, frames, self.size)

    @contextmanager
    def open(self) -> Iterator[Writer]:
        with writing(self.path), self._output.scratch() as scratch:
            try:
                with ExitStack() as stack:
                    writer = self._writer(scratch, stack)
                    yield writer
                    self._finish(writer)
            except MemoryError:
                raise
            except av.FFmpegError as error:
                raise OutputError(f"cannot write {self.path}: {cause(error)}") from error
            self.path = self._output.write(scratch)
        self._tell_of_tracks(writer)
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

"""Fitting a clip to the format that an output's name asks for, and opening its writer."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import av

from impasto.errors import OutputError
from impasto.files import atomic, cause
from impasto.media.animation_write import AnimationWriter, GifWriter
from impasto.media.clips import ANIMATION_OUTPUTS
from impasto.media.formats import FORMATS
from impasto.media.frames import Clip
from impasto.media.read import result_size
from impasto.media.video_write import CONTAINERS, VideoWriter, even

Writer = VideoWriter | GifWriter | AnimationWriter


class ClipOutput:
    """Refuses, when it is made, a clip that the format cannot hold. Frames must have `size`."""

    def __init__(self, path: Path, clip: Clip, long_side: int | None) -> None:
        suffix, known = path.suffix.lower(), (*CONTAINERS, *ANIMATION_OUTPUTS)
        if suffix not in known:
            raise OutputError(
                f"cannot write {path}: a video's name must end in one of {' '.join(known)}"
            )
        self._path, self._clip = path, clip
        self._container = kind = CONTAINERS.get(suffix)
        width, height = clip.size
        if kind is None or kind.square_pixels:
            height = max(1, round(height / clip.pixel_shape))
        self.size = result_size((width, height), long_side) if long_side else (width, height)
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
        with atomic(self._path) as draft:
            try:
                with ExitStack() as stack:
                    writer = self._writer(draft, stack)
                    yield writer
                    self._finish(writer)
            except av.FFmpegError as error:
                raise OutputError(f"cannot write {self._path}: {cause(error)}") from error
        self._tell_of_losses()

    def _check_fit(self, name: str, longest_side: int) -> None:
        if max(self.size) > longest_side:
            raise OutputError(
                f"cannot write {self._path}: {name} holds {longest_side} px a side, not "
                f"{self.size[0]} × {self.size[1]}; give a smaller --size"
            )

    def _writer(self, draft: Path, stack: ExitStack) -> Writer:
        if kind := self._container:
            output = av.open(str(draft), "w", kind.name, container_options=kind.settings)
            return VideoWriter(
                stack.enter_context(output), kind, self._codec, self._clip, self.size
            )
        file = stack.enter_context(draft.open("w+b"))
        if self._format.name == "GIF":
            return GifWriter(file, self._clip.plays, self._clip.transparent)
        return AnimationWriter(file, self._clip.plays, self._clip.transparent, self._format)

    def _finish(self, writer: Writer) -> None:
        try:
            writer.finish()
        except (ValueError, RuntimeError) as error:  # How Pillow's encoders refuse.
            raise OutputError(f"cannot write {self._path}: {cause(error)}") from error

    def _tell_of_losses(self) -> None:
        if self._container is None:
            return
        warn = logging.getLogger("impasto").warning
        if self._codec.even_sides and even(self.size) != self.size:
            warn(
                "%s is %d × %d, not %d × %d: players need even sides in %s",
                *(self._path, *even(self.size), *self.size, self._codec.name),
            )
        if self._clip.transparent and not self._container.alpha_codec:
            warn("%s is laid on white; .webm, .mkv and .mov keep transparency", self._path)

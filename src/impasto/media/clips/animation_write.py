"""Writing animations that a browser plays in the clip's own time, with Pillow."""

from abc import ABC, abstractmethod
from fractions import Fraction
from typing import IO, Any

from PIL import GifImagePlugin, Image

from impasto.media.clips.animation_read import SHORTEST_MS, declare_alpha
from impasto.media.clips.frames import Frame
from impasto.media.pictures.formats import Format

_CLEAR = 255
_KEEP_FRAME, _CLEAR_FRAME = 1, 2
_MOST_IN_16_BITS = 2**16 - 1


class _PacedWriter(ABC):
    """Leaves out frames that come too soon after the last for a browser to keep their time."""

    _step_ms, _shortest_ms = 1, SHORTEST_MS

    def __init__(self, file: IO[bytes], plays: int, transparent: bool) -> None:
        self._file, self._plays, self._transparent = file, plays, transparent
        self._waiting: Frame | None = None
        self._start = self._end = 0

    def add_frame(self, frame: Frame) -> None:
        start, self._end = self._rounded(frame.start), self._rounded(frame.start + frame.duration)
        if self._waiting is None:
            self._waiting, self._start = frame, start
        elif start - self._start >= self._shortest_ms:
            self._show(self._waiting, start - self._start)
            self._waiting, self._start = frame, start

    def add_sound(self, packet: object) -> None:  # noqa: B027
        """Animations are silent."""

    def finish(self) -> None:
        assert self._waiting
        self._show(self._waiting, max(self._end - self._start, self._shortest_ms))
        self._close()

    def _rounded(self, seconds: Fraction) -> int:
        return round(seconds * 1000 / self._step_ms) * self._step_ms

    @abstractmethod
    def _show(self, frame: Frame, milliseconds: int) -> None: ...

    @abstractmethod
    def _close(self) -> None: ...


class GifWriter(_PacedWriter):
    """Writes each frame as it comes, with a palette of its own."""

    _step_ms, _shortest_ms = 10, 20

    def _show(self, frame: Frame, milliseconds: int) -> None:
        image = frame.picture.rgb.quantize(_CLEAR, Image.Quantize.FASTOCTREE)
        image.putpalette(bytes(image.getpalette() or ()).ljust(256 * 3, b"\xff"))
        settings: dict[str, Any] = {
            "duration": min(milliseconds, _MOST_IN_16_BITS * self._step_ms),
            "disposal": _CLEAR_FRAME if self._transparent else _KEEP_FRAME,
        }
        if self._transparent:
            settings["transparency"] = _CLEAR
        if frame.picture.alpha:  # GIF's transparency is all or nothing.
            image.paste(_CLEAR, mask=frame.picture.alpha.point([255] * 128 + [0] * 128))
        if not self._file.tell():
            repeats = {} if self._plays == 1 else {"loop": max(self._plays - 1, 0)}
            self._file.writelines(GifImagePlugin.getheader(image, info=settings | repeats)[0])
        parts = GifImagePlugin.getdata(image, include_color_table=True, **settings)
        self._file.writelines(parts)
        parts.clear()  # Pillow keeps the list on a class, which only the collector would free.

    def _close(self) -> None:
        self._file.write(b";")


class AnimationWriter(_PacedWriter):
    """For WebP, PNG and AVIF, of which Pillow needs all frames at once."""

    def __init__(self, file: IO[bytes], plays: int, transparent: bool, kind: Format) -> None:
        super().__init__(file, plays, transparent)
        self._kind = kind
        self._images: list[Image.Image] = []
        self._durations: list[int] = []

    def _show(self, frame: Frame, milliseconds: int) -> None:
        image = frame.picture.rgb.copy()
        if self._transparent:
            image.putalpha(frame.picture.alpha or 255)
        self._images.append(image)
        self._durations.append(milliseconds)

    def _close(self) -> None:
        first, *rest = self._images
        first.save(
            self._file,
            self._kind.name,
            save_all=True,
            append_images=rest,
            duration=self._durations if rest else self._durations[0],
            loop=min(self._plays, _MOST_IN_16_BITS),
            **self._kind.settings,
        )
        if self._transparent:
            declare_alpha(self._file)

"""Writing a clip as numbered pictures, one for each frame, from number 1."""

import os
import re
from dataclasses import replace
from typing import IO

from impasto.errors import OutputError
from impasto.files import Output, writing
from impasto.media.clips.detect import FRAME_NUMBER
from impasto.media.clips.frames import Frame
from impasto.media.pictures.write import Result, encode_result
from impasto.options.painting import FileOptions


class Pattern:
    """The files that an output such as frames/%04d.png stands for."""

    def __init__(self, output: Output) -> None:
        self._output, self.folder = output, output.path.parent
        before, digits, after = FRAME_NUMBER.split(output.path.name)
        self._before, self._after = before.replace("%%", "%"), after.replace("%%", "%")
        self._digits = int(digits or 0)

    def output(self, number: int) -> Output:
        name = f"{self._before}{number:0{self._digits}d}{self._after}"
        return replace(self._output, path=self.folder / name)

    def check(self, frames: int) -> None:
        """Older frames that would outlast this run would play as part of its clip."""
        if not os.path.lexists(self.folder):
            return
        own = re.compile(f"{re.escape(self._before)}([0-9]+){re.escape(self._after)}")
        with writing(self._output.path):
            numbers = {int(m[1]) for name in os.listdir(self.folder) if (m := own.fullmatch(name))}
            for number in sorted({*numbers, *range(1, frames + 1)}):
                (output := self.output(number)).target()
                if os.path.lexists(output.path) and not 1 <= number <= frames:
                    raise OutputError(
                        f"cannot write {self._output.path}: {output.path} is not one of this "
                        f"clip's {frames} frames, but would pass for one; move the old frames "
                        "away, or choose another folder"
                    )
        self.output(1).check()

    def scratch(self) -> IO[bytes]:
        """In the nearest folder that exists, so that a failed run leaves not even a folder."""
        path = self.output(1).path
        first_new = next(p for p in (path, *path.parents) if os.path.lexists(p.parent))
        return Output(first_new).scratch()


class NumberedWriter:
    """Frames take their names only when all are painted, so a run that stops mixes none in."""

    def __init__(self, scratch: IO[bytes], pattern: Pattern, options: FileOptions) -> None:
        self._scratch, self._pattern, self._options = scratch, pattern, options
        self._starts: list[int] = []

    def add_frame(self, frame: Frame) -> None:
        self._starts.append(self._scratch.tell())
        path = self._pattern.output(len(self._starts)).path
        self._scratch.write(encode_result(Result.of(frame.picture, self._options), path))

    def add_sound(self, packet: object) -> None:
        """Pictures are silent."""

    def finish(self) -> None:
        self._pattern.folder.mkdir(parents=True, exist_ok=True)
        # From the last, giving back the scratch file's room, so that the disk need not hold two.
        for number, start in reversed([*enumerate(self._starts, 1)]):
            self._scratch.seek(start)
            content = self._scratch.read()
            self._scratch.truncate(start)
            self._pattern.output(number).write(content)

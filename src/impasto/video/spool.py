"""A list that moves to a temporary file as it grows, so that memory stays flat."""

import pickle
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from impasto.files import writing

_IN_MEMORY = 8 << 20


class Spool:
    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._starts = file, list[int]()

    def __len__(self) -> int:
        return len(self._starts)

    def __getitem__(self, index: int) -> Any:
        self._file.seek(self._starts[index])
        return pickle.load(self._file)

    def append(self, item: object) -> None:
        with writing(Path(tempfile.gettempdir())):
            self._starts.append(self._file.seek(0, 2))
            pickle.dump(item, self._file, pickle.HIGHEST_PROTOCOL)

    def clear(self) -> None:
        self._starts.clear()
        self._file.truncate(0)


@contextmanager
def spool() -> Iterator[Spool]:
    with tempfile.SpooledTemporaryFile(_IN_MEMORY) as file:
        yield Spool(file)

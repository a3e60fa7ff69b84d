"""Writing files so that nothing is ever lost or left half written."""

import os
import secrets
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from impasto.errors import ImpastoError, OutputError, PictureError


def cause(error: BaseException) -> str:
    """An exception as a few words on one line."""
    words = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return str(words).strip().splitlines()[0]


@contextmanager
def reading(path: Path, kind: type[ImpastoError] = PictureError) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise kind(f"cannot read {path}: {cause(error)}") from error


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OutputError(f"cannot write {path}: {cause(error)}") from error


def check_output(path: Path, inputs: Iterable[str | Path] = ()) -> None:
    """Refuse, before any work, an output that cannot be written or that is an input."""
    with writing(path):
        if path.is_dir():
            raise OutputError(f"cannot write {path}: it is a folder")
        if path.exists():
            if any(os.path.exists(source) and path.samefile(source) for source in inputs):
                raise OutputError(f"cannot write {path}: it is also an input")
            if not (path.is_file() and os.access(path, os.W_OK)):
                raise OutputError(f"cannot write {path}: it is read-only or not an ordinary file")
        if not path.parent.is_dir():
            raise OutputError(f"cannot write {path}: there is no folder {path.parent}")
        tempfile.TemporaryFile(dir=path.resolve().parent).close()


def free_name(path: Path) -> Path:
    """`path`, or the first of NAME-2, NAME-3, ... that no file has."""
    names = (path.with_stem(f"{path.stem}-{n}") if n > 1 else path for n in count(1))
    return next(name for name in names if not os.path.lexists(name))


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yields a hidden file to write, which becomes `path` only if the block succeeds."""
    with writing(path):
        target = path.resolve()
        draft = target.with_name(f".impasto-{secrets.token_hex(6)}.part")
        try:
            yield draft
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            if target.exists():
                draft.chmod(target.stat().st_mode)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)

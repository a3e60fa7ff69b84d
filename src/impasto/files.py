"""The one way to write a file, so that nothing is ever lost or left half written."""

import os
import secrets
import shutil
import stat
import sys
import tempfile
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import IO, Literal

from impasto.errors import ImpastoError, OutputError, PictureError, cause

if sys.platform != "win32":
    import fcntl

_DRAFTS = ".impasto-{}.part"
_NAME_BYTES = 90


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


class Inputs:
    """The files that a run reads, known under any of their names. Others are passed over."""

    def __init__(self, sources: Iterable[object] = ()) -> None:
        paths = filter(None, map(_path_of, sources))
        self._known = {mark for path in paths for mark in self._marks(path)}

    def __or__(self, other: Inputs) -> Inputs:
        both = Inputs()
        both._known = self._known | other._known
        return both

    def __contains__(self, path: Path) -> bool:
        return not self._known.isdisjoint(self._marks(path))

    @staticmethod
    def _marks(path: Path) -> list[object]:
        """Any one tells the same file. A share's inode numbers may change, repeat or all be 0,
        and its names may ignore case and how accents are composed."""
        if not os.path.exists(path):
            return []
        status, real = os.stat(path), os.path.realpath(path)
        state = status.st_size, status.st_mtime
        marks: list[object] = [real, (unicodedata.normalize("NFC", real).casefold(), state)]
        return [*marks, (status.st_dev, status.st_ino, state)] if status.st_ino else marks


@dataclass(frozen=True)
class Output:
    """Where one file goes. It is written whole or not at all, and never over an input."""

    path: Path
    inputs: Inputs = field(default_factory=Inputs)
    if_taken: Literal["replace", "number", "refuse"] = "replace"
    """`number` takes the first free one of NAME, NAME-2, NAME-3 and so on."""
    within: Path | None = None
    """The folder that the user named, if not the file. No link leads a write out of it."""

    def check(self) -> Output:
        """Refuse, before any work, what `write` would; and clear away what killed runs left."""
        with writing(self.path):
            target = self.target()
            if not target.parent.is_dir():
                raise OutputError(f"cannot write {self.path}: there is no folder {target.parent}")
            _sweep(target.parent)
            with _draft(target.parent, 0o600) as draft:
                draft.close()
        return self

    def sparing(self, sources: Iterable[object]) -> Output:
        """With more inputs."""
        return replace(self, inputs=self.inputs | Inputs(sources))

    def beside(self, suffix: str) -> Output:
        return replace(self, path=self.path.with_suffix(suffix), if_taken="number")

    def scratch(self) -> IO[bytes]:
        """A file with no name, in which to build a result that is too large for memory."""
        return tempfile.TemporaryFile(dir=self.target().parent)

    def write(self, content: bytes | IO[bytes]) -> Path:
        """Returns the name that it took. Encoders never get the file: some miss a short write."""
        with writing(self.path):
            target = self.target()
            old = target.stat() if self.if_taken == "replace" and target.is_file() else None
            with _draft(target.parent, 0o600 if old else 0o666) as draft:
                with draft:
                    if isinstance(content, bytes):
                        draft.write(content)
                    else:
                        content.seek(0)
                        shutil.copyfileobj(content, draft)
                    draft.flush()
                    os.fsync(draft.fileno())
                if old:
                    _take_permissions(draft.name, old)
                claimed = None if self.if_taken == "replace" else self._claim()
                os.replace(draft.name, claimed or target)
        return claimed or self.path

    def target(self) -> Path:
        """The real file, if it may be written."""
        path = self.path
        if self.if_taken == "number" or not os.path.lexists(path):
            return path
        target = path.parent.resolve() / path.name if self.within else Path(os.path.realpath(path))
        if path in self.inputs:
            problem = "it is also an input"
        elif self.if_taken == "refuse":
            problem = "it exists and was not made this way; --overwrite replaces it"
        elif self.within and target != self.within.resolve() / path.relative_to(self.within):
            problem = f"a link leads out of {self.within} to a file of that name"
        elif target.exists() and not path.exists():
            problem = "it is a link that leads through a missing folder"
        elif path.is_dir():
            problem = "it is a folder"
        elif path.exists() and not (path.is_file() and os.access(path, os.W_OK)):
            problem = "it is read-only or not an ordinary file"
        else:
            return target
        raise OutputError(f"cannot write {path}: {problem}")

    def _claim(self) -> Path:
        """Of several processes that want one name, only one can create it."""
        name, numbers = self.path, count(2)
        while True:
            try:
                name.touch(exist_ok=False)
                return name
            except FileExistsError:
                if self.if_taken == "refuse":
                    raise
                name = self.path.with_stem(f"{self.path.stem}-{next(numbers)}")


def output_for(
    chosen: str | os.PathLike[str] | None, default: Path, inputs: Iterable[object]
) -> Output:
    """A name the user chose replaces a file of that name. A default name never does."""
    return Output(
        Path(chosen or default), Inputs(inputs), "replace" if chosen else "number"
    ).check()


def once_made(folder: Path) -> Path:
    """A name for a folder that is yet to be made, by which it can be checked now. `new/../old`
    leads nowhere while `new` is missing, and to `old` afterwards."""
    climbs_from_nowhere = ".." in folder.parts and not os.path.exists(folder)
    return Path(os.path.realpath(folder)) if climbs_from_nowhere else folder


def default_name(sources: Iterable[object], suffix: str) -> Path:
    """In the current folder, and short enough for any file system."""
    paths = (_path_of(source) or Path("style") for source in sources)
    names = (path.resolve().name if path.is_dir() else path.stem for path in paths)
    short = (name.encode(errors="ignore")[:_NAME_BYTES].decode(errors="ignore") for name in names)
    return Path("-".join(short) + suffix)


def _path_of(source: object) -> Path | None:
    """A path, or that of an open file or a PIL image."""
    names = (source, getattr(source, "name", None), getattr(source, "filename", None))
    return next((Path(name) for name in names if isinstance(name, str | os.PathLike)), None)


@contextmanager
def exclusive(folder: Path, lock: Path) -> Iterator[None]:
    """Keeps other runs out of a folder. The system lets go when this process ends."""
    from filelock import FileLock, Timeout

    with ExitStack() as stack:
        with writing(folder):
            lock.parent.mkdir(parents=True, exist_ok=True)
            try:
                stack.enter_context(FileLock(lock, timeout=0))
            except Timeout:
                raise OutputError(f"cannot write to {folder}: another run is using it") from None
        yield


def _take_permissions(name: str, old: os.stat_result) -> None:
    if sys.platform != "win32":
        for owner in (-1, old.st_uid):
            with suppress(OSError):  # Only root may give a file away.
                os.chown(name, owner, old.st_gid)
    with suppress(OSError):  # Some shares set permissions themselves.
        os.chmod(name, stat.S_IMODE(old.st_mode))


@contextmanager
def _draft(folder: Path, mode: int) -> Iterator[IO[bytes]]:
    """The caller closes it, since Windows cannot rename or delete an open file."""
    path = folder / _DRAFTS.format(secrets.token_hex(6))
    with _locked(folder, alone=False):
        try:
            yield open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode))  # noqa: SIM115
        finally:
            with suppress(OSError):
                path.unlink()


def _sweep(folder: Path) -> None:
    """Writers share a lock on their folder, so whoever holds it alone sees only dead drafts."""
    with _locked(folder, alone=True) as held:
        for path in folder.glob(_DRAFTS.format("?" * 12)) if held else []:
            with suppress(OSError):
                path.unlink()


@contextmanager
def _locked(folder: Path, alone: bool) -> Iterator[bool]:
    """Windows needs no lock: a draft that is in use cannot be deleted there."""
    with ExitStack() as stack:
        try:
            if sys.platform != "win32":
                stack.callback(os.close, handle := os.open(folder, os.O_RDONLY))
                fcntl.flock(handle, (fcntl.LOCK_EX if alone else fcntl.LOCK_SH) | fcntl.LOCK_NB)
            held = True
        except OSError:
            held = False
        yield held

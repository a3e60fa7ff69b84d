"""Where a command's result goes."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from impasto.files import Inputs, Output

_NAME_BYTES = 90


def default_name(parts: Sequence[Path | str], suffix: str) -> Path:
    """In the current folder, and short enough for any file system."""
    names = (path.resolve().name if path.is_dir() else path.stem for path in map(Path, parts))
    short = (name.encode(errors="ignore")[:_NAME_BYTES].decode(errors="ignore") for name in names)
    return Path("-".join(short) + suffix)


def output_for(chosen: Path | None, default: Path, inputs: Iterable[object]) -> Output:
    """A name the user chose replaces a file of that name. A default name never does."""
    return Output(chosen or default, Inputs(inputs), "replace" if chosen else "number").check()

"""Where a command's result goes."""

from collections.abc import Sequence
from pathlib import Path

from impasto.files import check_output, free_name

_NAME_BYTES = 90


def default_name(parts: Sequence[Path | str], suffix: str) -> Path:
    """In the current folder, and short enough for any file system."""
    stems = (
        Path(part).stem.encode(errors="ignore")[:_NAME_BYTES].decode(errors="ignore")
        for part in parts
    )
    return Path("-".join(stems) + suffix)


class Output:
    """A name the user chose replaces a file of that name. A default name never does."""

    def __init__(self, chosen: Path | None, default: Path, inputs: Sequence[Path]) -> None:
        self._chosen, self._default = chosen, default
        check_output(self.path, inputs)

    @property
    def path(self) -> Path:
        """Ask again just before writing: a default name may have been taken meanwhile."""
        return self._chosen or free_name(self._default)

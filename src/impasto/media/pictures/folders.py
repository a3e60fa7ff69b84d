"""Finding the pictures under a folder."""

import os
from pathlib import Path

from impasto.errors import PictureError, cause
from impasto.media.pictures.formats import FORMATS


def find_pictures(folder: Path) -> list[Path]:
    """By name, in sorted order. Hidden files, such as macOS's ._ twins, are not pictures."""

    def refuse(error: OSError) -> None:
        raise PictureError(f"cannot read {error.filename}: {cause(error)}") from error

    found: list[Path] = []
    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = [f for f in folders if f[0] != "."]
        found += [Path(parent, n) for n in names if n[0] != "." and _is_picture(Path(parent, n))]
    return sorted(found)


def _is_picture(path: Path) -> bool:
    """Not a pipe or a device, which could block. A dangling link counts, so that it is reported."""
    return path.suffix.lower() in FORMATS and (os.path.isfile(path) or not os.path.exists(path))

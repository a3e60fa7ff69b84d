"""Finding the pictures under a folder."""

import os
from pathlib import Path

from impasto.errors import PictureError, cause
from impasto.media.pictures.formats import FORMATS, READ_ONLY

# Where a NAS or an operating system keeps thumbnails, snapshots and deleted files.
_SYSTEM_FOLDERS = {
    *("@eadir", "@tmp", "@sharesnap", "#recycle", "#snapshot"),
    *("@__thumb", "@recycle", "@recently-snapshot", "@transcode", "~snapshot"),
    *("$recycle.bin", "recycler", "system volume information", "__macosx", "lost+found"),
}


def find_pictures(folder: Path) -> list[Path]:
    return find_files(folder)[0]


def find_files(folder: Path) -> tuple[list[Path], list[Path]]:
    """The pictures, by name, and the other files and linked folders, each in sorted order.
    What is hidden, such as macOS's ._ twins, or a system's own is in neither."""

    def refuse(error: OSError) -> None:
        raise PictureError(f"cannot read {error.filename}: {cause(error)}") from error

    pictures: list[Path] = []
    others: list[Path] = []
    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = [f for f in folders if f[0] != "." and f.lower() not in _SYSTEM_FOLDERS]
        others += filter(os.path.islink, (Path(parent, f) for f in folders))
        for path in (Path(parent, name) for name in names if name[0] != "."):
            (pictures if _is_picture(path) else others).append(path)
    return sorted(pictures), sorted(others)


def _is_picture(path: Path) -> bool:
    """Not a pipe or a device, which could block. A dangling link counts, so that it is reported."""
    known = path.suffix.lower() in (*FORMATS, *READ_ONLY)
    return known and (os.path.isfile(path) or not os.path.exists(path))

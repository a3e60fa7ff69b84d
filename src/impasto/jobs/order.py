"""Everything that decides a result except the photo. Importing this does not import torch."""

import hashlib
import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from impasto.files import reading
from impasto.methods.table import FILE_OPTIONS, Common, Finish
from impasto.progress import OnProgress, ignore
from impasto.version import __version__
from impasto.weights.shipped import FOLDER

if TYPE_CHECKING:
    from impasto.api import Painter


def digest(path: Path) -> str:
    with reading(path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True)
class Order:
    styles: tuple[str, ...]
    method: str
    options: Common
    finish: Finish
    masks: tuple[Path, ...] = ()

    def painter(self, on_progress: OnProgress = ignore) -> "Painter":
        from impasto.api import Painter

        return Painter(self.styles, self.method, self.options, on_progress)

    def files(self) -> list[Path]:
        """The inputs that it names."""
        named = [
            *self.styles,
            *self.masks,
            *(getattr(self.options, name, None) for name in FILE_OPTIONS),
        ]
        return [Path(name) for name in named if name and os.path.isfile(name)]

    def fingerprint(self) -> str:
        """Changes with every setting and with the contents, not the names, of every file."""

        def content(value: object) -> object:
            return (
                digest(Path(value))
                if isinstance(value, str | Path) and os.path.isfile(value)
                else value
            )

        settings = {
            k: content(v) if k in FILE_OPTIONS else v for k, v in asdict(self.options).items()
        }
        del settings["device"]
        files = [
            [content(name) for name in group]
            for group in (self.styles, self.masks, sorted(FOLDER.iterdir()))
        ]
        described = json.dumps(
            [__version__, self.method, settings, asdict(self.finish), files], default=str
        )
        return hashlib.sha256(described.encode()).hexdigest()

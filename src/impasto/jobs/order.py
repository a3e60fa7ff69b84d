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

if TYPE_CHECKING:
    from impasto.api import Painter

_FORMAT_1_WEIGHTS = [
    "c40d7824e4b58fe40e61176ae5823690cae61b717cd0cd4da62776f22d0f7c92",
    "4eee6e2843a3d20cda8c6fa36583a46ea89c256ec3f36cd49690dd5677708a7b",
    "fb1f41126894ce297f0f7334fd07728b9bb0a4a211867c3e156c952a59a1e64f",
]


def digest(path: Path) -> str:
    with reading(path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True)
class Order:
    styles: tuple[str, ...]
    method: str
    options: Common
    finish: Finish
    masks: tuple[str, ...] = ()

    def painter(self, on_progress: OnProgress = ignore) -> "Painter":
        from impasto.api import Painter

        return Painter(self.styles, self.method, self.options, on_progress)

    def files(self) -> list[str]:
        """The inputs that it names."""
        named = [
            *self.styles,
            *self.masks,
            *(getattr(self.options, name, None) for name in FILE_OPTIONS),
        ]
        return [name for name in named if name and os.path.isfile(name)]

    def fingerprint(self) -> str:
        """Of the settings that are not defaults, and the contents, not the names, of every file.
        So it holds from one release to the next."""
        defaults = asdict(type(self.options)()) | asdict(Finish())
        settings = self._settings() | asdict(self.finish)
        chosen = sorted(item for item in settings.items() if item[1] != defaults[item[0]])
        return _hash([self.method, chosen, self._contents()])

    def format_1_fingerprint(self) -> str:
        """As 0.4.0 wrote it, with its own version and weights, and every setting that it had."""
        finish = {name: getattr(self.finish, name) for name in ("size", "strength", "bits")}
        files = [*self._contents(), _FORMAT_1_WEIGHTS]
        return _hash(["0.4.0", self.method, self._settings(), finish, files])

    def _settings(self) -> dict[str, object]:
        settings = asdict(self.options)
        del settings["device"]
        return {k: _content(v) if k in FILE_OPTIONS else v for k, v in settings.items()}

    def _contents(self) -> list[list[object]]:
        return [[_content(name) for name in group] for group in (self.styles, self.masks)]


def _content(value: object) -> object:
    return digest(Path(value)) if isinstance(value, str) and os.path.isfile(value) else value


def _hash(described: object) -> str:
    return hashlib.sha256(json.dumps(described).encode()).hexdigest()

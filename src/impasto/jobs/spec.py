"""Everything that decides a result except the photo. Importing this does not import torch."""

import hashlib
import json
import os
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from impasto.files import reading
from impasto.media.pictures.read import Picture, Source, read_picture
from impasto.options.declare import declared
from impasto.options.painting import (
    FILE_OPTIONS,
    OF_PATCHES,
    FileOptions,
    changed_options,
    has_patches,
    named_files,
)
from impasto.progress import OnProgress, ignore
from impasto.samples import find_style

if TYPE_CHECKING:
    from impasto.painting.pipeline import Pipeline
    from impasto.painting.styles import StyleSource

_FORMAT_1_SETTINGS = (
    "precision backbone blend keep_color brush seed tile model steps optimizer rate init smoothing "
    "style_scale content_layers style_layers content_weight style_loss scales preset layer "
    "patch_size stride inverse"
)
_SINCE_FORMAT_1 = ("patches", "feather", "invert_mask", "dpi", "quality")
_FORMAT_1_WEIGHTS = [
    "c40d7824e4b58fe40e61176ae5823690cae61b717cd0cd4da62776f22d0f7c92",
    "4eee6e2843a3d20cda8c6fa36583a46ea89c256ec3f36cd49690dd5677708a7b",
    "fb1f41126894ce297f0f7334fd07728b9bb0a4a211867c3e156c952a59a1e64f",
]


def digest(path: Path) -> str:
    with reading(path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True)
class JobSpec:
    styles: Sequence[StyleSource]
    options: FileOptions
    masks: Sequence[Source] = ()
    style_masks: Sequence[Source] = ()

    def __post_init__(self) -> None:
        if self.options["method"] != "dumoulin":  # Its styles have names of their own.
            object.__setattr__(self, "styles", [*map(find_style, self.styles)])

    def prepare(self, on_progress: OnProgress = ignore, name: Hashable = None) -> Pipeline:
        from impasto.painting.pipeline import Pipeline

        masks = len(self.masks)
        return Pipeline(self.styles, self.options, masks, on_progress, self.style_masks, name)

    def without_patches(self) -> JobSpec:
        return replace(self, options={**self.options, "patches": False})

    def inputs(self) -> list[object]:
        """Among these are the files that it reads."""
        return [*self.styles, *self.masks, *self.style_masks, *named_files(self.options)]

    def settled(self) -> JobSpec:
        """With whatever is not a file's name or a network read, since a stream is read once."""

        def read(source: Any) -> Any:
            stays = isinstance(source, str) or hasattr(source, "state_dict")
            return source if stays else read_picture(source)

        return self.with_sources(read)

    def with_sources(self, change: Callable[[Any], Any]) -> JobSpec:
        styles, masks, style_masks = ([*map(change, group)] for group in self._groups)
        return replace(self, styles=styles, masks=masks, style_masks=style_masks)

    @property
    def _groups(self) -> list[Sequence[Any]]:
        return [self.styles, self.masks, self.style_masks]

    def fingerprint(self) -> str:
        """Of the options that are not defaults, and the contents, not the names, of every file.
        So it holds from one release to the next."""
        unset: FileOptions = {**self.options, "patches": None}
        usual = has_patches(self.options) == has_patches(unset)
        chosen = self._settings(
            changed_options(unset if usual else self.options).keys() - {"device"}
        )
        return _hash([sorted(chosen.items()), self._contents()])

    def format_1_fingerprint(self) -> str | None:
        """As 0.4.0 wrote it, with its own version and weights, and every option that it had."""
        if any(self.options.get(name) for name in _SINCE_FORMAT_1) or (
            changed_options(self.options).keys() & OF_PATCHES
        ):
            return None
        method, finish = self.options["method"], ["size", "strength", "bits"]
        names = [n for n in _FORMAT_1_SETTINGS.split() if n in declared(FileOptions, method)]
        files = [*self._contents(), _FORMAT_1_WEIGHTS]
        return _hash(["0.4.0", method, self._settings(names), self._settings(finish), files])

    def _settings(self, names: Iterable[str]) -> dict[str, object]:
        values = {k: list(v.items()) if isinstance(v, dict) else v for k, v in self.options.items()}
        return {k: _content(values[k]) if k in FILE_OPTIONS else values[k] for k in names}

    def _contents(self) -> list[list[object]]:
        """Without style masks, these are what earlier releases hashed."""
        groups = self._groups if self.style_masks else self._groups[:2]
        return [[_content(source) for source in group] for group in groups]


def _content(source: Any) -> object:
    if isinstance(source, Picture):
        layers = (source.rgb, source.alpha)
        return [[x.size, hashlib.sha256(x.tobytes()).hexdigest()] for x in layers if x]
    if hasattr(source, "state_dict"):
        return _hash([tensor.tolist() for tensor in source.state_dict().values()])
    return digest(Path(source)) if source and os.path.isfile(source) else source


def _hash(described: object) -> str:
    return hashlib.sha256(json.dumps(described).encode()).hexdigest()

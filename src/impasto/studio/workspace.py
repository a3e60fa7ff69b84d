"""What the studio's controls do, apart from HTTP."""

import io
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Literal

import numpy as np
from PIL import Image
from pydantic import BaseModel, ConfigDict, Field

from impasto.api import Painter, prepare
from impasto.jobs.export import to_onnx
from impasto.media.read import Picture, read_stream, result_size
from impasto.media.write import Result, encode_image
from impasto.options.painting import HardwareOptions, KeepColor
from impasto.photo import PREVIEW_SIDE
from impasto.progress import OnProgress, ignore
from impasto.studio.store import Store
from impasto.studio.work import File
from impasto.style_network import StyleNetwork

QUICK_SIDE = 512
_KEPT_PICTURES = 12


class Controls(BaseModel):
    """Pictures go by the names that their uploads were given, never by a path or URL."""

    model_config = ConfigDict(extra="forbid")

    photo: str
    styles: list[str] = Field(min_length=1, max_length=2)
    blend: list[float] | None = None
    strength: float = 1.0
    brush: float = Field(1.0, ge=0.5)
    keep_color: KeepColor | None = None
    method: Literal["meta", "gatys"] = "meta"
    patches: bool = True
    sharp: bool = False


@dataclass
class Upload:
    data: bytes
    size: tuple[int, int]
    quick: Picture
    sharp: Picture


def as_png(image: Image.Image) -> File:
    return File(encode_image(image, Path("painting.png")), "image/png")


class Workspace:
    def __init__(self, hardware: HardwareOptions) -> None:
        self._hardware = hardware
        self.uploads: Store[Upload] = Store(_KEPT_PICTURES)
        # Kept, so that moving a slider does not run VGG again.
        self._network = lru_cache(_KEPT_PICTURES)(self._generate)

    def add(self, data: bytes) -> str:
        picture = read_stream(io.BytesIO(data), "that file")
        size = picture.rgb.size
        quick, sharp = (
            picture.resized(result_size(size, min(side, max(size))))
            for side in (QUICK_SIDE, PREVIEW_SIDE)
        )
        return self.uploads.add(Upload(data, size, quick, sharp))

    def original(self, name: str) -> File:
        picture = self.uploads[name].sharp
        return as_png(Result(np.asarray(picture.rgb), picture.alpha).image())

    def preview(self, controls: Controls, on_progress: OnProgress = ignore) -> File:
        upload = self.uploads[controls.photo]
        return self._paint(upload.sharp if controls.sharp else upload.quick, controls, on_progress)

    def anticipate(self, controls: Controls) -> None:
        """Encode the paintings for the other colour settings, so that choosing one is instant."""
        for colours in (None, "sqrt", "luminance"):
            self._painter(
                controls.model_copy(update={"keep_color": colours, "patches": False}), ignore
            )

    def full_size(self, controls: Controls, on_progress: OnProgress) -> File:
        picture = read_stream(io.BytesIO(self.uploads[controls.photo].data), "the photo")
        return self._paint(picture, controls, on_progress)

    def onnx(self, controls: Controls, on_progress: OnProgress) -> File:
        plain = controls.model_copy(update={"method": "meta", "keep_color": None, "patches": False})
        return File(
            to_onnx(self._painter(plain, on_progress).network()), "application/octet-stream"
        )

    def _paint(self, picture: Picture, controls: Controls, on_progress: OnProgress) -> File:
        return as_png(self._painter(controls, on_progress)(picture, strength=controls.strength))

    def _painter(self, controls: Controls, on_progress: OnProgress) -> Painter:
        colours = controls.keep_color
        styles: list[Picture | StyleNetwork] = [
            self.uploads[name].sharp for name in controls.styles
        ]
        if controls.method == "meta" and not controls.patches:
            recoloured = colours in ("cholesky", "sqrt")
            photo = controls.photo if recoloured else None
            styles = [self._network(name, colours, photo) for name in controls.styles]
            colours = None if recoloured else colours
        return prepare(
            styles,
            method=controls.method,
            on_progress=on_progress,
            blend=controls.blend,
            brush=controls.brush,
            keep_color=colours,
            patches=controls.patches,
            **self._hardware,
        )

    def _generate(
        self, painting: str, colours: KeepColor | None, photo: str | None
    ) -> StyleNetwork:
        painter = prepare(
            self.uploads[painting].sharp, keep_color=colours, patches=False, **self._hardware
        )
        return painter.network(self.uploads[photo].quick if photo else None)

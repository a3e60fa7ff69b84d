"""What the studio's controls do, apart from HTTP."""

import hashlib
import io
import secrets
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

from PIL import Image
from pydantic import BaseModel, ConfigDict, Field

from impasto.errors import require
from impasto.jobs.spec import JobSpec
from impasto.media.pictures.read import Picture, read_stream, result_size
from impasto.media.pictures.write import Result, encode_image, encode_result
from impasto.options.declare import given_only, parse
from impasto.options.painting import FileOptions, HardwareOptions, KeepColor, parse_options
from impasto.pipeline import Pipeline, Sketch
from impasto.progress import OnProgress, ignore
from impasto.size import Size
from impasto.studio.store import GoneError, Store
from impasto.studio.work import File
from impasto.style_network import StyleNetwork
from impasto.styles import needs_photo

QUICK_SIDE, PREVIEW_SIDE = 512, 1024
_KEPT_PICTURES, _KEPT_PIPELINES, _KEPT_SKETCHES = 12, 2, 4
_MEDIA_TYPES = {"png": "image/png", "jpg": "image/jpeg"}


class Controls(BaseModel):
    """Pictures go by the names that their uploads were given, never by a path or URL."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    photo: str
    styles: tuple[str, ...] = Field(min_length=1, max_length=2)
    blend: tuple[float, ...] | None = None
    keep_color: KeepColor | None = None
    method: Literal["meta", "gatys"] = "meta"
    patches: bool = True
    brush: float = Field(default=1.0, ge=0.5)
    strength: float = 1.0
    mask: str | None = None
    invert_mask: bool = False
    feather: float = 0.0
    sharp: bool = False
    format: Literal["png", "jpg"] = "png"
    quality: int | None = None
    dpi: float | None = None

    def only(self, *names: str) -> "Controls":
        """With the rest at their defaults, as a key for work that they do not change."""
        return Controls.model_validate({"photo": ""} | self.model_dump(include={"styles", *names}))


_OF_STYLE = ("blend", "keep_color", "method", "patches")
_OF_RESULT = {"brush", "strength", "invert_mask", "feather", "quality", "dpi"}


@dataclass
class Upload:
    data: bytes
    size: Size
    quick: Picture
    sharp: Picture

    def whole(self) -> Picture:
        return read_stream(io.BytesIO(self.data), "that file")


def as_png(image: Image.Image) -> File:
    return File(encode_image(image, Path("painting.png")), "image/png")


class Workspace:
    def __init__(self, hardware: HardwareOptions) -> None:
        self._hardware, self._secret = hardware, secrets.token_bytes()
        self.uploads: Store[Upload] = Store(_KEPT_PICTURES)
        # Kept, so that a slider runs neither VGG nor the search again, nor Download the optimiser.
        self._network = lru_cache(_KEPT_PICTURES)(self._generate)
        self._pipeline = lru_cache(_KEPT_PIPELINES)(lambda chosen: self._spec(chosen).prepare())
        self._sketches: Store[Sketch] = Store(_KEPT_SKETCHES)

    def add(self, data: bytes) -> str:
        """The same file gets the same name again, and so keeps the work done for it."""
        name = hashlib.blake2b(data, digest_size=16, key=self._secret).hexdigest()
        with suppress(GoneError):
            self.uploads[name]
            return name
        picture = read_stream(io.BytesIO(data), "that file")
        size = picture.size
        sharp = picture.resized(result_size(size, min(PREVIEW_SIDE, max(size))))
        quick = sharp.resized(result_size(size, min(QUICK_SIDE, max(size))))
        return self.uploads.add(Upload(data, size, quick, sharp), name)

    def original(self, name: str) -> File:
        picture = Result.of(self.uploads[name].sharp, parse_options({}))
        return File(encode_result(picture, Path("photo.png")), "image/png")

    def preview(self, controls: Controls, on_progress: OnProgress = ignore) -> File:
        upload = self.uploads[controls.photo]
        picture = upload.sharp if controls.sharp or controls.method == "gatys" else upload.quick
        masks = [self.uploads[controls.mask].sharp] if controls.mask else []
        feather = controls.feather * picture.rgb.width / upload.size[1]
        smaller = controls.model_copy(update={"feather": feather})
        return self._paint(picture, masks, smaller, on_progress)

    def anticipate(self, controls: Controls) -> None:
        """Encode the paintings for the other colour settings, so that choosing one is instant."""
        for colours in (None, "sqrt", "luminance"):
            self._instant(controls.model_copy(update={"keep_color": colours}))

    def full_size(self, controls: Controls, on_progress: OnProgress) -> File:
        masks = [self.uploads[controls.mask].whole()] if controls.mask else []
        return self._paint(self.uploads[controls.photo].whole(), masks, controls, on_progress)

    def onnx(self, controls: Controls, on_progress: OnProgress) -> File:
        require("exporting", "onnx", "onnx")
        from impasto.jobs.export import export

        spec = self._spec(controls.only("blend", "keep_color", "brush", "strength"))
        photo = self.uploads[controls.photo].quick if needs_photo(spec.options) else None
        return File(export(spec, photo, on_progress), "application/octet-stream")

    def _paint(
        self, picture: Picture, masks: list[Picture], controls: Controls, on_progress: OnProgress
    ) -> File:
        given = given_only(controls.model_dump(include=_OF_RESULT))
        changes: Any = {k: v for k, v in parse(FileOptions, given, "").items() if k in given}
        if controls.method == "meta" and not controls.patches:
            pipeline, sketch = self._instant(controls), None
        else:
            pipeline = self._pipeline(controls.only(*_OF_STYLE))
            sketch = self._sketch(pipeline, picture, controls, on_progress)
        result = pipeline.paint(picture, masks, on_progress, changes, sketch)
        data = encode_result(result, Path(f"painting.{controls.format}"))
        return File(data, _MEDIA_TYPES[controls.format])

    def _sketch(
        self, pipeline: Pipeline, picture: Picture, controls: Controls, on_progress: OnProgress
    ) -> Sketch:
        photo = pipeline.read(picture, FileOptions(brush=controls.brush))
        name = str(controls.only(*_OF_STYLE, "photo", "brush"))
        try:
            return self._sketches[name]
        except GoneError:
            self._sketches.add(sketch := pipeline.sketch(photo, on_progress), name)
            return sketch

    def _spec(self, controls: Controls) -> JobSpec:
        given = controls.model_dump(include={*_OF_STYLE, "brush", "strength"})
        paintings = [self.uploads[name].sharp for name in controls.styles]
        return JobSpec(paintings, parse_options(given | self._hardware))

    def _instant(self, controls: Controls) -> Pipeline:
        """From each painting's own network, so that a new blend costs nothing."""
        colours = controls.keep_color
        photo = controls.photo if colours in ("cholesky", "sqrt") else None
        networks = [self._network(name, colours, photo) for name in controls.styles]
        given = {"blend": controls.blend, "keep_color": None if photo else colours}
        return JobSpec(networks, parse_options(given | self._hardware)).prepare()

    def _generate(
        self, painting: str, colours: KeepColor | None, photo: str | None
    ) -> StyleNetwork:
        chosen = Controls(photo="", styles=(painting,), keep_color=colours, patches=False)
        return self._spec(chosen).prepare().network(self.uploads[photo].quick if photo else None)

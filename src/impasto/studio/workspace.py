"""What the studio makes of a work, apart from HTTP."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from PIL import Image
from torch import Tensor

from impasto.errors import require
from impasto.jobs.spec import JobSpec
from impasto.media.pictures.masks import read_masks
from impasto.media.pictures.prints import covering_size, dpi_of, print_size
from impasto.media.pictures.write import Result, encode_image, encode_result, output_format
from impasto.ops.pyramid import doublings
from impasto.ops.resample import size_of
from impasto.options.declare import declared
from impasto.options.painting import ExportOptions, HardwareOptions, parse_options
from impasto.painting.pipeline import Pipeline, composite, crop_of, reporting
from impasto.painting.styles import needs_photo
from impasto.progress import OnProgress, Progress
from impasto.size import Size
from impasto.studio.command import network_name, result_name
from impasto.studio.easel import Easel
from impasto.studio.lanes import File, within
from impasto.studio.library import PREVIEW_SIDE, Library
from impasto.studio.rough import Sketchbook
from impasto.studio.selecting import Selector
from impasto.studio.work import Place, Work

_MEDIA_TYPES = {"png": "image/png", "jpg": "image/jpeg", "tif": "image/tiff"}
# The share of a sketch's time that has passed when its redrawing begins, and when it ends.
_REDRAWING = 0.15, 1.0


def as_png(picture: Image.Image | Result) -> File:
    name = Path("picture.png")
    if isinstance(picture, Result):
        return File(encode_result(picture, name), _MEDIA_TYPES["png"])
    return File(encode_image(picture, name), _MEDIA_TYPES["png"])


class Workspace:
    def __init__(self, hardware: HardwareOptions) -> None:
        self.library = Library()
        self._easel = Easel(self.library, hardware)
        self._selector, self._sketchbook = Selector(self._easel), Sketchbook(self._easel)

    def original(self, name: str) -> File:
        return as_png(Result.of(self.library[name].preview, parse_options({})))

    def rough(self, work: Work, on_progress: OnProgress) -> File:
        return as_png(self._roughly(work, self._sketchbook.guess(work)))

    def thumbnail(self, work: Work, on_progress: OnProgress) -> File:
        return as_png(self._sketchbook.thumbnail(work, on_progress))

    def overlay(self, work: Work, on_progress: OnProgress, place: Place) -> File:
        return as_png(self._selector.overlay(work, place).convert("RGBA"))

    def mask(self, work: Work, on_progress: OnProgress, place: Place) -> File:
        return as_png(self._selector.file(work, place))

    def preview(self, work: Work, on_progress: OnProgress) -> File:
        """The download, small enough for a screen and with nothing cropped off."""
        held, side = self.library[work.photo.id], min(PREVIEW_SIDE, max(self._covering(work)))
        source = (
            held.preview if side == max(held.preview.size) else self.library.whole(work.photo.id)
        )
        photo = self._easel.preview(work, source.with_long_side(side))
        mask, painters = self._weights(work, photo.size), []
        with photo.runtime.working():
            if work.strength:
                pipeline, _ = self._sketch(work, within(on_progress, lambda _: (0, 0.9)))
                painters = pipeline.painters(photo)
            enlarging = within(on_progress, lambda _: (0.9, 1))
            result = composite(photo, painters, [mask] * len(painters), enlarging)
        return replace(as_png(result), facts=self._facts(work))

    def full_size(self, work: Work, on_progress: OnProgress) -> File:
        covering, name = self._covering(work), result_name(work)
        mask = self._selector.source(work, "where")
        share = 0 if self._sketchbook.has(work) else 0.8 if work.refined else 0.3
        pipeline, sketch = self._sketch(work, within(on_progress, lambda _: (0, share)))
        levels = len(doublings(size_of(sketch), covering))
        enlarging = within(within(on_progress, lambda _: (share, 0.95)), _by_level(levels))
        result = pipeline.paint(self._easel.photo(work), [] if mask is None else [mask], enlarging)
        on_progress(Progress("Saving", 0.95, 1))
        return File(encode_result(result, Path(name)), _MEDIA_TYPES[work.format], {"name": name})

    def onnx(self, work: Work, on_progress: OnProgress) -> File:
        require("exporting", "onnx", "onnx")
        from impasto.jobs.export import export

        given = {k: v for k, v in self._easel.options(work).items() if k in declared(ExportOptions)}
        options = parse_options(given | {"method": "meta"})
        spec = JobSpec([self.library[painting.id].data for painting in work.paintings], options)
        photo = self.library[work.photo.id].rough if needs_photo(options) else None
        data = export(spec, photo, on_progress)
        return File(data, "application/octet-stream", {"name": network_name(work)})

    def _sketch(self, work: Work, on_progress: OnProgress) -> tuple[Pipeline, Tensor]:
        on_progress(Progress("Studying the painting", 0, 1))
        pipeline = self._easel.pipeline(work, partial(self._selector.source, work, "part"))
        on_progress(Progress("Composing", 0, 1))
        drawing = within(on_progress, lambda stage: _REDRAWING if stage == "Redrawing" else (0, 0))
        report = reporting(drawing, lambda so_far: self._roughly(work, so_far).image())
        sketch = pipeline.sketch(self._easel.photo(work), report)
        self._sketchbook.note(work, sketch)
        return pipeline, sketch

    def _roughly(self, work: Work, painted: Tensor) -> Result:
        mask = self._weights(work, self.library[work.photo.id].rough.size, hurry=True)
        return self._sketchbook.laid(work, painted, mask)

    def _weights(self, work: Work, size: Size, hurry: bool = False) -> Image.Image | None:
        if not work.where:
            return None
        feather = work.feather * max(size) / max(self._covering(work))
        return read_masks([self._selector.preview(work, "where", hurry)], size, feather)[0]

    def _covering(self, work: Work) -> Size:
        """The whole photo's size in the result. One that cannot be saved is refused here."""
        size, options = self.library[work.photo.id].size, work.options()
        covering = covering_size(size, options)
        output_format(Path(result_name(work)), print_size(size, options))
        return covering

    def _facts(self, work: Work) -> dict[str, object]:
        held, options, covering = self.library[work.photo.id], work.options(), self._covering(work)
        size, crop = print_size(held.size, options), None
        with self._easel.runtime.working():
            kept = crop_of(self._easel.photo(work))
        if kept:
            rows, columns = kept
            height, width = covering
            crop = [columns.start / width, rows.start / height, size[1] / width, size[0] / height]
        dpi = dpi_of(options) or (held.preview.dpi or [None])[0]
        return {"width": size[1], "height": size[0], "dpi": dpi, "crop": crop}


def _by_level(levels: int) -> Callable[[str], tuple[float, float]]:
    """Each stage is a level, which takes about twice as long as the last."""
    order: dict[str, int] = {}

    def span(stage: str) -> tuple[float, float]:
        high = min(1, 2.0 ** (order.setdefault(stage, len(order) + 1) - levels))
        return high / 2, high

    return span

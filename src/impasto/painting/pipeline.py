"""A photo's way, for every caller: select, paint with each style, lay on the photo, crop."""

import logging
import math
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from pathlib import Path

from PIL import Image
from torch import Tensor

from impasto.errors import OptionError
from impasto.files import Output
from impasto.media.pictures.prints import dpi_of, print_size
from impasto.media.pictures.read import Source, read_picture
from impasto.media.pictures.write import Result, encode_result
from impasto.methods.renderer import NetworkRenderer, Report
from impasto.networks.style_model import StyleModel
from impasto.ops.pyramid import base_size
from impasto.ops.tiles import Region
from impasto.options.painting import CallOptions, FileOptions, check_patches
from impasto.options.paper import Paper
from impasto.painting.canvas import Canvas
from impasto.painting.painter import StylePainter
from impasto.painting.photo import Photo
from impasto.painting.prepared import Styles
from impasto.painting.seeing.crop import crop_around
from impasto.painting.selections import masks_for
from impasto.painting.stages import ATLAS, ENLARGE, Kept
from impasto.painting.styles import StyleSource, needs_photo
from impasto.progress import OnProgress, Progress
from impasto.runtime.context import Runtime, torch_defaults
from impasto.size import spelled
from impasto.store import Store
from impasto.style_network import StyleNetwork

# Enough for every level of a print.
_KEPT_ATLASES = 5
# In pixels of the sketch: what pinning and a gentler strength draw on, around a mask.
_MASK_MARGIN = 12


class Pipeline:
    """Styles that are read and prepared, for any number of photos."""

    def __init__(
        self,
        styles: Sequence[StyleSource],
        options: FileOptions,
        masks: int,
        on_progress: OnProgress,
        style_masks: Sequence[Source] = (),
        name: Hashable = None,
    ) -> None:
        """Pipelines of one `name` share what a photo keeps."""
        self.options, self.runtime = options, Runtime.of(options, on_progress)
        self.kept: Kept = {ATLAS: Store(_KEPT_ATLASES)}
        with self.runtime.working():
            self._styles = Styles(styles, style_masks, options, self.runtime, name or object())
            if not needs_photo(options):
                self._styles.painters(None, masks)

    @property
    def has_patches(self) -> bool:
        return self._styles.has_patches

    def read(self, source: Source, changes: FileOptions | CallOptions | None = None) -> Photo:
        options: FileOptions = {**self.options, **(changes or {})}
        check_patches(options, self.has_patches)
        return Photo(read_picture(source), options, self.runtime, self.kept)

    def painters(self, photo: Photo, masks: int = 0) -> list[StylePainter]:
        return self._styles.painters(photo, masks)

    def sketch(self, photo: Photo, report: Report) -> Tensor:
        with self.runtime.working():
            return self.painters(photo)[0].sketch(photo, report)

    def paint(self, photo: Photo, masks: Sequence[Source], on_progress: OnProgress) -> Result:
        with self.runtime.working():
            weights = masks_for(masks, photo.picture, photo.options, self.runtime)
            painted = composite(photo, self.painters(photo, len(masks)), weights, on_progress)
            return _cut_to_paper(painted, photo)

    def network(self, source: Source | None = None) -> StyleNetwork:
        if source is None and needs_photo(self.options):
            raise OptionError(f"--keep-color {self.options['keep_color']} needs the photo")
        with self.runtime.working():
            renderer = self._styles.alone(None if source is None else self.read(source)).renderer
            if isinstance(renderer, NetworkRenderer) and isinstance(renderer.network, StyleModel):
                return StyleNetwork(renderer.network, self.options["seed"])
        raise OptionError(f"-m {self.options['method']} makes no network for a style")


def composite(
    photo: Photo,
    painters: Sequence[StylePainter],
    masks: Sequence[Image.Image | None],
    on_progress: OnProgress,
) -> Result:
    """Each style's painting, laid on the photo through its mask."""
    canvas = Canvas(photo)
    margin = _MASK_MARGIN * max(photo.size) // max(base_size(photo.size, photo.options["brush"]))
    regions = zip(painters, [*masks] or [None], strict=True)
    for painter, mask in regions if photo.options["strength"] else []:
        report = reporting(on_progress, partial(canvas.preview, mask=mask))
        # What is kept must serve any mask.
        region = None if ENLARGE in photo.kept else _around(mask, margin)
        paint = partial(painter.paint, photo, region, report)
        canvas.lay(photo.made(ENLARGE, (painter.name, photo.size), paint), mask)
    return canvas.result


def crop_of(photo: Photo) -> Region | None:
    """What a print keeps of the photo, if it has another shape."""
    if not isinstance(photo.options["size"], Paper):
        return None
    size = print_size(photo.size, photo.options)
    return None if size == photo.size else crop_around(photo.sight.regions, photo.size, size)


def write(result: Result, output: Output) -> Path:
    return output.write(encode_result(result, output.path))


def reporting(on_progress: OnProgress, preview: Callable[[Tensor], Image.Image]) -> Report:
    def report(stage: str, done: float, total: float, so_far: Tensor | None) -> None:
        shown = None if so_far is None else partial(torch_defaults()(preview), so_far)
        on_progress(Progress(stage, done, total, preview=shown))

    return report


def _cut_to_paper(result: Result, photo: Photo) -> Result:
    if not isinstance(paper := photo.options["size"], Paper):
        return result
    size, crop = print_size(photo.size, photo.options), crop_of(photo)
    lost = 1 - math.prod(size) / math.prod(photo.size)
    logging.getLogger("impasto").warning(
        "%s at %g dpi is %s px%s",
        *(paper.spelled(photo.size), dpi_of(photo.options), spelled(size)),
        f"; {lost:.0%} of the photo is cropped off, around its subject" * (lost >= 0.005),
    )
    return result.cropped(*crop) if crop else result


def _around(mask: Image.Image | None, margin: int) -> Region | None:
    if not (box := mask and mask.getbbox()):
        return None
    left, top, right, bottom = box
    rows = slice(max(0, top - margin), bottom + margin)
    return rows, slice(max(0, left - margin), right + margin)

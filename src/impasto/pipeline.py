"""A photo's way, for every method: read, compose, lay patches, add detail, composite, write."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch
from PIL import Image
from torch import Tensor

from impasto.canvas import Canvas
from impasto.errors import DivergedError, OptionError, enough_memory
from impasto.files import Output
from impasto.media.pictures.masks import read_masks
from impasto.media.pictures.read import Source, read_picture
from impasto.media.pictures.write import Result, encode_result
from impasto.methods.renderer import NetworkRenderer, Renderer, Report
from impasto.methods.table import PREPARE
from impasto.networks.style_model import StyleModel
from impasto.ops.colour import RECOLOUR_FLOOR, Palette, grey, match_colours
from impasto.ops.pyramid import finer_sizes, pin_coarse, underpainting
from impasto.ops.resample import size_of
from impasto.ops.tiles import Region
from impasto.options.painting import FileOptions, ResultOptions, has_patches
from impasto.patches.compose import repaint
from impasto.patches.detail import add_strokes
from impasto.patches.guide import Guide
from impasto.patches.index import PaintingIndex, has_strokes
from impasto.photo import Photo
from impasto.progress import OnProgress, Progress
from impasto.runtime.context import Runtime
from impasto.size import Size
from impasto.style_network import StyleNetwork
from impasto.styles import StyleSource, needs_photo, read_styles

Detail = Callable[[Tensor, Region | None, Report], Tensor]


@dataclass(frozen=True)
class Prepared:
    """A style or a blend, ready to paint with."""

    renderer: Renderer
    index: PaintingIndex | None = None


@dataclass(frozen=True)
class Sketch:
    """The finished picture at its composed size, and the way to carry that to any other."""

    painted: Tensor
    detail: Detail
    has_patches: bool = False


def read(source: Source, options: FileOptions, device: torch.device, patches: bool) -> Photo:
    picture = read_picture(source)
    resized = picture.with_long_side(options["size"])
    return Photo(resized, options, device, picture if patches else None)


def masks_for(sources: Sequence[Source], size: Size, options: ResultOptions) -> list[Image.Image]:
    if options["invert_mask"] and not sources:
        raise OptionError("--invert-mask needs a --mask")
    return read_masks(sources, size, options["feather"], options["invert_mask"])


def compose(photo: Photo, renderer: Renderer, report: Report) -> Tensor:
    """The whole painting, at about 512 px."""
    painted = renderer.compose(photo.base.clone(), report)
    if not painted.sum().isfinite():
        raise DivergedError("the network gave values that are not numbers; check --model")
    return painted


def lay_patches(
    photo: Photo, composed: Tensor, renderer: Renderer, index: PaintingIndex, report: Report
) -> Sketch:
    """The same picture in the painting's own strokes, and the way to carry those to a print."""
    seed = photo.options["seed"]
    guide = Guide.of(composed, photo.base, photo.base_image, index)
    patched = repaint(guide, photo.base, index, seed, partial(report, "Laying patches"))
    refined = renderer.refine(photo.base, composed, patched, report)
    return Sketch(refined, partial(add_strokes, guide, index, seed), has_patches=True)


def sketch(photo: Photo, style: Prepared, report: Report) -> Sketch:
    composed = compose(photo, style.renderer, report)
    if style.index:
        return lay_patches(photo, composed, style.renderer, style.index, report)
    return Sketch(composed, style.renderer.detail)


def add_detail(photo: Photo, start: Sketch, mask: Image.Image | None, report: Report) -> Tensor:
    """Finer strokes, level by level. Each level shrinks to the one below it or, since patches'
    strokes must stay whole, only to the composed picture."""
    painted = start.painted
    if photo.luminance_only:
        # The photo's colours only look right at about the photo's own brightness.
        tones = Palette.sampled(photo.base)
        painted = match_colours(grey(painted.clamp(0, 1)), tones, floor=RECOLOUR_FLOOR)
    composed = painted
    for size in finer_sizes(size_of(painted), photo.size):
        enlarged = underpainting(photo.at(size), painted.clamp_(0, 1))
        region = (
            _around(mask, 12 * max(size) // max(size_of(composed))) if size == photo.size else None
        )
        detailed = start.detail(enlarged, region, report)
        painted = pin_coarse(detailed, composed if start.has_patches else painted)
    return painted


def composite(
    photo: Photo,
    styles: Sequence[Prepared | Sketch],
    masks: Sequence[Image.Image | None],
    on_progress: OnProgress,
) -> Result:
    """Each style's painting, laid on the photo through its mask."""
    canvas = Canvas(photo)
    regions = zip(styles, [*masks] or [None], strict=True)
    for style, mask in regions if photo.options["strength"] else []:
        report = partial(_report, on_progress, partial(canvas.preview, mask=mask))
        start = style if isinstance(style, Sketch) else sketch(photo, style, report)
        canvas.lay(add_detail(photo, start, mask, report), mask)
    return canvas.result


def write(result: Result, output: Output) -> Path:
    return output.write(encode_result(result, output.path))


class Pipeline:
    """Styles that are read and prepared, for any number of photos."""

    def __init__(
        self,
        styles: Sequence[StyleSource],
        options: FileOptions,
        masks: int,
        on_progress: OnProgress,
    ) -> None:
        self.options, self.runtime = options, Runtime.of(options, on_progress)
        self._prepared: dict[tuple[float, ...], Prepared] = {}
        with self.working():
            self._styles = read_styles(styles, options, self.runtime.device)
            self._patches = has_patches(options) and any(
                has_strokes(blend.present()) for blend in self._styles.each()
            )
            if not needs_photo(options):
                self.prepared(None, masks)

    def read(self, source: Source, changes: FileOptions | ResultOptions) -> Photo:
        return read(source, {**self.options, **changes}, self.runtime.device, self._patches)

    def sketch(self, photo: Photo, on_progress: OnProgress) -> Sketch:
        """To keep, for painting the same photo again at another size or strength."""
        report = partial(_report, on_progress, partial(Canvas(photo).preview, mask=None))
        with self.working():
            return sketch(photo, self.prepared(photo, 0)[0], report)

    def paint(
        self,
        source: Source,
        masks: Sequence[Source],
        on_progress: OnProgress,
        changes: ResultOptions | None = None,
        start: Sketch | None = None,
    ) -> Result:
        with self.working():
            photo = self.read(source, changes or {})
            weights = masks_for(masks, photo.size, photo.options)
            styles = [start] if start else self.prepared(photo, len(masks))
            return composite(photo, styles, weights, on_progress)

    def prepared(self, photo: Photo | None, masks: int) -> list[Prepared]:
        """One for the blend of all styles, or one for each style if each has its mask."""
        count = len(self._styles.styles)
        if masks > 1 and masks != count:
            raise OptionError(f"give one --mask, or one for each style: {count}, not {masks}")
        if masks > 1 and self.options["blend"]:
            raise OptionError("--blend does not apply when each style has its own --mask")
        palette = Palette.sampled(photo.base) if photo and needs_photo(self.options) else None
        prepare, prepared = PREPARE[self.options["method"]], {} if palette else self._prepared
        blends = self._styles.each() if masks > 1 else [self._styles]
        for blend in blends:
            if blend.shares not in prepared:
                styles = blend.present().recoloured(self.options["keep_color"], palette)
                index = PaintingIndex(styles) if self._patches and has_strokes(styles) else None
                prepared[blend.shares] = Prepared(
                    prepare(styles, self.options, self.runtime), index
                )
        return [prepared[blend.shares] for blend in blends]

    def network(self, source: Source | None = None) -> StyleNetwork:
        if source is None and needs_photo(self.options):
            raise OptionError(f"--keep-color {self.options['keep_color']} needs the photo")
        with self.working():
            photo = (
                None if source is None else read(source, self.options, self.runtime.device, False)
            )
            renderer = self.prepared(photo, 0)[0].renderer
            if isinstance(renderer, NetworkRenderer) and isinstance(renderer.network, StyleModel):
                return StyleNetwork(renderer.network, self.options["seed"])
        raise OptionError(f"-m {self.options['method']} makes no network for a style")

    @contextmanager
    def working(self) -> Iterator[None]:
        """Whatever the caller's own torch modes are. The optimiser asks for gradients itself."""
        with enough_memory(), self.runtime.turn(), torch.inference_mode(False), torch.no_grad():
            yield


def _report(
    on_progress: OnProgress,
    preview: Callable[[Tensor], Image.Image],
    stage: str,
    done: float,
    total: float,
    so_far: Tensor | None,
) -> None:
    shown = None if so_far is None else partial(preview, so_far)
    on_progress(Progress(stage, done, total, preview=shown))


def _around(mask: Image.Image | None, margin: int) -> Region | None:
    """What a mask selects, and the margin that pinning and a gentler strength draw on."""
    if not (box := mask and mask.getbbox()):
        return None
    left, top, right, bottom = box
    return slice(max(0, top - margin), bottom + margin), slice(
        max(0, left - margin), right + margin
    )

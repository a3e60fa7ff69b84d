"""A photo's way: read, see, compose, redraw, lay strokes, composite, write."""

import logging
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import torch
from PIL import Image
from torch import Tensor

from impasto.errors import DivergedError, OptionError, enough_memory
from impasto.files import Output
from impasto.media.pictures.prints import covering_size, dpi_of, print_size
from impasto.media.pictures.read import Source, read_picture
from impasto.media.pictures.tensors import to_tensor
from impasto.media.pictures.write import Result, encode_result
from impasto.methods.renderer import NetworkRenderer, Renderer, Report
from impasto.networks.style_model import StyleModel
from impasto.ops.colour import RECOLOUR_FLOOR, Palette, grey, luminance, match_colours
from impasto.ops.pyramid import doublings, finer_sizes, pin_coarse, underpainting
from impasto.ops.resample import halve, resize, size_of
from impasto.ops.tiles import Region
from impasto.options.painting import CallOptions, FileOptions, check_patches
from impasto.options.paper import Paper
from impasto.painting.canvas import Canvas
from impasto.painting.default.patches.strokes import FINEST_DETAIL, Guide, Level
from impasto.painting.default.redraw import passes_for
from impasto.painting.default.scene import Scene
from impasto.painting.photo import Photo
from impasto.painting.prepared import Paint, Prepared, Styles
from impasto.painting.seeing.crop import crop_around
from impasto.painting.seeing.sight import Sight
from impasto.painting.selections import masks_for
from impasto.painting.styles import StyleSource, needs_photo
from impasto.progress import OnProgress, Progress
from impasto.runtime.context import Runtime, torch_defaults
from impasto.size import cells_of, spelled
from impasto.style_network import StyleNetwork

# How far each doubling's broad tones are pulled back to the preview's.
_PINNED = 0.5


@dataclass(frozen=True)
class Sketch:
    """The finished picture at its composed size. Every other size is made from this one."""

    level: Level
    style: Prepared
    seed: int
    scene: Scene | None = None
    guide: Guide | None = None


def read(source: Source, options: FileOptions, device: torch.device, patches: bool) -> Photo:
    picture = read_picture(source)
    resized = picture.resized(covering_size(picture.size, options))
    return Photo(resized, options, device, picture if patches else None)


def see(photo: Photo, paint: Paint) -> Scene:
    """Which paint suits each part of the photo, and so the colours."""
    assert photo.sight
    kept = photo.base if photo.options["keep_color"] else None
    return Scene.of(photo.sight, paint.redraw.studies, paint.redraw.shares, kept)


def compose(photo: Photo, renderer: Renderer, report: Report) -> Tensor:
    """The method's own picture, at about 512 px."""
    painted = renderer.seeded(photo.options["seed"]).compose(photo.base.clone(), report)
    if not painted.sum().isfinite():
        raise DivergedError("the network gave values that are not numbers; check --model")
    return painted


def redraw(photo: Photo, under: Tensor, scene: Scene, paint: Paint, report: Report) -> Tensor:
    """The underpainting in the painter's shapes, at half its size."""
    passes, half = passes_for(photo.options["abstraction"]), cells_of(size_of(under), 2)
    drawn = paint.redraw(under, scene, passes, photo.options, partial(report, "Redrawing"))
    return scene.with_likeness(resize(drawn, half), photo.options["likeness"])


def sketch(photo: Photo, style: Prepared, report: Report, scene: Scene | None = None) -> Sketch:
    composed = compose(photo, style.renderer, report)
    if not style.paint:
        return Sketch(Level(composed), style, photo.options["seed"])
    scene = scene or see(photo, style.paint)
    if photo.options["method"] == "gatys" and photo.options["init"]:  # It is to go on from there.
        guide = Guide.of(luminance(photo.base), scene, photo.options["likeness"])
        return Sketch(Level(composed), style, photo.options["seed"], scene, guide)
    under = scene.underpainting(composed, photo.options["likeness"])
    return sketch_over(photo, under, scene, style, report)


def sketch_over(
    photo: Photo, under: Tensor, scene: Scene, style: Prepared, report: Report
) -> Sketch:
    """From an underpainting at the composed size."""
    seed, likeness, paint = photo.options["seed"], photo.options["likeness"], style.paint
    assert paint
    drawn, light = redraw(photo, under, scene, paint, report), luminance(photo.base)
    guide = Guide.of(light, scene, likeness)
    light = luminance(under).lerp_(light, guide.held)
    level = paint.strokes.doubled(Level(drawn), 1, size_of(light), (light, guide), seed)
    if paint.finish:
        on_step = partial(report, "Optimising")
        finished = paint.redraw(level.picture, scene, paint.finish, photo.options, on_step)
        level = replace(level, picture=finished)
    return Sketch(level, style, seed, scene, guide)


def lay_strokes(photo: Photo, start: Sketch, region: Region | None, report: Report) -> Tensor:
    """Whole patches, doubling up to the result's size."""
    assert start.style.paint and start.guide
    level, shown = start.level, None
    for study in start.style.paint.strokes.studies:
        study.tell_if_too_small(max(photo.size) / max(size_of(level.picture)))
    for scale, size in doublings(size_of(level.picture), photo.size):
        lines = (photo.light(size), start.guide) if scale <= FINEST_DETAIL else None
        rows = region[0] if region and size == photo.size and scale > 2 else slice(None)
        on_strip = partial(report, f"Painting at {max(size)} px")
        level = start.style.paint.strokes.doubled(
            level, scale, size, lines, start.seed, rows, on_strip
        )
        if shown is None:
            shown = halve(level.picture)
        elif lines:  # So that a print is its preview.
            pin_coarse(level.picture, shown, share=_PINNED)
    return level.picture


def add_detail(photo: Photo, start: Sketch, region: Region | None, report: Report) -> Tensor:
    """The method's own finer marks, level by level. Each level shrinks to the one below it."""
    painted, renderer = start.level.picture, start.style.renderer.seeded(start.seed)
    if photo.luminance_only:
        # The photo's colours only look right at about the photo's own brightness.
        tones = Palette.sampled(photo.base)
        painted = match_colours(grey(painted.clamp(0, 1)), tones, floor=RECOLOUR_FLOOR)
    for size in finer_sizes(size_of(painted), photo.size):
        enlarged = underpainting(photo.at(size), painted.clamp_(0, 1))
        detailed = renderer.detail(enlarged, region if size == photo.size else None, report)
        painted = pin_coarse(detailed, painted)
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
        region = _around(mask, 12 * max(photo.size) // max(size_of(start.level.picture)))
        enlarge = lay_strokes if start.style.paint else add_detail
        canvas.lay(enlarge(photo, start, region, report), mask)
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
        style_masks: Sequence[Source] = (),
    ) -> None:
        self.options, self.runtime = options, Runtime.of(options, on_progress)
        with self.working():
            self._styles = Styles(styles, style_masks, options, self.runtime)
            if not needs_photo(options):
                self.prepared(None, masks)

    def read(
        self, source: Source, changes: FileOptions | CallOptions, sight: Sight | None = None
    ) -> Photo:
        """`sight` is what an earlier reading saw, at any size and with any painting."""
        options: FileOptions = {**self.options, **changes}
        check_patches(options, self._styles.has_patches)
        with self.working():
            photo = read(source, options, self.runtime.device, self._styles.has_patches)
            if photo.original and options["strength"] and not sight:
                sight = self._look_at(photo)
            photo.sight = sight
            return photo

    def sketch(self, photo: Photo, on_progress: OnProgress, scene: Scene | None = None) -> Sketch:
        """To keep, for painting the same photo again at another size or strength. `scene` is
        that of an earlier sketch with another seed, abstraction or likeness."""
        report = partial(_report, on_progress, partial(Canvas(photo).preview, mask=None))
        with self.working():
            return sketch(photo, self.prepared(photo, 0)[0], report, scene)

    def paint(
        self,
        source: Source,
        masks: Sequence[Source],
        on_progress: OnProgress,
        changes: CallOptions | None = None,
        start: Sketch | None = None,
        sight: Sight | None = None,
    ) -> Result:
        with self.working():
            photo = self.read(
                source, changes or {}, start.scene.sight if start and start.scene else sight
            )
            tokens = photo.sight.tokens if photo.sight else None
            weights = masks_for(masks, photo.picture, photo.options, self.runtime, tokens)
            styles = [start] if start else self.prepared(photo, len(masks))
            return self._cut_to_paper(composite(photo, styles, weights, on_progress), photo)

    def crop(self, photo: Photo) -> Region | None:
        """What a print keeps of the photo, if it has another shape."""
        size = (
            print_size(photo.size, photo.options)
            if isinstance(photo.options["size"], Paper)
            else photo.size
        )
        if size == photo.size:
            return None
        with self.working():
            return crop_around((photo.sight or self._look_at(photo)).regions, photo.size, size)

    def prepared(self, photo: Photo | None, masks: int) -> list[Prepared]:
        return self._styles.prepared(self._palette(photo), masks)

    def network(self, source: Source | None = None) -> StyleNetwork:
        if source is None and needs_photo(self.options):
            raise OptionError(f"--keep-color {self.options['keep_color']} needs the photo")
        with self.working():
            photo = (
                None if source is None else read(source, self.options, self.runtime.device, False)
            )
            renderer = self._styles.alone(self._palette(photo))
            if isinstance(renderer, NetworkRenderer) and isinstance(renderer.network, StyleModel):
                return StyleNetwork(renderer.network, self.options["seed"])
        raise OptionError(f"-m {self.options['method']} makes no network for a style")

    @contextmanager
    def working(self) -> Iterator[None]:
        """Whatever the caller's own torch modes are. The optimiser asks for gradients itself."""
        with enough_memory(), self.runtime.turn(), torch.inference_mode(False), torch.no_grad():
            yield

    def _palette(self, photo: Photo | None) -> Palette | None:
        return Palette.sampled(photo.base) if photo and needs_photo(self.options) else None

    def _look_at(self, photo: Photo) -> Sight:
        return Sight.of(to_tensor(photo.base_image).to(photo.device), self.runtime.dino())

    def _cut_to_paper(self, result: Result, photo: Photo) -> Result:
        if not isinstance(paper := photo.options["size"], Paper):
            return result
        size, crop = print_size(photo.size, photo.options), self.crop(photo)
        lost = 1 - math.prod(size) / math.prod(photo.size)
        logging.getLogger("impasto").warning(
            "%s at %g dpi is %s px%s",
            *(paper.spelled(photo.size), dpi_of(photo.options), spelled(size)),
            f"; {lost:.0%} of the photo is cropped off, around its subject" * (lost >= 0.005),
        )
        return result.cropped(*crop) if crop else result


def _report(
    on_progress: OnProgress,
    preview: Callable[[Tensor], Image.Image],
    stage: str,
    done: float,
    total: float,
    so_far: Tensor | None,
) -> None:
    shown = None if so_far is None else partial(torch_defaults()(preview), so_far)
    on_progress(Progress(stage, done, total, preview=shown))


def _around(mask: Image.Image | None, margin: int) -> Region | None:
    """What a mask selects, and the margin that pinning and a gentler strength draw on."""
    if not (box := mask and mask.getbbox()):
        return None
    left, top, right, bottom = box
    return slice(max(0, top - margin), bottom + margin), slice(
        max(0, left - margin), right + margin
    )

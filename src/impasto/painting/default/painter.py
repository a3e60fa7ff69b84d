"""The default's stages, in order: match, underpaint, redraw and lay strokes."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from torch import Tensor

from impasto.blend import StyleBlend
from impasto.methods.meta import prepare_underpainter
from impasto.methods.renderer import Renderer, Report, composed
from impasto.methods.table import PREPARE
from impasto.ops.colour import luminance
from impasto.ops.pyramid import doublings, pin_coarse
from impasto.ops.resample import halve, resize, size_of
from impasto.ops.tiles import Region
from impasto.options.painting import FileOptions, changed_options
from impasto.painting.default.aim import Aim
from impasto.painting.default.passes import Pass, passes_for
from impasto.painting.default.patches.atlas import Atlas, largest_scale
from impasto.painting.default.patches.strokes import FINEST_DETAIL, Guide, Level, doubled
from impasto.painting.default.redraw import Redraw
from impasto.painting.default.scene import Scene
from impasto.painting.painter import StylePainter
from impasto.painting.photo import Photo
from impasto.painting.seeing.study import Study
from impasto.painting.stages import ATLAS, MATCH, SKETCH
from impasto.runtime.context import Runtime
from impasto.size import cells_of, scaled

# How far each doubling's broad tones are pulled back to the preview's.
_PINNED = 0.5
# With any of these, or VGG-19, `-m gatys` optimises through VGG, and that picture is redrawn.
_OF_VGG = {"preset", "init", "content_layers", "style_layers", "style_loss"}


@dataclass(frozen=True)
class Sketch:
    """The finished picture at its composed size, and what the photo asks of finer strokes."""

    level: Level
    guide: Guide


@dataclass(frozen=True)
class DefaultPainter(StylePainter):
    studies: Sequence[Study]
    shares: Sequence[float]
    underpainter: Renderer
    redraw: Redraw
    fine: bool
    """Whether it takes the many steps of `-m gatys`."""
    name: Hashable

    @staticmethod
    def of(
        studies: Sequence[Study],
        shares: tuple[float, ...],
        options: FileOptions,
        runtime: Runtime,
        name: Hashable,
    ) -> DefaultPainter:
        blend = StyleBlend([study.for_method() for study in studies], shares)
        fine = options["method"] == "gatys" and not _OF_VGG & changed_options(options).keys()
        fine = fine and runtime.vgg().name == "vgg16"
        redraw = Redraw(studies, shares, runtime, options["style_scale"] if fine else 1)
        chosen: FileOptions = {**options, "method": "meta"} if fine else options
        prepare = prepare_underpainter if chosen["method"] == "meta" else PREPARE[chosen["method"]]
        return DefaultPainter(studies, shares, prepare(blend, chosen, runtime), redraw, fine, name)

    def sketch(self, photo: Photo, report: Report) -> Tensor:
        return resize(self._sketch(photo, report).level.picture, size_of(photo.to_sketch))

    def paint(self, photo: Photo, region: Region | None, report: Report) -> Tensor:
        """Whole patches, doubling up to the result's size."""
        start, shown = self._sketch(photo, report), None
        level, seed = start.level, photo.options["seed"]
        for scale, size in doublings(size_of(photo.to_sketch), photo.size):
            lines = (photo.light(size), start.guide) if scale <= FINEST_DETAIL else None
            rows = region[0] if region and size == photo.size and scale > 2 else slice(None)
            on_strip = partial(report, f"Painting at {max(size)} px")
            if size != size_of(level.picture):  # A fine sketch has had its first doubling.
                atlas = self._atlas(photo, scale)
                level = doubled(level, atlas, scale, size, lines, seed, rows, on_strip)
            if shown is None:
                shown = halve(level.picture)
            elif lines:  # So that a print is its preview.
                pin_coarse(level.picture, shown, share=_PINNED)
        return level.picture

    def scene(self, photo: Photo) -> Scene:
        """Which paint suits each part of the photo, and so the colours."""

        def match() -> Scene:
            own = photo.to_sketch if photo.options["keep_color"] else None
            return Scene.of(photo.sight, self.studies, self.shares, own)

        return photo.made(MATCH, self.name, match)

    def _sketch(self, photo: Photo, report: Report) -> Sketch:
        sketch = photo.made(SKETCH, self.name, partial(self._sketched, photo, report))
        for study in self.studies:
            study.tell_if_too_small(max(photo.size) / max(size_of(photo.to_sketch)))
        return sketch

    def _sketched(self, photo: Photo, report: Report) -> Sketch:
        options, light = photo.options, luminance(photo.to_sketch)
        base, aim = size_of(light), Aim.of(self.scene(photo), light, options["likeness"])
        if options["method"] == "gatys" and options["init"]:  # It is to go on from there.
            painted = composed(self.underpainter, photo.to_sketch, options["seed"], report)
            return Sketch(Level(painted), Guide.of(painted, light, aim))
        passes = [x for x in passes_for(options, self.fine) if x.zoom <= 1 or doublings(base, base)]

        def redrawn(picture: Tensor, zoom: float, aim: Aim = aim) -> Tensor:
            if not (one := next((x for x in passes if x.zoom == zoom), None)):
                return picture
            return self.redraw(picture, aim, one, options, partial(_tell, report, passes, one))

        under = self._underpainting(photo, aim, report)
        change = under.new_zeros(1, 3, 1, 1)
        for zoom in (one.zoom for one in passes if one.zoom < 1):
            start = resize(under, size := scaled(base, zoom))
            change = redrawn((start + resize(change, size)).clamp_(0, 1), zoom) - start
        half = halve(under) + resize(change, cells_of(base, 2))
        lines = luminance(under), Guide.of(under, luminance(under), aim)
        level = doubled(Level(half), self._atlas(photo, 1), 1, base, lines, options["seed"])
        level = replace(level, picture=redrawn(level.picture, 1))
        guide = Guide.of(level.picture, light, aim)
        if passes and passes[-1].zoom > 1:
            light = photo.light(size := scaled(base, 2))
            level = doubled(level, self._atlas(photo, 2), 2, size, (light, guide), options["seed"])
            finer = Aim.of(aim.scene, light, options["likeness"])
            level = replace(level, picture=redrawn(level.picture, 2, finer))
        return Sketch(level, guide)

    def _underpainting(self, photo: Photo, aim: Aim, report: Report) -> Tensor:
        painted = composed(self.underpainter, aim.colours, photo.options["seed"], report)
        under = aim.underpainting(painted)
        if earlier := photo.earlier:
            paint, share = (resize(x.to(under), size_of(under)) for x in vars(earlier).values())
            return under.lerp(paint.clamp(0, 1), share.clamp(0, 1))
        return under

    def _atlas(self, photo: Photo, scale: float) -> Atlas:
        scale = min(scale, largest_scale(self.studies))
        make = partial(Atlas.of, self.studies, self.shares, scale)
        return photo.made(ATLAS, (self.name, scale), make)


def _tell(report: Report, passes: Sequence[Pass], one: Pass, step: float, so_far: Tensor) -> None:
    before = sum(other.cost for other in passes if other.zoom < one.zoom)
    report("Redrawing", before + step * one.zoom**2, sum(x.cost for x in passes), so_far)

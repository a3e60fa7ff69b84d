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
from impasto.options.painting import FileOptions
from impasto.painting.default.finish import finishing_passes
from impasto.painting.default.patches.atlas import Atlas, largest_scale
from impasto.painting.default.patches.strokes import FINEST_DETAIL, Guide, Level, doubled
from impasto.painting.default.redraw import Pass, Redraw, passes_for
from impasto.painting.default.scene import Scene
from impasto.painting.painter import StylePainter
from impasto.painting.photo import Photo
from impasto.painting.seeing.study import Study
from impasto.painting.stages import ATLAS, MATCH, SKETCH
from impasto.runtime.context import Runtime
from impasto.size import cells_of

# How far each doubling's broad tones are pulled back to the preview's.
_PINNED = 0.5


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
    finish: Sequence[Pass]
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
        redraw = Redraw(studies, shares, runtime)
        finish = finishing_passes(blend, redraw.vgg, options)
        chosen: FileOptions = {**options, "method": "meta"} if finish else options
        prepare = prepare_underpainter if chosen["method"] == "meta" else PREPARE[chosen["method"]]
        return DefaultPainter(
            studies, shares, prepare(blend, chosen, runtime), redraw, finish, name
        )

    def sketch(self, photo: Photo, report: Report) -> Tensor:
        return self._sketch(photo, report).level.picture

    def paint(self, photo: Photo, region: Region | None, report: Report) -> Tensor:
        """Whole patches, doubling up to the result's size."""
        start, shown = self._sketch(photo, report), None
        level, seed = start.level, photo.options["seed"]
        for scale, size in doublings(size_of(level.picture), photo.size):
            lines = (photo.light(size), start.guide) if scale <= FINEST_DETAIL else None
            rows = region[0] if region and size == photo.size and scale > 2 else slice(None)
            on_strip = partial(report, f"Painting at {max(size)} px")
            level = doubled(
                level, self._atlas(photo, scale), scale, size, lines, seed, rows, on_strip
            )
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
            study.tell_if_too_small(max(photo.size) / max(size_of(sketch.level.picture)))
        return sketch

    def _sketched(self, photo: Photo, report: Report) -> Sketch:
        options, scene = photo.options, self.scene(photo)
        seed, likeness = options["seed"], options["likeness"]
        marks = composed(self.underpainter, photo.to_sketch, seed, report)
        light = luminance(photo.to_sketch)
        guide = Guide.of(light, scene, likeness)
        if options["method"] == "gatys" and options["init"]:  # It is to go on from there.
            return Sketch(Level(marks), guide)
        under = scene.underpainting(marks, likeness)
        if earlier := photo.earlier:
            paint, share = (resize(x.to(under), size_of(under)) for x in vars(earlier).values())
            under = under.lerp(paint.clamp(0, 1), share.clamp(0, 1))
        passes, half = passes_for(options["abstraction"]), cells_of(size_of(under), 2)
        drawn = self.redraw(under, scene, passes, options, partial(report, "Redrawing"))
        drawn = scene.with_likeness(resize(drawn, half), likeness)
        light = luminance(under).lerp_(light, guide.held)
        level = doubled(
            Level(drawn), self._atlas(photo, 1), 1, size_of(light), (light, guide), seed
        )
        if self.finish:
            on_step = partial(report, "Optimising")
            finished = self.redraw(level.picture, scene, self.finish, options, on_step)
            level = replace(level, picture=finished)
        return Sketch(level, guide)

    def _atlas(self, photo: Photo, scale: float) -> Atlas:
        scale = min(scale, largest_scale(self.studies))
        make = partial(Atlas.of, self.studies, self.shares, scale)
        return photo.made(ATLAS, (self.name, scale), make)

"""A method alone, as with --no-patches: it composes the picture, and adds its own detail."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from torch import Tensor

from impasto.blend import StyleBlend
from impasto.methods.renderer import Renderer, Report, composed
from impasto.methods.table import PREPARE
from impasto.networks.style_model import StyleModel
from impasto.ops.colour import RECOLOUR_FLOOR, Palette, grey, match_colours
from impasto.ops.pyramid import finer_sizes, pin_coarse, underpainting
from impasto.ops.resample import size_of
from impasto.ops.tiles import Region
from impasto.options.painting import FileOptions
from impasto.painting.painter import StylePainter
from impasto.painting.photo import Photo
from impasto.painting.stages import SKETCH
from impasto.runtime.context import Runtime
from impasto.scans import Recolouring, Scan, painting_of


@dataclass(frozen=True)
class AlonePainter(StylePainter):
    renderer: Renderer
    name: Hashable

    @staticmethod
    def of(
        styles: Sequence[Scan | StyleModel | str],
        shares: Sequence[float],
        recolour: Recolouring,
        options: FileOptions,
        runtime: Runtime,
        name: Hashable,
    ) -> AlonePainter:
        present = [
            recolour(painting_of(style, runtime.device)) if isinstance(style, Scan) else style
            for style, share in zip(styles, shares, strict=True)
            if share
        ]
        blend = StyleBlend(present, tuple(filter(None, shares)))
        return AlonePainter(PREPARE[options["method"]](blend, options, runtime), name)

    def sketch(self, photo: Photo, report: Report) -> Tensor:
        def compose() -> Tensor:
            return composed(self.renderer, photo.base, photo.options["seed"], report)

        # It composes from the photo at the result's size.
        style = self.name, photo.options["size"], photo.options["dpi"]
        return photo.made(SKETCH, style, compose)

    def paint(self, photo: Photo, region: Region | None, report: Report) -> Tensor:
        """Level by level, each of which shrinks to the one below it."""
        painted = self.sketch(photo, report).clone()
        renderer = self.renderer.seeded(photo.options["seed"])
        if photo.luminance_only:
            # The photo's colours only look right at about the photo's own brightness.
            tones = Palette.sampled(photo.base)
            painted = match_colours(grey(painted.clamp(0, 1)), tones, floor=RECOLOUR_FLOOR)
        for size in finer_sizes(size_of(painted), photo.size):
            enlarged = underpainting(photo.at(size), painted.clamp_(0, 1))
            detailed = renderer.detail(enlarged, region if size == photo.size else None, report)
            painted = pin_coarse(detailed, painted)
        return painted

"""The painting's share of the work, done once for any number of photos."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import cycle

from impasto.blend import StyleBlend
from impasto.errors import OptionError
from impasto.media.pictures.read import Source
from impasto.methods.meta import prepare_underpainter
from impasto.methods.renderer import Renderer
from impasto.methods.table import PREPARE
from impasto.ops.colour import Palette
from impasto.options.painting import FileOptions, has_patches
from impasto.painting.default.finish import finishing_passes
from impasto.painting.default.patches.strokes import Strokes
from impasto.painting.default.redraw import Pass, Redraw
from impasto.painting.seeing.study import Study
from impasto.painting.selections import style_mask
from impasto.painting.styles import StyleSource, read_style, shares_of
from impasto.runtime.context import Runtime
from impasto.scans import Recolouring, Scan, painting_of

MOST_PAINTINGS = 12
# A smaller share would give no stroke of its own, and only stir the others.
_LEAST_SHARE = 0.01


@dataclass(frozen=True)
class Paint:
    """What redrawing and strokes need of a painting or a blend."""

    redraw: Redraw
    strokes: Strokes
    finish: Sequence[Pass]
    """For `-m gatys`: steps on the sketch."""


@dataclass(frozen=True)
class Prepared:
    """A style or a blend, ready to paint with."""

    renderer: Renderer
    paint: Paint | None = None


class Styles:
    def __init__(
        self,
        sources: Sequence[StyleSource],
        masks: Sequence[Source],
        options: FileOptions,
        runtime: Runtime,
    ) -> None:
        self._options, self._runtime = options, runtime
        self._shares = shares_of(len(sources), options)
        if has_patches(options) and len(sources) > MOST_PAINTINGS:
            raise OptionError(
                f"patches come from at most {MOST_PAINTINGS} paintings, not {len(sources)}; "
                "give fewer, or --no-patches"
            )
        if len(masks) not in (0, 1, len(sources)):
            raise OptionError(
                f"give one --style-mask, or one for each style: {len(sources)}, not {len(masks)}"
            )
        if masks and not has_patches(options):
            raise OptionError("--style-mask does not apply to a picture without --patches")
        parts = cycle([partial(style_mask, mask, runtime=runtime) for mask in masks] or [None])
        self._styles = [read_style(s, options, len(sources), next(parts)) for s in sources]
        self.has_patches = has_patches(options) and all(isinstance(s, Scan) for s in self._styles)
        self._studies: dict[int, Study] = {}
        self._prepared: dict[tuple[float, ...], Prepared] = {}

    def prepared(self, photo: Palette | None, masks: int) -> list[Prepared]:
        """One for the blend of all styles, or one for each style if each has its mask."""
        count = len(self._styles)
        if masks > 1 and masks != count:
            raise OptionError(f"give one --mask, or one for each style: {count}, not {masks}")
        if masks > 1 and self._options["blend"]:
            raise OptionError("--blend does not apply when each style has its own --mask")
        each = [tuple(float(n == alone) for n in range(count)) for alone in range(count)]
        blends, kept = each if masks > 1 else [self._shares], {} if photo else self._prepared
        recolour = Recolouring(self._options["keep_color"], photo)
        for shares in blends:
            if shares not in kept:
                prepare = self._with_patches if self.has_patches else self._alone
                kept[shares] = prepare(shares, recolour)
        return [kept[shares] for shares in blends]

    def alone(self, photo: Palette | None) -> Renderer:
        """The method on the whole paintings, as without patches."""
        return self._alone(self._shares, Recolouring(self._options["keep_color"], photo)).renderer

    def _alone(self, shares: tuple[float, ...], recolour: Recolouring) -> Prepared:
        present = [style for style, share in zip(self._styles, shares, strict=True) if share]
        styles = [
            recolour(painting_of(s, self._runtime.device)) if isinstance(s, Scan) else s
            for s in present
        ]
        blend = StyleBlend(styles, tuple(filter(None, shares)))
        return Prepared(PREPARE[self._options["method"]](blend, self._options, self._runtime))

    def _with_patches(self, shares: tuple[float, ...], recolour: Recolouring) -> Prepared:
        merged: dict[int, float] = {}
        for style, share in zip(self._styles, shares, strict=True):
            if share >= _LEAST_SHARE:
                first = self._styles.index(style)
                merged[first] = merged.get(first, 0) + share
        studies = [self._study(n).recoloured(recolour) for n in merged]
        shares = tuple(share / sum(merged.values()) for share in merged.values())
        blend = StyleBlend([study.for_method() for study in studies], shares)
        options = self._options
        redraw = Redraw(studies, shares, self._runtime)
        finish = finishing_passes(blend, redraw.vgg, options)
        chosen: FileOptions = {**options, "method": "meta"} if finish else options
        prepare = prepare_underpainter if chosen["method"] == "meta" else PREPARE[chosen["method"]]
        renderer = prepare(blend, chosen, self._runtime)
        return Prepared(renderer, Paint(redraw, Strokes(studies, shares), finish))

    def _study(self, number: int) -> Study:
        if number not in self._studies:
            scan = self._styles[number]
            assert isinstance(scan, Scan)
            self._studies[number] = Study.of(scan, self._runtime.dino(), self._runtime.device)
        return self._studies[number]

"""The painting's share of the work, done once for any number of photos."""

from collections.abc import Hashable, Sequence
from functools import partial
from itertools import cycle

from impasto.errors import OptionError
from impasto.media.pictures.read import Source
from impasto.ops.colour import Palette
from impasto.options.painting import FileOptions, has_patches
from impasto.painting.alone import AlonePainter
from impasto.painting.default.painter import DefaultPainter
from impasto.painting.painter import StylePainter
from impasto.painting.photo import Photo
from impasto.painting.seeing.study import Study
from impasto.painting.selections import style_mask
from impasto.painting.stages import RECOLOUR
from impasto.painting.styles import StyleSource, needs_photo, read_style, shares_of
from impasto.runtime.context import Runtime
from impasto.scans import Recolouring, Scan

MOST_PAINTINGS = 12
# A smaller share would give no stroke of its own, and only stir the others.
_LEAST_SHARE = 0.01


class Styles:
    def __init__(
        self,
        sources: Sequence[StyleSource],
        masks: Sequence[Source],
        options: FileOptions,
        runtime: Runtime,
        name: Hashable,
    ) -> None:
        self._options, self._runtime, self._name = options, runtime, name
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
        self._painters: dict[tuple[float, ...], StylePainter] = {}

    def painters(self, photo: Photo | None, masks: int) -> list[StylePainter]:
        """One for the blend of all styles, or one for each style if each has its mask."""
        count = len(self._styles)
        if masks > 1 and masks != count:
            raise OptionError(f"give one --mask, or one for each style: {count}, not {masks}")
        if masks > 1 and self._options["blend"]:
            raise OptionError("--blend does not apply when each style has its own --mask")
        each = [tuple(float(n == alone) for n in range(count)) for alone in range(count)]
        return [self._painter(shares, photo) for shares in (each if masks > 1 else [self._shares])]

    def alone(self, photo: Photo | None, shares: tuple[float, ...] = ()) -> AlonePainter:
        """The method on the whole paintings, as without patches."""
        shares, own = shares or self._shares, Palette.sampled(photo.base) if photo else None
        recolour, name = Recolouring(self._options["keep_color"], own), (self._name, shares)
        return AlonePainter.of(self._styles, shares, recolour, self._options, self._runtime, name)

    def _painter(self, shares: tuple[float, ...], photo: Photo | None) -> StylePainter:
        prepare = self._default if self.has_patches else self.alone
        if photo and needs_photo(self._options):
            return photo.made(RECOLOUR, (self._name, shares), partial(prepare, photo, shares))
        if shares not in self._painters:
            self._painters[shares] = prepare(None, shares)
        return self._painters[shares]

    def _default(self, photo: Photo | None, shares: tuple[float, ...]) -> DefaultPainter:
        merged: dict[int, float] = {}
        for style, share in zip(self._styles, shares, strict=True):
            if share >= _LEAST_SHARE:
                first = self._styles.index(style)
                merged[first] = merged.get(first, 0) + share
        own = Palette.sampled(photo.to_sketch) if photo else None
        recolour = Recolouring(self._options["keep_color"], own)
        studies = [self._study(n).recoloured(recolour) for n in merged]
        name = self._name, shares, photo and (photo.name, photo.options["brush"])
        shares = tuple(share / sum(merged.values()) for share in merged.values())
        return DefaultPainter.of(studies, shares, self._options, self._runtime, name)

    def _study(self, number: int) -> Study:
        if number not in self._studies:
            scan = self._styles[number]
            assert isinstance(scan, Scan)
            self._studies[number] = Study.of(scan, self._runtime.dino(), self._runtime.device)
        return self._studies[number]

"""Read, paint, restore alpha: once, for every method."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import TypeVar, cast

import torch
from PIL import Image
from torch import Tensor

from impasto import canvas
from impasto.devices import pick_device, turn_on
from impasto.errors import DivergedError, OptionError, enough_memory
from impasto.media.masks import read_masks
from impasto.media.read import Picture, Source, read_picture, result_size
from impasto.media.tensors import to_tensor
from impasto.media.write import Result
from impasto.methods.renderer import Renderer, Work
from impasto.methods.table import Common, Finish, parse_options
from impasto.networks.shared_norm import Statistics
from impasto.networks.style_model import StyleModel
from impasto.ops.colour import Palette, grey, match_colours
from impasto.ops.pyramid import base_size, finer_sizes, pin_coarse, underpainting
from impasto.ops.resample import Size
from impasto.progress import OnProgress, Progress, ignore
from impasto.styles import RECOLOUR_FLOOR, StyleSource, read_styles, recoloured, shares_of

T = TypeVar("T")


@dataclass
class Shot:
    """What frames painted one after another share, so that they do not flicker."""

    travel: tuple[float, float] = (0, 0)
    renderers: dict[int | None, Renderer] = field(default_factory=dict)
    statistics: defaultdict[int | None, defaultdict[Size, Statistics]] = field(
        default_factory=lambda: defaultdict(lambda: defaultdict(Statistics))
    )


class Painter:
    """Paints any number of photos in one style or blend. Made by `prepare`."""

    @enough_memory()
    def __init__(
        self, styles: Sequence[StyleSource], method: str, options: Common, on_progress: OnProgress
    ) -> None:
        self.method, self.options = method, options
        self._shares = shares_of(options.blend, len(styles))
        self._device = pick_device(options.device)
        self._on_progress = on_progress
        self._renderers: dict[int | None, Renderer] = {}
        with turn_on(self._device):
            self._styles = read_styles(styles, method, options, self._device)
            if not self.options.recolours:
                self._renderers[None] = self._prepare(None, None)

    def __call__(
        self,
        photo: Source,
        *,
        size: int | None = None,
        strength: float = 1.0,
        mask: Source | Sequence[Source] | None = None,
        feather: float = 0.0,
        on_progress: OnProgress | None = None,
    ) -> Image.Image:
        """The photo repainted, as an RGB image, or RGBA if the photo has transparency."""
        masks: list[Source] = [] if mask is None else _as_list(mask)
        return self.render(photo, Finish(size, strength, feather), masks, on_progress).image()

    @enough_memory()
    def render(
        self,
        photo: Source,
        finish: Finish,
        masks: Sequence[Source] = (),
        on_progress: OnProgress | None = None,
        shot: Shot | None = None,
    ) -> Result:
        """As a call, but with the choice of 16 bits and of holding a shot steady."""
        self._check_masks(len(masks))
        picture = read_picture(photo)
        picture = picture.resized(result_size(picture.rgb.size, finish.size))
        weights: Sequence[Image.Image | None] = read_masks(
            masks, picture.rgb.size, finish.feather
        ) or [None]
        shot, result = shot or Shot(), None
        for index, mask in enumerate(weights if finish.strength else []):

            def lay(
                painted: Tensor, onto: Result | None, mask: Image.Image | None = mask
            ) -> Result:
                onto = onto or canvas.blank(picture, finish.bits)
                canvas.lay(onto, picture.rgb, painted, finish.strength, mask, self._luminance_only)
                return onto

            def report(
                stage: str,
                done: float,
                total: float,
                current: Tensor | None,
                under: Result | None = result,
            ) -> None:
                def preview() -> Image.Image:
                    assert current is not None
                    return lay(
                        current, under and replace(under, pixels=under.pixels.copy())
                    ).image()

                progress = Progress(
                    stage, done, total, preview=None if current is None else preview
                )
                (on_progress or self._on_progress)(progress)

            region = index if len(weights) > 1 else None
            result = lay(
                self._paint(
                    picture, region, shot, Work(report, shot.statistics[region], shot.travel)
                ),
                result,
            )
        return result or canvas.blank(picture, finish.bits)

    def network(self, photo: Source | None = None) -> StyleModel:
        """The style as one small network, which `prepare` also takes as a style.

        With keep_color cholesky or sqrt it is made for one `photo`.
        """
        renderer = self._renderers.get(None)
        if renderer is None and photo is not None:
            palette = Palette.sampled(to_tensor(read_picture(photo).rgb).to(self._device))
            renderer = self._prepare(None, palette)
        network = getattr(renderer, "network", None)
        if not isinstance(network, StyleModel):
            raise OptionError(
                "only -m meta and -m dumoulin make a network; keep_color needs a photo"
            )
        return network

    @property
    def _luminance_only(self) -> bool:
        return self.options.keep_color == "luminance"

    def _check_masks(self, count: int) -> None:
        if count > 1 and count != len(self._styles):
            raise OptionError(
                f"give one --mask, or one for each style: {len(self._styles)}, not {count}"
            )
        if count > 1 and self.options.blend:
            raise OptionError("--blend does not apply when each style has its own --mask")

    @torch.inference_mode(False)
    @torch.no_grad()
    def _paint(self, picture: Picture, region: int | None, shot: Shot, work: Work) -> Tensor:
        def photo_at(size: Size) -> Tensor:
            image = picture.rgb.resize(size[::-1], Image.Resampling.LANCZOS, reducing_gap=1.5)
            return to_tensor(
                image.convert("L").convert("RGB") if self._luminance_only else image
            ).to(self._device)

        size = picture.rgb.height, picture.rgb.width
        base = base_size(size, self.options.brush)
        photo = photo_at(base)
        palette = Palette.sampled(photo)
        renderers = shot.renderers if self.options.recolours else self._renderers
        if region not in renderers:
            renderers[region] = self._prepare(region, palette)
        painted = renderers[region].compose(photo, work)
        if not painted.sum().isfinite():
            raise DivergedError("the network gave values that are not numbers; check --model")
        if self._luminance_only:
            # The photo's colours only look right at about the photo's own brightness.
            painted = match_colours(grey(painted.clamp(0, 1)), palette, floor=RECOLOUR_FLOOR)
        for level in finer_sizes(base, size):
            coarse = painted.clamp_(0, 1)
            painted = pin_coarse(
                renderers[region].detail(underpainting(photo_at(level), coarse), work), coarse
            )
        return painted

    @torch.inference_mode(False)
    @torch.no_grad()
    def _prepare(self, region: int | None, photo: Palette | None) -> Renderer:
        """For the blend of all styles, or for the one style of a masked region."""
        shares = (
            self._shares
            if region is None
            else [float(n == region) for n in range(len(self._styles))]
        )
        styles = [
            recoloured(style, self.options.keep_color, photo)
            for style, share in zip(self._styles, shares, strict=True)
            if share
        ]
        module = import_module(f"impasto.methods.{self.method}")
        renderer: Renderer = module.prepare(
            styles, [s for s in shares if s], self.options, self._on_progress
        )
        return renderer


def _as_list(value: T | Sequence[T]) -> list[T]:
    return list(value) if isinstance(value, list | tuple) else [cast(T, value)]


def prepare(
    style: StyleSource | Sequence[StyleSource],
    *,
    method: str = "meta",
    on_progress: OnProgress = ignore,
    **options: object,
) -> Painter:
    """Encode a style, or a list of styles to blend, once for many photos.

    A style is a path, a PIL image, an array or a tuned file. `options` are the command's
    options with underscores, such as `keep_color="luminance"`.
    """
    return Painter(_as_list(style), method, parse_options(method, options), on_progress)


def paint(
    photo: Source,
    style: StyleSource | Sequence[StyleSource],
    *,
    method: str = "meta",
    size: int | None = None,
    strength: float = 1.0,
    mask: Source | Sequence[Source] | None = None,
    feather: float = 0.0,
    on_progress: OnProgress = ignore,
    **options: object,
) -> Image.Image:
    """Repaint a photo (a path, a PIL image or an array) in a style. See `prepare`."""
    finish, parsed, picture = (
        Finish(size, strength, feather),
        parse_options(method, options),
        read_picture(photo),
    )
    painter = Painter(_as_list(style), method, parsed, on_progress)
    return painter(picture, size=finish.size, strength=finish.strength, mask=mask, feather=feather)

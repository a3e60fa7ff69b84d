"""A photo's way, the same for every method: read, compose, add detail, composite, write."""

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
from impasto.media.masks import read_masks
from impasto.media.read import Picture, Source, read_picture, result_size
from impasto.media.tensors import to_tensor
from impasto.media.write import Result, encode_result
from impasto.methods.renderer import NetworkRenderer, Renderer, Report
from impasto.methods.table import PREPARE
from impasto.networks.style_model import StyleModel
from impasto.ops.colour import RECOLOUR_FLOOR, Palette, grey, match_colours
from impasto.ops.pyramid import base_size, finer_sizes, pin_coarse, underpainting
from impasto.ops.resample import Size, size_of
from impasto.options.painting import FileOptions, ResultOptions
from impasto.progress import OnProgress, Progress
from impasto.runtime.context import Runtime
from impasto.style_network import StyleNetwork
from impasto.styles import StyleSource, needs_photo, read_styles


@dataclass(frozen=True)
class Photo:
    """The picture at its result's size, from which each stage takes the size that it works at."""

    picture: Picture
    options: FileOptions
    device: torch.device

    @property
    def size(self) -> Size:
        return self.picture.rgb.height, self.picture.rgb.width

    @property
    def luminance_only(self) -> bool:
        return self.options["keep_color"] == "luminance"

    def at(self, size: Size) -> Tensor:
        image = self.picture.rgb.resize(size[::-1], Image.Resampling.LANCZOS, reducing_gap=1.5)
        image = image.convert("L").convert("RGB") if self.luminance_only else image
        return to_tensor(image).to(self.device)

    def base(self) -> Tensor:
        return self.at(base_size(self.size, self.options["brush"]))


def read(source: Source, options: FileOptions, device: torch.device) -> Photo:
    picture = read_picture(source)
    return Photo(picture.resized(result_size(picture.rgb.size, options["size"])), options, device)


def compose(photo: Photo, renderer: Renderer, report: Report) -> Tensor:
    """The whole painting, at about 512 px."""
    base = photo.base()
    palette = Palette.sampled(base)
    painted = renderer.compose(base, report)
    if not painted.sum().isfinite():
        raise DivergedError("the network gave values that are not numbers; check --model")
    if photo.luminance_only:
        # The photo's colours only look right at about the photo's own brightness.
        return match_colours(grey(painted.clamp(0, 1)), palette, floor=RECOLOUR_FLOOR)
    return painted


def add_detail(photo: Photo, painted: Tensor, renderer: Renderer, report: Report) -> Tensor:
    """Finer strokes, level by level. Each level shrinks to the one below it."""
    for size in finer_sizes(size_of(painted), photo.size):
        coarse = painted.clamp_(0, 1)
        painted = pin_coarse(renderer.detail(underpainting(photo.at(size), coarse), report), coarse)
    return painted


def composite(
    photo: Photo,
    renderers: Sequence[Renderer],
    masks: Sequence[Image.Image | None],
    on_progress: OnProgress,
) -> Result:
    """Each renderer's painting, laid on the photo through its mask."""
    canvas = Canvas(photo.picture, photo.options)
    regions = zip(renderers, [*masks] or [None], strict=True)
    for renderer, mask in regions if photo.options["strength"] else []:
        report = partial(_report, on_progress, partial(canvas.preview, mask=mask))
        canvas.lay(add_detail(photo, compose(photo, renderer, report), renderer, report), mask)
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
        self._prepared: dict[tuple[float, ...], Renderer] = {}
        with self.working():
            self._styles = read_styles(styles, options, self.runtime.device)
            if not needs_photo(options):
                self.renderers(None, masks)

    def paint(
        self,
        source: Source,
        masks: Sequence[Source],
        on_progress: OnProgress,
        changes: ResultOptions | None = None,
    ) -> Result:
        options: FileOptions = {**self.options, **(changes or {})}
        with self.working():
            photo = read(source, options, self.runtime.device)
            weights = read_masks(masks, photo.picture.rgb.size, options["feather"])
            return composite(photo, self.renderers(photo, len(masks)), weights, on_progress)

    def renderers(self, photo: Photo | None, masks: int) -> list[Renderer]:
        """One for the blend of all styles, or one for each style if each has its mask."""
        count = len(self._styles.styles)
        if masks > 1 and masks != count:
            raise OptionError(f"give one --mask, or one for each style: {count}, not {masks}")
        if masks > 1 and self.options["blend"]:
            raise OptionError("--blend does not apply when each style has its own --mask")
        palette = Palette.sampled(photo.base()) if photo and needs_photo(self.options) else None
        prepare, prepared = PREPARE[self.options["method"]], {} if palette else self._prepared
        blends = self._styles.each() if masks > 1 else [self._styles]
        for blend in blends:
            if blend.shares not in prepared:
                styles = blend.present().recoloured(self.options["keep_color"], palette)
                prepared[blend.shares] = prepare(styles, self.options, self.runtime)
        return [prepared[blend.shares] for blend in blends]

    def network(self, source: Source | None = None) -> StyleNetwork:
        if source is None and needs_photo(self.options):
            raise OptionError(f"--keep-color {self.options['keep_color']} needs the photo")
        with self.working():
            photo = None if source is None else read(source, self.options, self.runtime.device)
            (renderer,) = self.renderers(photo, 0)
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

"""What Python users call. Torch is imported only once there is something to paint."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, TypeVar, Unpack, cast

from PIL import Image

from impasto.errors import OptionError, OutputError, require
from impasto.files import default_name, output_for
from impasto.jobs import folder
from impasto.jobs.spec import JobSpec
from impasto.media.clips import clip_suffix
from impasto.media.read import Source, read_picture
from impasto.options.declare import parse, refuse
from impasto.options.painting import (
    FileName,
    FileOptions,
    NetworkOptions,
    PaintOptions,
    ResultOptions,
    StyleOptions,
    changed_options,
    parse_options,
)
from impasto.progress import OnProgress, ignore

if TYPE_CHECKING:
    from impasto.pipeline import Pipeline
    from impasto.style_network import StyleNetwork

Styles: TypeAlias = "Source | StyleNetwork | Sequence[Source | StyleNetwork]"
Masks: TypeAlias = Source | Sequence[Source] | None
T = TypeVar("T")


class Painter:
    """Paints any number of photos in one style or blend. Made by `prepare`."""

    def __init__(self, pipeline: "Pipeline", on_progress: OnProgress) -> None:
        self._pipeline, self._on_progress = pipeline, on_progress

    def __call__(
        self,
        photo: Source,
        *,
        mask: Masks = None,
        on_progress: OnProgress | None = None,
        **options: Unpack[ResultOptions],
    ) -> Image.Image:
        """The photo repainted, as an RGB image, or RGBA if the photo has transparency."""
        changes = parse(ResultOptions, options, "a prepared painter")
        report = on_progress or self._on_progress
        return self._pipeline.paint(photo, _listed(mask), report, changes).image()

    def network(self, photo: Source | None = None) -> "StyleNetwork":
        """The style as a small torch module. With keep_color cholesky or sqrt, for one `photo`."""
        return self._pipeline.network(photo)


def prepare(
    style: Styles, *, on_progress: OnProgress = ignore, **options: Unpack[StyleOptions]
) -> Painter:
    """Encode a style, or a list of styles to blend, once for many photos."""
    spec = JobSpec(_listed(style), parse_options(options, StyleOptions))
    return Painter(spec.prepare(on_progress), on_progress)


def paint(
    photo: Source,
    style: Styles,
    *,
    mask: Masks = None,
    on_progress: OnProgress = ignore,
    **options: Unpack[PaintOptions],
) -> Image.Image:
    """Repaint a photo in a style: a painting, a tuned file or a network, or a list of them."""
    spec = JobSpec(_listed(style), parse_options(options, PaintOptions), _listed(mask))
    picture = read_picture(photo)
    return spec.prepare(on_progress).paint(picture, spec.masks, on_progress).image()


def paint_folder(
    source: FileName,
    style: Styles,
    output: FileName | None = None,
    *,
    mask: Masks = None,
    overwrite: bool = False,
    cluster: str | None = None,
    on_progress: OnProgress = ignore,
    **options: Unpack[FileOptions],
) -> folder.Tally:
    """Paint every picture under `source` that is not done yet. A bad one does not stop the rest."""
    spec = JobSpec(_listed(style), parse_options(options), _listed(mask))
    target = Path(output or default_name([source, *spec.styles[:1]], ""))
    return folder.paint_folder(Path(source), target, spec, overwrite, cluster, on_progress)


def paint_video(
    source: FileName,
    style: Styles,
    output: FileName | None = None,
    *,
    mask: Masks = None,
    on_progress: OnProgress = ignore,
    **options: Unpack[PaintOptions],
) -> Path:
    """Paint a video or an animation, and return the path that it was written to."""
    spec = JobSpec(_listed(style), parse_options(options), _listed(mask))
    if spec.options["bits"] != 8:
        raise OptionError("--bits does not apply to a video")
    if spec.options["patches"]:
        raise OptionError("--patches does not apply to a video, where they would flicker")
    default = default_name([source, *spec.styles[:1]], clip_suffix(Path(source)))
    target = output_for(output, default, [source, *spec.inputs()])
    require("painting a video", "video", "av", "cv2")
    from impasto.jobs.video import paint_clip

    return paint_clip(Path(source), target, spec, on_progress)


def export_onnx(
    style: Styles,
    output: FileName | None = None,
    *,
    on_progress: OnProgress = ignore,
    **options: Unpack[NetworkOptions],
) -> Path:
    """Write a style as one small ONNX network, and return its path."""
    spec = JobSpec(_listed(style), parse_options(options, NetworkOptions))
    refuse(sorted(changed_options(spec.options).keys() & {"brush", "keep_color"}), "an export")
    target = output_for(output, default_name(spec.styles[:1], ".onnx"), spec.inputs())
    if target.path.suffix.lower() != ".onnx":
        raise OutputError(f"cannot write {target.path}: its name must end in .onnx")
    require("exporting", "onnx", "onnxscript")
    from impasto.jobs.export import to_onnx

    return target.write(to_onnx(spec.without_patches().prepare(on_progress).network()))


def _listed(value: T | Sequence[T] | None) -> list[T]:
    """Paths become text, which a worker on another system can unpickle."""
    items = [] if value is None else value if isinstance(value, list | tuple) else [value]
    return [cast(T, os.fspath(item) if isinstance(item, os.PathLike) else item) for item in items]

"""What Python users call. Torch is imported only once there is something to paint."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar, Unpack, cast

from PIL import Image

from impasto.errors import OptionError, OutputError, require
from impasto.files import default_name, output_for
from impasto.jobs import folder
from impasto.jobs.spec import JobSpec
from impasto.media.clips.detect import clip_suffix, is_one_frame
from impasto.media.clips.spans import TimeSpan
from impasto.media.pictures.read import Source, read_picture
from impasto.media.pictures.write import check_options
from impasto.options.declare import declared, flag_name, given_only, parse, refuse
from impasto.options.masks import MaskName, mask_name
from impasto.options.painting import (
    CallOptions,
    ExportOptions,
    FileName,
    FileOptions,
    PaintOptions,
    ResultOptions,
    SeeingOptions,
    StyleOptions,
    TimeOptions,
    VideoOptions,
    changed_options,
    parse_options,
)
from impasto.progress import OnProgress, ignore
from impasto.runtime import forks  # noqa: F401  It must see any fork from here on.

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
        **options: Unpack[CallOptions],
    ) -> Image.Image:
        """The photo repainted, as an RGB image, or RGBA if the photo has transparency."""
        parsed = parse(CallOptions, options, "a prepared painter")
        changes: Any = {name: parsed[name] for name in given_only(options)}
        report = on_progress or self._on_progress
        return self._pipeline.paint(photo, _listed(mask), report, changes).image()

    def network(self, photo: Source | None = None) -> "StyleNetwork":
        """The style as a small torch module. With keep_color cholesky or sqrt, for one `photo`."""
        return self._pipeline.network(photo)


def prepare(
    style: Styles,
    *,
    style_mask: Masks = None,
    on_progress: OnProgress = ignore,
    **options: Unpack[StyleOptions],
) -> Painter:
    """Encode a style, or a list of styles to blend, once for many photos."""
    for name in given_only(options):
        if name in (*declared(ResultOptions), "mask"):
            call = f"prepare(style)(photo, {name}=...)"
            raise OptionError(f"{flag_name(name)} belongs to the painter's call, as in {call}")
    spec = JobSpec(
        _listed(style), _parsed(options, StyleOptions, "prepare()"), (), _listed(style_mask)
    )
    return Painter(spec.prepare(on_progress), on_progress)


def paint(
    photo: Source,
    style: Styles,
    *,
    mask: Masks = None,
    style_mask: Masks = None,
    on_progress: OnProgress = ignore,
    **options: Unpack[PaintOptions],
) -> Image.Image:
    """Repaint a photo in a style: a painting, a tuned file or a network, or a list of them."""
    spec = JobSpec(
        _listed(style),
        _parsed(options, PaintOptions, "paint()"),
        _listed(mask),
        _listed(style_mask),
    )
    picture = read_picture(photo)
    return spec.prepare(on_progress).paint(picture, spec.masks, on_progress).image()


def paint_folder(
    source: FileName,
    style: Styles,
    output: FileName | None = None,
    *,
    mask: Masks = None,
    style_mask: Masks = None,
    overwrite: bool = False,
    cluster: str | None = None,
    on_progress: OnProgress = ignore,
    **options: Unpack[FileOptions],
) -> folder.Tally:
    """Paint every picture under `source` that is not done yet. A bad one does not stop the rest."""
    spec = JobSpec(
        _listed(style),
        _parsed(options, FileOptions, "a folder"),
        _listed(mask),
        _listed(style_mask),
    )
    target = Path(output or default_name([source, *spec.styles[:1]], ""))
    return folder.paint_folder(Path(source), target, spec, overwrite, cluster, on_progress)


def paint_video(
    source: FileName,
    style: Styles,
    output: FileName | None = None,
    *,
    mask: Masks = None,
    style_mask: Masks = None,
    on_progress: OnProgress = ignore,
    **options: Unpack[VideoOptions],
) -> Path:
    """Paint a video or an animation, or its frame at `start` if the output is a picture.
    Returns the path that it was written to."""
    given = dict(options)
    times = parse(TimeOptions, {name: given.pop(name, None) for name in ("start", "end")}, "")
    if times["end"] is not None and times["end"] <= (times["start"] or 0):
        raise OptionError("--end must be later than --start")
    spec = JobSpec(
        _listed(style), _parsed(given, FileOptions, "a video"), _listed(mask), _listed(style_mask)
    )
    if spec.options["patches"]:
        raise OptionError("--patches does not apply to a video, where they would flicker")
    default = default_name([source, *spec.styles[:1]], clip_suffix(Path(source)))
    target = output_for(output, default, [source, *spec.inputs()])
    if still := is_one_frame(target.path, **times):
        check_options(target.path, spec.options)
    else:
        refuse(sorted(changed_options(spec.options).keys() & {"bits", "dpi", "quality"}), "a video")
    require("painting a video", "video", "av", "cv2")
    from impasto.jobs.video import paint_clip, paint_frame
    from impasto.runtime.context import torch_defaults

    work = paint_frame if still else paint_clip
    with torch_defaults():
        return work(Path(source), target, spec, on_progress, TimeSpan.of(**times))


def mask(
    photo: Source,
    name: MaskName,
    *,
    on_progress: OnProgress = ignore,
    **options: Unpack[SeeingOptions],
) -> Image.Image:
    """The photo's people, faces, subject, background or sky, as a grey image: white on black."""
    refuse(given_only(options).keys() & {"backbone"}, "a mask")
    name, settings = mask_name(name), parse(SeeingOptions, options, "a mask")
    picture = read_picture(photo)
    from impasto.jobs.mask import find_mask

    return find_mask(picture, name, settings, on_progress)


def export_onnx(
    style: Styles,
    output: FileName | None = None,
    *,
    photo: Source | None = None,
    on_progress: OnProgress = ignore,
    **options: Unpack[ExportOptions],
) -> Path:
    """Write a style as one small ONNX network, and return its path. With keep_color cholesky or
    sqrt, its strokes are made for the colours of `photo`."""
    spec = JobSpec(_listed(style), _parsed(options, ExportOptions, "an export"))
    target = output_for(output, default_name(spec.styles[:1], ".onnx"), [photo, *spec.inputs()])
    if target.path.suffix.lower() != ".onnx":
        raise OutputError(f"cannot write {target.path}: its name must end in .onnx")
    require("exporting", "onnx", "onnx")
    from impasto.jobs.export import export
    from impasto.runtime.context import torch_defaults

    with torch_defaults():
        return target.write(export(spec, photo, on_progress))


def _parsed(given: Mapping[str, object], allowed: type, call: str) -> FileOptions:
    """An option that the call has under no method is not the method's fault."""
    refuse((name for name in given_only(given) if name not in declared(allowed)), call)
    return parse_options(given, allowed)


def _listed(value: T | Sequence[T] | None) -> list[T]:
    """Paths become text, which a worker on another system can unpickle."""
    items = [] if value is None else value if isinstance(value, list | tuple) else [value]
    return [cast(T, os.fspath(item) if isinstance(item, os.PathLike) else item) for item in items]

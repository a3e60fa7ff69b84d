"""What Python users call. Torch is imported only once there is something to paint."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack, cast

from PIL import Image

from impasto.errors import OptionError, OutputError, require
from impasto.files import Inputs, Output, default_name, output_for
from impasto.jobs import folder
from impasto.jobs.spec import JobSpec
from impasto.media.clips.detect import VIDEO_MODULES, clip_suffix, is_one_frame, is_pattern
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
    parse_keyframes,
    parse_options,
)
from impasto.progress import OnProgress, ignore
from impasto.runtime import forks  # noqa: F401  It must see any fork from here on.

if TYPE_CHECKING:
    from impasto.painting.pipeline import Pipeline
    from impasto.style_network import StyleNetwork

type Styles = Source | StyleNetwork | Sequence[Source | StyleNetwork]
type Masks = Source | Sequence[Source] | None


class Painter:
    """Paints any number of photos in one style or blend. Made by `prepare`."""

    # Quoted, since `inspect.signature` would look for names that are imported only with torch.
    def __init__(self, pipeline: "Pipeline", on_progress: OnProgress) -> None:  # noqa: UP037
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
        read = self._pipeline.read(photo, changes)
        return self._pipeline.paint(read, _listed(mask), report).image()

    def network(self, photo: Source | None = None) -> "StyleNetwork":  # noqa: UP037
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
    pipeline = spec.prepare(on_progress)
    return pipeline.paint(pipeline.read(picture), spec.masks, on_progress).image()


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
    style: Styles | None = None,
    output: FileName | None = None,
    *,
    mask: Masks = None,
    style_mask: Masks = None,
    keyframes: Mapping[Any, Source] | None = None,
    on_progress: OnProgress = ignore,
    **options: Unpack[VideoOptions],
) -> Path:
    """Paint a video, an animation or a folder of numbered pictures, or its frame at `start` if
    the output is a picture. `keyframes` are pictures of your own, by their times; with them, the
    style may be left out. Returns the path that it was written to."""
    given = dict(options)
    times = parse(TimeOptions, {name: given.pop(name, None) for name in declared(TimeOptions)}, "")
    rate, own = times.pop("fps"), parse_keyframes((keyframes or {}).items())
    if times["end"] is not None and times["end"] <= (times["start"] or 0):
        raise OptionError("--end must be later than --start")
    spec = JobSpec(
        _listed(style), _parsed(given, FileOptions, "a video"), _listed(mask), _listed(style_mask)
    )
    changed = changed_options(spec.options).keys()
    if not spec.styles:
        if not own:
            raise OptionError("give a style, or a --keyframe to carry")
        of_style = changed & declared(StyleOptions).keys() - declared(SeeingOptions).keys()
        refuse([*sorted(of_style), *["style_mask"] * len(spec.style_masks)], "keyframes alone")
    default = default_name([source, *(spec.styles[:1] or ["painted"])], clip_suffix(Path(source)))
    inputs = [source, *spec.inputs(), *own.values()]
    numbered = output is not None and is_pattern(Path(output))
    # A pattern's folder is made later.
    target = (
        Output(Path(output), Inputs(inputs))
        if output and numbered
        else output_for(output, default, inputs)
    )
    if (still := is_one_frame(target.path, **times)) or numbered:
        check_options(target.path, spec.options)
    else:
        refuse(sorted(changed & {"bits", "dpi", "quality"}), "a video")
    require("painting a video", "video", *VIDEO_MODULES)
    from impasto.jobs.video import ClipJob, paint_clip, paint_frame
    from impasto.runtime.context import torch_defaults

    job = ClipJob(Path(source), spec, TimeSpan.of(**times), rate, own)
    with torch_defaults():
        return (paint_frame if still else paint_clip)(job, target, on_progress)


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


def _listed[T](value: T | Sequence[T] | None) -> list[T]:
    """Paths become text, which a worker on another system can unpickle."""
    items = [] if value is None else value if isinstance(value, list | tuple) else [value]
    return [cast(T, os.fspath(item) if isinstance(item, os.PathLike) else item) for item in items]

"""A style as one ONNX file, which goes through the stages of `painting/alone.py`."""

import logging
from dataclasses import replace
from typing import Any

import torch

from impasto.errors import OptionError
from impasto.jobs.export import sizes
from impasto.jobs.export.colours import Tones, mixed
from impasto.jobs.export.graph import Graph, Value, instance_norm
from impasto.jobs.spec import JobSpec
from impasto.media.pictures.read import Source, read_picture
from impasto.networks.style_model import StyleModel
from impasto.ops.colour import RECOLOUR_FLOOR, VARIANCE_FLOOR, Palette, luminance, with_luminance
from impasto.ops.gentle import fit_tint, gentler
from impasto.ops.resample import BORDER
from impasto.options.painting import ExportOptions
from impasto.painting.photo import Photo
from impasto.painting.styles import needs_photo
from impasto.progress import OnProgress
from impasto.runtime.context import Runtime

_CPU = torch.device("cpu")


def export(spec: JobSpec, photo: Source | None, on_progress: OnProgress) -> bytes:
    options, spec, palette = spec.options, spec.without_patches(), None
    if photo is not None:
        if not needs_photo(options):
            raise OptionError("--photo applies only with --keep-color cholesky or sqrt")
        photo = read_picture(photo)
        palette = Palette.sampled(Photo(photo, options, Runtime(_CPU)).base)
    elif needs_photo(options):
        logging.getLogger("impasto").warning(
            "without a typical --photo, the strokes are made for the painting's own colours"
        )
        spec = replace(spec, options={**spec.options, "keep_color": None})
    model = spec.prepare(on_progress).network(photo).cpu().model()
    return _to_onnx(model, options, palette)


def _to_onnx(model: StyleModel, options: ExportOptions, made_for: Palette | None) -> bytes:
    """Input `photo` and output `painting`: float RGB, 1 × 3 × H × W, from 0 to 1.

    `made_for` is the palette that the painting was recoloured to, if it was.
    """
    graph, luminance_only = Graph(), options["keep_color"] == "luminance"
    colour: Any = Value(graph, "photo")
    size, photo = sizes.size_of(colour), _grey(colour) if luminance_only else colour
    base_size = sizes.base_size(size, options["brush"])
    base = sizes.resampled(photo, base_size, sizes.lanczos).clamp(0, 1)
    own, style = Tones.of(base, VARIANCE_FLOOR), Tones.known(model.palette, RECOLOUR_FLOOR)

    def network(picture: Value, source: Tones) -> Value:
        whitened = model.architecture.whitened
        start = mixed(picture - source.mean, source.inverse) if whitened else picture
        inputs: Any = sizes.framed(start, model.multiple, options["seed"])
        whole: Any = model.architecture.paint(model.weights, inputs[0], inputs[1], instance_norm)
        result = sizes.cropped(whole, BORDER, sizes.size_of(picture))
        result = mixed(result, style.root) + style.mean if whitened else result
        if not needs_photo(options):
            return result
        # The colours move as far as this photo's are from those that the weights were made for.
        known = Tones.known(made_for or model.palette, RECOLOUR_FLOOR)
        change = mixed(result - style.mean, (own.root - known.root) @ style.inverse)
        shift: Value = own.mean - known.mean
        return result + change + shift

    painted: Any = network(base, own)
    if luminance_only:
        painted = _grey(painted.clamp(0, 1))
        found = Tones.of(painted, RECOLOUR_FLOOR)
        painted = mixed(painted - found.mean, own.root @ found.inverse) + own.mean
    for level, working in sizes.finer_sizes(base_size, size, options["brush"]):
        coarse, fine = painted.clamp(0, 1), sizes.resampled(photo, working, sizes.lanczos)
        matrix = Tones.of(coarse, VARIANCE_FLOOR).root @ Tones.of(fine, VARIANCE_FLOOR).inverse
        enlarged = _pinned(mixed(fine, matrix), coarse)
        painted = _pinned(network(enlarged, Tones.of(enlarged, VARIANCE_FLOOR)), coarse, level)
    painted = sizes.resampled(painted, size) if options["brush"] < 1 else painted
    painted = (with_luminance(colour, painted) if luminance_only else painted).clamp(0, 1)
    if options["strength"] < 1:
        small: Any = [sizes.resampled(picture, base_size) for picture in (colour, painted)]
        maps: Any = fit_tint(*small)
        tint: Any = [sizes.resized(part, size) for part in maps]
        painted = gentler(colour, painted, tint[0], tint[1], options["strength"]).clamp(0, 1)
    return graph.serialise(colour, painted, "painting")


def _grey(picture: Any) -> Any:
    return picture.graph("Concat", *[luminance(picture)] * 3, axis=1)


def _pinned(fine: Value, coarse: Value, size: Value | None = None) -> Value:
    """The coarse picture with the fine one's detail, as `pin_coarse` gives it."""
    gap = coarse - sizes.resampled(fine, sizes.size_of(coarse))
    return fine + sizes.resampled(gap, size or sizes.size_of(fine))

"""A meta network turns each painting into a small painting network (Liu and others, 2020)."""

from collections.abc import Sequence

import torch
from torch import Tensor

from impasto.devices import float_type, pick_device, takes_int8, vgg_type
from impasto.errors import OptionError
from impasto.methods.renderer import NetworkRenderer
from impasto.methods.table import Trained
from impasto.networks.compact_int8 import Int8Model
from impasto.networks.style_model import StyleModel, at_style_size
from impasto.networks.summary import Summary
from impasto.progress import OnProgress
from impasto.weights.backbone import load_vgg16
from impasto.weights.networks import read_meta
from impasto.weights.shipped import own_or_shipped


@torch.no_grad()
def generate(painting: Tensor, options: Trained, on_progress: OnProgress) -> StyleModel:
    device = pick_device(options.device)
    network = read_meta(own_or_shipped(options.model, "meta"), device)
    vgg = load_vgg16(options.backbone, device, vgg_type(device, options.precision), on_progress)
    summary = Summary.of(vgg, at_style_size(painting))
    return StyleModel(network.architecture, network(summary), summary.palette)


def prepare(
    styles: Sequence[Tensor | StyleModel],
    shares: Sequence[float],
    options: Trained,
    on_progress: OnProgress,
) -> NetworkRenderer:
    device = pick_device(options.device)
    if all(isinstance(style, StyleModel) for style in styles):
        options.refuse(["model"], "a style file, which is already a network")
    models = [s if isinstance(s, StyleModel) else generate(s, options, on_progress) for s in styles]
    models = [model.to(device, float_type(device, options.precision)) for model in models]
    if not all(model.fits(models[0]) for model in models):
        raise OptionError("these styles cannot be blended: their networks differ in layout")
    model = StyleModel.blend(models, shares)
    in_bytes = model.architecture == "compact" and takes_int8(device, options.precision)
    return NetworkRenderer(model, options, Int8Model(model) if in_bytes else None)

"""Adaptive instance norm (Huang and Belongie, 2017), at relu3_1 with a slim decoder."""

from functools import partial

import torch
from torch import Tensor

from impasto.blend import StyleBlend
from impasto.methods.renderer import NetworkRenderer
from impasto.networks.decoder import LAYER, Autoencoder, Restyle
from impasto.networks.vgg import Vgg
from impasto.ops.colour import weighted_sum
from impasto.ops.statistics import mean_and_deviation
from impasto.options.painting import StyleOptions
from impasto.runtime.blocks import features_of
from impasto.runtime.context import Runtime
from impasto.weights.networks import read_decoder


def adain(mean: Tensor, deviation: Tensor) -> Restyle:
    """σ(y) (x − μ(x)) / σ(x) + μ(y): an instance norm whose gain and bias are the style's."""
    return lambda features, norm: norm("adain", features, deviation[0], mean[0])


def encode(vgg: Vgg, pictures: Tensor) -> Tensor:
    """Block by block: a large picture's first layers would take most of the memory."""
    maps = [features_of(vgg, one, [LAYER], "replicate")[LAYER] for one in pictures.split(1)]
    return torch.cat(maps) if len(maps) > 1 else maps[0]


def prepare(styles: StyleBlend, options: StyleOptions, runtime: Runtime) -> NetworkRenderer:
    decoder = read_decoder(options["model"], "adain", runtime.device)
    vgg, styles = runtime.vgg16(floats=True), styles.at_area()
    moments = [mean_and_deviation(vgg(painting, [LAYER])[LAYER]) for painting in styles.paintings]
    restyle = adain(*(weighted_sum(parts, styles.shares) for parts in zip(*moments, strict=True)))
    return NetworkRenderer(
        Autoencoder(partial(encode, vgg), decoder, restyle, styles.palette, runtime.dtype), options
    )

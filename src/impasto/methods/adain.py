"""Adaptive instance norm (Huang and Belongie, 2017), at relu3_1 with a slim decoder."""

from collections.abc import Sequence

from torch import Tensor

from impasto.devices import float_type, pick_device
from impasto.methods.renderer import NetworkRenderer
from impasto.methods.table import Trained
from impasto.networks.decoder import LAYER, Autoencoder, adain
from impasto.networks.style_model import at_style_size
from impasto.ops.colour import Palette, weighted_sum
from impasto.ops.statistics import mean_and_deviation
from impasto.progress import OnProgress
from impasto.weights.backbone import load_vgg16
from impasto.weights.networks import read_decoder
from impasto.weights.shipped import own_or_shipped


def prepare(
    styles: Sequence[Tensor], shares: Sequence[float], options: Trained, on_progress: OnProgress
) -> NetworkRenderer:
    device = pick_device(options.device)
    dtype = float_type(device, options.precision)
    decoder = read_decoder(own_or_shipped(options.model, "adain"), "adain", device)
    vgg = load_vgg16(options.backbone, device, dtype, on_progress)
    paintings = [at_style_size(style) for style in styles]
    moments = [mean_and_deviation(vgg(painting, [LAYER])[LAYER]) for painting in paintings]
    mean, deviation = (weighted_sum(parts, shares) for parts in zip(*moments, strict=True))
    palette = Palette.blend([Palette.of(painting) for painting in paintings], shares)
    return NetworkRenderer(
        Autoencoder(vgg, decoder, adain(mean, deviation), palette, dtype), options
    )

"""Style swap (Chen and Schmidt, 2016), decoded by optimisation or by the inverse network."""

import math
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from impasto.blend import StyleBlend
from impasto.losses.terms import Term, content_relative
from impasto.methods.adain import adain, encode
from impasto.methods.optimising import OptimisingRenderer, Plan, backbone_for
from impasto.methods.renderer import NetworkRenderer, Renderer
from impasto.networks import decoder, vgg
from impasto.networks.generated import Norm
from impasto.networks.style_model import STYLE_AREA
from impasto.ops.colour import match_colours
from impasto.ops.feature_patches import matches, pooled_bank
from impasto.ops.resample import size_of
from impasto.ops.statistics import mean_and_deviation
from impasto.optimiser.loop import AdamSettings
from impasto.options.painting import StyleOptions
from impasto.runtime.blocks import features_of
from impasto.runtime.context import Runtime
from impasto.weights.networks import read_decoder

PLAN = Plan(
    steps=(36,),
    rate=0.032,
    smoothing=4.0,
    palette_weight=1.0,
    adam=AdamSettings((0.75, 0.8), broad=3.5),
)
# The inverse network is the quick way, and matching is most of its time.
_PATCHES, _INVERSE_PATCHES = 8192, 2048
# The share of the photo's features left for that network. Without it, areas lose their own tone.
_UNSWAPPED = 0.25


def swap_patches(features: Tensor, bank: Tensor, stride: int = 1) -> Tensor:
    """Replace every patch by its nearest in the bank, and average where they overlap."""
    height, width = size_of(features)
    # Padded by whole strides all round, so the edges are covered like the middle.
    before = bank.shape[-1] // 2 // stride * stride
    after = bank.shape[-1] - 1 - before
    padded = F.pad(features, (before, after, before, after), "replicate")
    total = torch.zeros_like(padded, dtype=torch.float32)
    cover = total.new_zeros(size_of(padded))
    for rows, columns, values in matches(padded, bank, stride):
        total[0, :, rows, columns] += values
        cover[rows, columns] += 1
    return (total / cover)[..., before : before + height, before : before + width]


def swap_for_decoder(bank: Tensor, stride: int = 1) -> decoder.Restyle:
    """Averaging the overlaps dulls the features, so they get the painting's moments back."""
    middle = bank.shape[-1] // 2
    restore = adain(*mean_and_deviation(bank[None, :, :, middle, middle, None].transpose(1, 2)))

    def restyle(features: Tensor, norm: Norm) -> Tensor:
        swapped = torch.cat([swap_patches(f[None], bank, stride) for f in features])
        return restore(swapped.lerp_(features.float(), _UNSWAPPED), norm)

    return restyle


def prepare(styles: StyleBlend, options: StyleOptions, runtime: Runtime) -> Renderer:
    layer, side, stride = options["layer"], options["patch_size"], options["stride"]
    encoder = runtime.vgg16(floats=True) if options["inverse"] else backbone_for(options, runtime)
    encoder.check([layer])

    def bank_of(scaled: StyleBlend, most: int) -> Tensor:
        maps = [features_of(encoder, painting, [layer])[layer] for painting in scaled.paintings]
        return pooled_bank(maps, scaled.shares, side, most)

    def make_terms(photo: Tensor, scaled: StyleBlend, _: bool) -> list[Term]:
        # Matched colours let the photo find patches all over the painting, not in one corner.
        matched = match_colours(photo, scaled.palette).clamp(0, 1)
        content = features_of(encoder, matched, [layer])[layer]
        return [
            content_relative(layer, 1.0, swap_patches(content, bank_of(scaled, _PATCHES), stride))
        ]

    if not options["inverse"]:
        return OptimisingRenderer(encoder, styles, options, PLAN, make_terms)
    inverse = read_decoder(options["model"], "inverse", runtime.device)
    styles = styles.at_area(STYLE_AREA * options["style_scale"] ** 2)
    restyle = swap_for_decoder(bank_of(styles, _INVERSE_PATCHES), stride)
    multiple = math.lcm(decoder.MULTIPLE, vgg.stride(layer) * stride)
    reach = decoder.REACH + vgg.stride(layer) * side
    network = decoder.Autoencoder(
        partial(encode, encoder), inverse, restyle, styles.palette, runtime.dtype, multiple, reach
    )
    return NetworkRenderer(network, options)

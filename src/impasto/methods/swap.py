"""Style swap (Chen and Schmidt, 2016), decoded by optimisation or by the inverse network."""

import math
from collections.abc import Sequence

from torch import Tensor

from impasto.devices import float_type, pick_device
from impasto.methods.optimised import OptimisingRenderer, Plan, backbone_for
from impasto.methods.renderer import NetworkRenderer, Renderer
from impasto.methods.table import Swap
from impasto.networks import decoder
from impasto.networks.style_model import STYLE_AREA, at_style_size
from impasto.networks.vgg import stride
from impasto.ops.colour import Palette, match_colours
from impasto.ops.patches import pooled_bank, swap_patches
from impasto.optimiser.objective import features_of
from impasto.optimiser.terms import Term, content_relative
from impasto.progress import OnProgress
from impasto.weights.backbone import load_vgg16
from impasto.weights.networks import read_decoder
from impasto.weights.shipped import own_or_shipped

PLAN = Plan(steps=(100,), rate=0.03, smoothing=4.0, palette_weight=1.0)
_PATCHES = 8192
# The inverse network is the quick way, and matching is most of its time.
_INVERSE_PATCHES = 2048


def prepare(
    styles: Sequence[Tensor], shares: Sequence[float], options: Swap, on_progress: OnProgress
) -> Renderer:
    if options.inverse:
        return _one_pass(styles, shares, options, on_progress)
    vgg, layer = backbone_for(options, on_progress), options.layer
    vgg.check([layer])

    def make_terms(photo: Tensor, paintings: Sequence[Tensor], _: bool) -> list[Term]:
        maps = [features_of(vgg, painting, [layer])[layer] for painting in paintings]
        bank = pooled_bank(maps, shares, options.patch_size, _PATCHES)
        # Matched colours let the photo find patches all over the painting, not in one corner.
        palette = Palette.blend([Palette.of(painting) for painting in paintings], shares)
        content = features_of(vgg, match_colours(photo, palette).clamp(0, 1), [layer])[layer]
        return [content_relative(layer, 1.0, swap_patches(content, bank, options.stride))]

    return OptimisingRenderer(vgg, styles, shares, options, PLAN.with_options(options), make_terms)


def _one_pass(
    styles: Sequence[Tensor], shares: Sequence[float], options: Swap, on_progress: OnProgress
) -> Renderer:
    device, layer = pick_device(options.device), decoder.LAYER
    dtype = float_type(device, options.precision)
    inverse = read_decoder(own_or_shipped(options.model, "inverse"), "inverse", device)
    vgg = load_vgg16(options.backbone, device, dtype, on_progress)
    paintings = [at_style_size(style, STYLE_AREA * options.style_scale**2) for style in styles]
    maps = [features_of(vgg, painting, [layer])[layer] for painting in paintings]
    restyle = decoder.swap(
        pooled_bank(maps, shares, options.patch_size, _INVERSE_PATCHES), options.stride
    )
    palette = Palette.blend([Palette.of(painting) for painting in paintings], shares)
    multiple = math.lcm(decoder.MULTIPLE, stride(layer) * options.stride)
    reach = decoder.REACH + stride(layer) * options.patch_size
    return NetworkRenderer(
        decoder.Autoencoder(vgg, inverse, restyle, palette, dtype, multiple, reach), options
    )

"""Conditional instance norm (Dumoulin, Shlens and Kudlur, 2017): styles by name, mixable."""

from collections.abc import Sequence
from pathlib import Path

import torch

from impasto.devices import float_type, pick_device
from impasto.errors import OptionError
from impasto.methods.renderer import NetworkRenderer
from impasto.methods.table import Trained
from impasto.networks.style_model import StyleModel
from impasto.progress import OnProgress
from impasto.weights.networks import read_named_styles


def prepare(
    styles: Sequence[str], shares: Sequence[float], options: Trained, on_progress: OnProgress
) -> NetworkRenderer:
    if options.model is None:
        raise OptionError("-m dumoulin needs --model FILE, from 'impasto train dumoulin'")
    network, names = read_named_styles(Path(options.model))
    mix = torch.zeros(1, len(names))
    for name, share in zip(styles, shares, strict=True):
        if name not in names:
            raise OptionError(f"{options.model} has no style '{name}'; it has {', '.join(names)}")
        mix[0, names.index(name)] += share
    device = pick_device(options.device)
    model = StyleModel.of_transformation(network(mix))
    return NetworkRenderer(model.to(device, float_type(device, options.precision)), options)

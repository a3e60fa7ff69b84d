"""Conditional instance norm (Dumoulin, Shlens and Kudlur, 2017): styles by name, mixable."""

from pathlib import Path

import torch

from impasto.blend import StyleBlend
from impasto.errors import OptionError
from impasto.methods.renderer import NetworkRenderer
from impasto.networks.style_model import StyleModel
from impasto.options.painting import StyleOptions
from impasto.runtime.context import Runtime
from impasto.weights.networks import read_named_styles


def prepare(styles: StyleBlend, options: StyleOptions, runtime: Runtime) -> NetworkRenderer:
    if not (path := options["model"]):
        raise OptionError("-m dumoulin needs --model FILE, from 'impasto train dumoulin'")
    network, names = read_named_styles(Path(path))
    mix = torch.zeros(1, len(names))
    for name, share in zip(map(str, styles.styles), styles.shares, strict=True):
        if name not in names:
            raise OptionError(f"{path} has no style '{name}'; it has {', '.join(names)}")
        mix[0, names.index(name)] += share
    model = StyleModel.of_transformation(network(mix))
    return NetworkRenderer(model.to(runtime.device, runtime.dtype), options)

"""The numbers that the claims are judged by."""

import csv

import numpy as np
import torch
import torch.nn.functional as F

from impasto.losses import distances as losses
from impasto.networks.style_model import at_style_size
from impasto.networks.summary import Summary
from impasto.networks.vgg import STYLE_LAYERS
from impasto.ops.colour import colour_quantiles
from impasto.ops.resample import halve
from impasto.ops.statistics import channel_mean, gram, moments

_LEVELS = 255
_FAR, _GREY = 0.08, 0.06


def _mean_distance(found, wanted):
    return torch.cat([*map(losses.relative_distance, found, wanted, strict=True)]).mean().item()


def grey_blobs(result, painting):
    """Per cent of the area that is grey where the painting has no such colour."""
    cells, known = (
        F.avg_pool2d(p, side)[0].flatten(1).T for p, side in ((result, 8), (painting, 4))
    )
    stray = torch.cdist(cells, known).amin(1) > _FAR
    grey = cells.amax(1) - cells.amin(1) < _GREY
    return 100 * (stray & grey).float().mean().item()


def picture_scores(vgg, photo, painting, result):
    painting = at_style_size(painting)
    wanted, found = Summary.of(vgg, painting), vgg(result, STYLE_LAYERS).values()
    grams = [gram(features) for features in found]
    painted, source = (vgg(halve(p), ["relu3_3"])["relu3_3"] for p in (result, photo))
    quantiles = colour_quantiles(painting, 32)
    return {
        "gram": _mean_distance(grams, wanted.grams),
        "meanvar": _mean_distance(
            map(moments, grams, map(channel_mean, found), strict=True), wanted.moments()
        ),
        "content": 1 - losses.content_distance(painted, source).item(),
        "colour": _LEVELS * losses.quantile_distance(result, quantiles).item(),
        "blobs": grey_blobs(result, painting),
    }


def drift(results, paintings, last):
    """How many levels the results' mean colour lies from their paintings', towards `last`'s."""
    found, given = (torch.cat([channel_mean(p) for p in row]) for row in (results, paintings))
    towards = F.normalize(channel_mean(last)[0] - given.mean(0), dim=0)
    return _LEVELS * ((found - given).mean(0) @ towards).item() / 3**0.5


def wobble(values, block):
    """The per cent by which a loss scatters from block to block, in a run's second half."""
    blocks = np.reshape(values[: len(values) // block * block], (-1, block)).mean(1)
    jumps = np.diff(np.log(blocks[len(blocks) // 2 :]))
    return 100 * float(jumps.std()) / 2**0.5


def read_losses(weights):
    with open(f"{weights}.run/losses.csv", newline="") as file:
        names, *rows = csv.reader(file)
    return dict(zip(names, np.array(rows, float).T, strict=True))

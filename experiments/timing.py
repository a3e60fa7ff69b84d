"""The two meta networks' times at 256², with their plain dense layers at full size."""

import statistics
import time

import torch
from plan import JOHNSON_PAINTING
from work import SIDE, square

from impasto.media.pictures.tensors import to_tensor
from impasto.networks.published import PublishedMeta, triangles
from impasto.networks.style_model import StyleModel
from impasto.networks.summary import Summary
from impasto.networks.vgg import STYLE_LAYERS
from impasto.ops.colour import Palette
from impasto.ops.statistics import gram
from impasto.options.painting import parse_options
from impasto.runtime.context import Runtime
from impasto.samples import PHOTOS

WIDTH, _ROUNDS = 32, 15


def _seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _moments(features):
    """By batch norm, which is torch's quickest way to them."""
    return torch.native_batch_norm(features, None, None, None, None, True, 0, 1e-6)[1]


@torch.no_grad()
def measure_times(bench):
    """Median seconds of each stage. Time does not depend on the weights, so these are untrained."""
    runtime = Runtime.of(parse_options({"device": bench.device}))
    device, vgg = runtime.device, runtime.vgg(floats=True)
    photo, painting = (
        to_tensor(square(p)).to(device) for p in (PHOTOS / "coffee.jpg", JOHNSON_PAINTING)
    )
    maps, summary = vgg(painting, STYLE_LAYERS).values(), Summary.of(vgg, painting)
    readers = {
        ("Shen", "meanvar"): lambda: [*map(_moments, maps)][-1],
        ("Liu", "gram"): lambda: triangles(Summary([*map(gram, maps)], [], None, None))[-1],
    }

    def stages(read, network):
        model = StyleModel(network.architecture, network(summary), summary.palette, runtime.dtype)
        inputs, noise = network.inputs(summary), photo.new_zeros(1, 1, SIDE, SIDE)
        return {
            "VGG": lambda: vgg(painting, STYLE_LAYERS)["relu4_3"],
            "statistics": read,
            "dense layers": lambda: network.kernels(inputs)[-1],
            "painting": lambda: model(photo, Palette.of(photo), noise),
        }

    work = {
        (paper, stage): step
        for (paper, style_input), read in readers.items()
        for stage, step in stages(read, PublishedMeta(WIDTH, style_input).to(device)).items()
    }
    # They take turns, so that drift touches all alike. Fetching a result waits for a GPU.
    rounds = [{k: _seconds(lambda s=s: s().cpu()) for k, s in work.items()} for _ in range(_ROUNDS)]
    times = {paper: {} for paper, _ in readers}
    for paper, stage in work:
        times[paper][stage] = statistics.median(row[paper, stage] for row in rounds)
    return times

"""Each method's time at 256², from a new painting and a photo to a picture."""

import statistics
import time

import torch
from plan import JOHNSON_PAINTING, SEEDS
from work import SIDE, square

import impasto
from impasto.media.tensors import to_tensor
from impasto.networks.published import PublishedMeta
from impasto.networks.style_model import StyleModel
from impasto.networks.summary import Summary
from impasto.ops.colour import Palette
from impasto.options.painting import parse_options
from impasto.runtime.context import Runtime
from impasto.samples import PHOTOS
from impasto.weights.networks import read_meta, read_style_file, shipped

_ROUNDS = 7


def _seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


@torch.no_grad()
def measure_times(bench):
    """Median seconds. The networks take turns, so that drift in the machine touches all alike."""
    runtime = Runtime.of(parse_options({"device": bench.device}))
    device, dtype, vgg = runtime.device, runtime.dtype, runtime.vgg()
    images = square(PHOTOS / "coffee.jpg"), square(JOHNSON_PAINTING)
    photo, painting = (to_tensor(image).to(device) for image in images)
    noise = torch.randn(1, 1, SIDE, SIDE, device=device)

    def apply(model):
        # Fetching the result waits for a GPU to finish.
        return model.to(device, dtype)(photo, Palette.of(photo), noise).cpu()

    def through(meta):
        def work():
            summary = Summary.of(vgg, painting)
            return apply(StyleModel(meta.architecture, meta(summary), summary.palette))

        return work

    def method(name, **options):
        return lambda: impasto.paint(
            *images, method=name, device=bench.device, patches=False, **options
        )

    johnson = read_style_file(bench.weights(f"johnson-gram-{SEEDS[0]}")).to(device, dtype)
    quick = {
        # Time does not depend on the weights' values, so these four are untrained.
        **{
            f"{paper}, b = {width}": through(PublishedMeta(width, style_input).to(device))
            for width in (8, 32)
            for paper, style_input in (("Shen", "meanvar"), ("Liu", "gram"))
        },
        "The shipped compact network": through(read_meta(shipped("meta"), device)),
        "Johnson, b = 16, already trained": lambda: apply(johnson),
        "`-m adain`": method("adain"),
        "`-m swap --inverse`": method("swap", inverse=True),
    }
    rounds = [{name: _seconds(work) for name, work in quick.items()} for _ in range(_ROUNDS + 1)]
    times = {name: statistics.median(row[name] for row in rounds[1:]) for name in quick}
    return times | {f"`-m {name}`": _seconds(method(name)) for name in ("swap", "gatys")}

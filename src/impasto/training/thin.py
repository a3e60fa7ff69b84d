"""Teaching the thin network to give VGG-16's features."""

import random
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from impasto.files import Inputs, Output
from impasto.networks.thin import IMITATED, STRIDES, WIDTH, Thin
from impasto.networks.vgg import Vgg, stride
from impasto.ops.colour import grey
from impasto.ops.filters import gaussian
from impasto.ops.resample import size_of
from impasto.ops.statistics import gram
from impasto.options.training import ThinOptions
from impasto.progress import OnProgress, Progress, ignore
from impasto.runtime.context import Runtime
from impasto.training.data import PictureSet, pictures_under, random_crop, seeded
from impasto.training.optimisers import Muon
from impasto.version import __version__
from impasto.weights.file import Stored, write_weights
from impasto.weights.networks import in_float16

_SIDE, _BATCH = 96, 8
_CROPS_FOR_AXES = 128
_KERNEL_RATE, _OTHER_RATE = 0.03, 0.003
_WARM_UP_STEPS = 30
# Added to a feature's energy, which is 1 on average. Errors count relative to the sum, since the
# losses compare directions, and calm paint has faint features.
_FAINT = 0.1


def train_thin(
    photos: Path,
    paintings: Path,
    output: Path,
    options: ThinOptions,
    on_progress: OnProgress = ignore,
) -> None:
    runtime, folders = Runtime.of(options, on_progress), (photos, paintings)
    files = [pictures_under(folder) for folder in folders]
    inputs = Inputs([*files[0], *files[1], options["backbone"]])
    target = Output(output, inputs, "replace" if options["overwrite"] else "refuse").check()
    sets = [PictureSet(*given, runtime.device) for given in zip(folders, files, strict=True)]
    teacher = runtime.vgg16(floats=True).classic(in_levels=False)
    lessons = _lessons(teacher, sets, options, on_progress)
    network, errors = _fitted(lessons, options, runtime, on_progress)
    record = {
        "version": __version__,
        "settings": {name: dict(options)[name] for name in ("crops", "steps", "seed")},
        "pictures": sum(len(pictures.paths) for pictures in sets),
        "errors": errors,
    }
    write_weights(Stored("thin", {}, in_float16(network), record), target)


def _crop(sets: Sequence[PictureSet], rng: random.Random) -> Tensor:
    """Often recoloured or noisy, as a picture is while it is optimised."""
    picture = rng.choices(sets, [len(pictures.paths) for pictures in sets])[0].draw(rng)
    zoom = rng.uniform(128, 480) / min(size_of(picture))
    crop = random_crop(picture, _SIDE, zoom, rng).rot90(rng.randrange(4), (2, 3))
    if rng.random() < 0.4:
        crop = grey(crop).lerp(crop[:, rng.sample(range(3), 3)], rng.uniform(1, 2))
    if rng.random() < 0.4:
        noise = torch.randn(1, rng.choice((1, 3)), _SIDE, _SIDE).to(crop)
        noise = gaussian(noise, rng.uniform(0.2, 1.3))
        crop = crop + rng.uniform(0, 0.05) * noise / noise.std()
    return crop.clamp(0, 1)


@torch.no_grad()
def _lessons(
    teacher: Vgg, sets: Sequence[PictureSet], options: ThinOptions, on_progress: OnProgress
) -> list[list[Tensor]]:
    """Batches of crops, each followed by its features along the teacher's principal axes."""
    torch.manual_seed(options["seed"])
    rng = seeded(options["seed"])

    def taught(count: int) -> tuple[Tensor, list[list[Tensor]]]:
        crops = torch.cat([_crop(sets, rng) for _ in range(count)])
        found = teacher(crops, [*chain(*IMITATED.values())])
        return crops, [
            [F.avg_pool2d(found[layer], STRIDES[name] // stride(layer)) for layer in layers]
            for name, layers in IMITATED.items()
        ]

    axes = [*map(_principal_kernel, taught(min(_CROPS_FOR_AXES, options["crops"]))[1])]
    lessons, total = [], -(-options["crops"] // _BATCH)
    for number in range(total):
        crops, maps = taught(_BATCH)
        joined = (torch.cat(layers, 1) for layers in maps)
        lessons.append([crops, *map(F.conv2d, joined, axes, strict=True)])
        on_progress(Progress("seeing", number + 1, total))
    return lessons


def _principal_kernel(layers: Sequence[Tensor]) -> Tensor:
    """From these layers, joined, to their principal components, whose energies add up to 1.
    Each layer counts the same."""
    gains = torch.cat([x.float().square().sum(1).mean().rsqrt().expand(x.shape[1]) for x in layers])
    products = gram(torch.cat([*layers], 1).float()).mean(0) * gains.outer(gains)
    energies, directions = torch.linalg.eigh(products.cpu())
    kernel: Tensor = directions[:, -WIDTH:].T * gains.cpu() / energies[-WIDTH:].sum().sqrt()
    return kernel[..., None, None].to(layers[0])


def _fitted(
    lessons: Sequence[Sequence[Tensor]],
    options: ThinOptions,
    runtime: Runtime,
    on_progress: OnProgress,
) -> tuple[Thin, list[float]]:
    """With each layer's relative squared error over the last steps."""
    network, steps = Thin().to(runtime.device), options["steps"]
    kernels = [weight for weight in network.parameters() if weight.shape[2:] > (1, 1)]
    for kernel in kernels:
        nn.init.kaiming_normal_(kernel)
    others = [weight for weight in network.parameters() if all(weight is not k for k in kernels)]
    for weight in others:
        weight.data *= 0.1
    optimisers = {
        _KERNEL_RATE: Muon(kernels, _KERNEL_RATE, decay=0.02),
        _OTHER_RATE: torch.optim.Adam(others, _OTHER_RATE, (0.9, 0.95)),
    }
    recent = torch.zeros(len(STRIDES), device=runtime.device)
    for step in range(steps):
        crops, *wanted = lessons[step % len(lessons)]
        with torch.autocast(runtime.device.type, enabled=runtime.dtype != torch.float32):
            found = network(crops).values()
        errors = torch.stack([*map(_relative_error, found, wanted, strict=True)])
        network.zero_grad()
        errors.sum().backward()
        share = min((step + 1) / _WARM_UP_STEPS, 1, 1.5 * (1 - step / steps))
        for rate, optimiser in optimisers.items():
            optimiser.param_groups[0]["lr"] = share * rate
            optimiser.step()
        recent.lerp_(errors.detach(), max(0.01, 1 / (step + 1)))
        on_progress(Progress("fitting", step + 1, steps, f"error {recent.mean():.3f}"))
    return network, [round(error, 3) for error in recent.tolist()]


def _relative_error(found: Tensor, wanted: Tensor) -> Tensor:
    error, energy = (x.square().sum(1).float() for x in (found - wanted, wanted))
    return (error / (energy + _FAINT)).mean()

"""From folders and settings to a finished weights file."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

from impasto.devices import float_type, vgg_type
from impasto.errors import OptionError
from impasto.media.folders import find_pictures
from impasto.methods.meta import generate
from impasto.methods.table import Trained
from impasto.networks.style_model import at_style_size
from impasto.progress import OnProgress, ignore
from impasto.samples import PHOTOS
from impasto.styles import read_painting
from impasto.training.data import OnSkip, PictureSet
from impasto.training.decoders import AdainTask, InverseTask
from impasto.training.fixed_styles import DumoulinTask, JohnsonTask
from impasto.training.folder import RunFolder
from impasto.training.loop import train
from impasto.training.meta import MetaTask
from impasto.training.settings import (
    TRAINERS,
    FixedStylesRecipe,
    ManyStylesRecipe,
    MetaRecipe,
    Recipe,
    Run,
    TuneRecipe,
)
from impasto.training.task import Task
from impasto.training.tune import TuneTask
from impasto.training.workers import join_workers
from impasto.weights.backbone import load_vgg16


def launch(
    name: str,
    recipe: Recipe,
    run: Run,
    photos: Path | None,
    paintings: Sequence[Path],
    output: Path,
    on_progress: OnProgress = ignore,
    on_skip: OnSkip = lambda _: None,
) -> None:
    """`paintings` is one folder for meta, adain and inverse, and pictures or folders otherwise."""
    model = recipe.model if isinstance(recipe, TuneRecipe) else None
    folder = RunFolder(output, run, [*paintings, *([Path(model)] if model else [])])
    recipe = folder.recipe_to_resume(recipe, TRAINERS[name].parse(name, None, {}))
    with join_workers(run.device) as workers:
        device = workers.device
        on_progress, on_skip = (
            (on_progress, on_skip) if workers.rank == 0 else (ignore, lambda _: None)
        )
        dtype = float_type(device, run.precision)
        photo_set = PictureSet(photos or PHOTOS, device, on_skip)
        vgg = load_vgg16(run.backbone, device, vgg_type(device, run.precision), on_progress)
        torch.manual_seed(recipe.seed)
        task: Task
        if isinstance(recipe, MetaRecipe):
            task = MetaTask(
                recipe, photo_set, PictureSet(paintings[0], device, on_skip), vgg, dtype
            )
        elif isinstance(recipe, ManyStylesRecipe):
            decoder = AdainTask if name == "adain" else InverseTask
            task = decoder(recipe, photo_set, PictureSet(paintings[0], device, on_skip), vgg, dtype)
        elif isinstance(recipe, FixedStylesRecipe) and name == "dumoulin":
            task = DumoulinTask(recipe, photo_set, _named(paintings, device), vgg, dtype)
        else:
            painting = read_painting(paintings[0], device)
            named = {paintings[0].stem: painting}
            if isinstance(recipe, FixedStylesRecipe):
                task = JohnsonTask(recipe, photo_set, named, vgg, dtype)
            else:
                assert isinstance(recipe, TuneRecipe)
                options = Trained(str(device), run.precision, run.backbone, model=model)
                generated = generate(painting, options, on_progress).to(device, dtype)
                task = TuneTask(recipe, photo_set, named, vgg, generated)
        train(task, run, folder, workers, on_progress)


def _named(sources: Sequence[Path], device: torch.device) -> dict[str, Tensor]:
    """Paintings by their file names, less the ending."""
    paintings: dict[str, Tensor] = {}
    for path in (
        p for source in sources for p in (find_pictures(source) if source.is_dir() else [source])
    ):
        if path.stem in paintings:
            raise OptionError(f"two paintings would both be named '{path.stem}'; rename {path}")
        paintings[path.stem] = at_style_size(read_painting(path, device))
    if not paintings:
        raise OptionError(f"{sources[0]} holds no painting")
    return paintings

"""From folders and settings to a finished weights file."""

import zlib
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from impasto.devices import float_type, vgg_type
from impasto.errors import OptionError
from impasto.files import exclusive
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
from impasto.training.folder import RunFolder, is_report
from impasto.training.identity import by_contents, by_pixels
from impasto.training.loop import train
from impasto.training.meta import MetaTask
from impasto.training.settings import (
    TRAINERS,
    FixedStylesRecipe,
    ManyStylesRecipe,
    Recipe,
    Run,
    TuneRecipe,
)
from impasto.training.task import Task
from impasto.training.tune import TuneTask
from impasto.training.workers import join_workers
from impasto.version import __version__
from impasto.weights.backbone import load_vgg16
from impasto.weights.file import KINDS, Stored, read_weights
from impasto.weights.shipped import resolve_init


def launch(
    name: str,
    given: Mapping[str, object],
    photos: Path | None,
    paintings: Sequence[Path],
    output: Path,
    on_progress: OnProgress = ignore,
    on_skip: OnSkip = lambda _: None,
) -> None:
    """`paintings` is one folder for meta, adain and inverse, and pictures or folders otherwise."""
    run, given = Run.take(given)
    photos, init = photos or PHOTOS, resolve_init(run.init, name)
    files = [path for source in paintings for path in _pictures(source)]
    inputs = [*files, *_pictures(photos), init, run.backbone, given.get("model")]
    folder = RunFolder(output, run, inputs)
    recipe = _recipe(name, given, init, folder.checkpoint)
    model = recipe.model if isinstance(recipe, TuneRecipe) else None
    with join_workers(run.device) as workers:
        device = workers.device
        on_progress, on_skip = (
            (on_progress, on_skip) if workers.rank == 0 else (ignore, lambda _: None)
        )
        dtype = float_type(device, run.precision)
        photo_set = PictureSet(photos, device, on_skip)
        vgg = load_vgg16(run.backbone, device, vgg_type(device, run.precision), on_progress)
        settings = {"task": name, **asdict(recipe), "photos": photo_set.fingerprint()}
        torch.manual_seed(recipe.seed)
        task: Task
        if isinstance(recipe, ManyStylesRecipe):
            painting_set = PictureSet(paintings[0], device, on_skip)
            kind: Any = {"meta": MetaTask, "adain": AdainTask, "inverse": InverseTask}[name]
            task = kind(recipe, photo_set, painting_set, vgg, dtype)
        elif isinstance(recipe, FixedStylesRecipe) and name == "dumoulin":
            task = DumoulinTask(recipe, photo_set, _named(files, device), vgg, dtype)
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
        many = isinstance(recipe, ManyStylesRecipe)
        settings["paintings"] = painting_set.fingerprint() if many else by_contents(files)
        if model:
            settings["model"] = by_contents([Path(model)])
        if folder.checkpoint and folder.checkpoint.record["version"] == "0.4.0" and not many:
            former = {"paintings": by_pixels(files, name == "dumoulin"), "model": model}
            config = folder.checkpoint.config
            config |= {k: settings[k] for k in former if k in config and config[k] == former[k]}
        folder.path.mkdir(parents=True, exist_ok=True)
        with nullcontext() if workers.rank else exclusive(folder.path, folder.path / ".lock"):
            folder.begin(settings)
            train(task, settings, run, folder, workers, on_progress)


def _pictures(source: Path) -> list[Path]:
    return [p for p in find_pictures(source) if not is_report(p)] if source.is_dir() else [source]


def _recipe(
    name: str, given: Mapping[str, object], init: Path | None, checkpoint: Stored | None
) -> Recipe:
    """Options left out go on as the checkpoint or the --init file was trained."""
    trainer, start = TRAINERS[name], None
    chosen = {key: value for key, value in given.items() if value is not None}
    if init:
        record = read_weights(init, *KINDS).record
        if record.get("settings", {}).get("task") == name:
            start = record["settings"] | {"model": None}
        # Under its own seed it would see the same samples again.
        chosen = {"seed": zlib.crc32(str(record.get("run")).encode())} | chosen
    if checkpoint and checkpoint.record["version"] != __version__:
        # Defaults and presets may have changed since it began.
        start = checkpoint.config | {"model": None} if checkpoint.config["task"] == name else start
        chosen = {k: v for k, v in given.items() if v is not None and k != "preset"}
    return trainer.parse(chosen, name, start)


def _named(paths: Sequence[Path], device: torch.device) -> dict[str, Tensor]:
    """Paintings by their file names, less the ending."""
    paintings: dict[str, Tensor] = {}
    for path in paths:
        if path.stem in paintings:
            raise OptionError(f"two paintings would both be named '{path.stem}'; rename {path}")
        paintings[path.stem] = at_style_size(read_painting(path, device))
    if not paintings:
        raise OptionError("give at least one painting: those folders hold none")
    return paintings

"""From folders and options to a finished weights file."""

import zlib
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path

import torch

from impasto.errors import OptionError
from impasto.files import exclusive, writing
from impasto.media.pictures.read import picture_size
from impasto.options.declare import declared, given_only
from impasto.options.training import MANY_STYLES, Recipe, parse_recipe, parse_run
from impasto.progress import OnProgress, ignore
from impasto.runtime.context import Runtime
from impasto.samples import PHOTOS
from impasto.training.data import PictureSet, pictures_under
from impasto.training.decoders import DecoderTask
from impasto.training.folder import RunFolder
from impasto.training.identity import by_contents, migrate
from impasto.training.loop import train
from impasto.training.meta import MetaTask
from impasto.training.named_styles import NamedStylesTask
from impasto.training.task import Task
from impasto.training.tune import TuneTask
from impasto.training.workers import join_workers
from impasto.version import __version__
from impasto.weights.file import KINDS, Stored, read_weights
from impasto.weights.networks import shipped

TASKS: Mapping[str, type[Task]] = {
    "meta": MetaTask,
    "adain": DecoderTask,
    "inverse": DecoderTask,
    "johnson": NamedStylesTask,
    "dumoulin": NamedStylesTask,
    "tune": TuneTask,
}


def launch(
    name: str,
    given: Mapping[str, object],
    photos: Path | None,
    paintings: Sequence[Path],
    output: Path,
    on_progress: OnProgress = ignore,
) -> None:
    """`paintings` is one folder for meta, adain and inverse, and pictures or folders otherwise."""
    run, photos = parse_run(given), photos or PHOTOS
    if run["init"] == "shipped" and not shipped(name).exists():
        raise OptionError(f"--init shipped: no {name} weights come with Impasto")
    init = shipped(name) if run["init"] == "shipped" else Path(run["init"]) if run["init"] else None
    photo_files = pictures_under(photos)
    files = [f for path in paintings for f in (pictures_under(path) if path.is_dir() else [path])]
    if name in ("johnson", "tune") and len(files) > 1:
        raise OptionError(f"{name} takes one painting, and {paintings[0]} holds {len(files)}")
    many = name in MANY_STYLES
    for path in [] if many else files:
        picture_size(path)  # A painting that was named must not be skipped.
    folder = RunFolder(
        output, run, [*files, *photo_files, init, run["backbone"], given.get("model")]
    )
    recipe = _recipe(name, given, init, folder.checkpoint)
    settings = {"task": name} | {key: getattr(recipe, key) for key in declared(Recipe, name)}

    with join_workers(Runtime.of(run, on_progress)) as workers:
        device, leads = workers.runtime.device, workers.rank == 0
        photo_set = PictureSet(photos, photo_files, device, leads)
        styles = PictureSet(paintings[0], files, device, leads, hold_out=many)
        settings["photos"] = photo_set.fingerprint()
        settings["paintings"] = styles.fingerprint() if many else by_contents(files)
        if recipe.model:
            settings["model"] = by_contents([Path(recipe.model)])
        if folder.checkpoint and not many:
            migrate(folder.checkpoint, settings, files, recipe.model)

        torch.manual_seed(recipe.seed)
        task = TASKS[name](name, recipe, photo_set, styles, workers.runtime)
        with writing(folder.path):
            folder.path.mkdir(parents=True, exist_ok=True)
        with exclusive(folder.path, folder.path / ".lock") if leads else nullcontext():
            folder.begin(settings)
            if not folder.checkpoint:
                task.start(init)
            train(task, settings, run, folder, workers, on_progress if leads else ignore)


def _recipe(
    name: str, given: Mapping[str, object], init: Path | None, checkpoint: Stored | None
) -> Recipe:
    """Options left out go on as the checkpoint or the --init file was trained."""
    given, earlier = given_only(given), {}
    if init:
        record = read_weights(init, *KINDS).record
        earlier = record.get("settings", {})
    if checkpoint and checkpoint.record["version"] != __version__:
        # Defaults and presets may have changed since it began.
        earlier, given = checkpoint.config, given | {"preset": None}
    elif init:
        # Under its own seed it would see the same samples again.
        given = {"seed": zlib.crc32(str(record.get("run")).encode())} | given
    return parse_recipe(
        name, given, earlier | {"model": None} if earlier.get("task") == name else None
    )

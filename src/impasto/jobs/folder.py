"""Painting every picture under a folder into a mirror of it."""

import hashlib
import logging
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from impasto.errors import ImpastoError, OutputError, PictureError, enough_memory, require
from impasto.files import Inputs, Output, exclusive, once_made, reading, writing
from impasto.jobs import ledger
from impasto.jobs.batch import Item, paint_here
from impasto.jobs.spec import JobSpec, digest
from impasto.media.pictures.folders import find_files
from impasto.media.pictures.formats import FORMATS
from impasto.media.pictures.raw import ADVICE, has_raw_name, raw_error
from impasto.progress import OnProgress, Progress


@dataclass
class Tally:
    folder: Path
    painted: int = 0
    skipped: int = 0
    errors: list[ImpastoError] = field(default_factory=list)
    passed_over: list[Path] = field(default_factory=list)
    """Raw files, whatever else is no picture, and linked folders."""

    @property
    def failed(self) -> int:
        return len(self.errors)


def paint_folder(
    source: Path,
    target: Path,
    spec: JobSpec,
    overwrite: bool,
    cluster: str | None,
    on_progress: OnProgress,
) -> Tally:
    target = once_made(target)
    if target.exists() and (not target.is_dir() or target in Inputs([source])):
        raise OutputError(f"cannot write to {target}: it must be a folder other than the input")
    if cluster:
        require("--cluster", "cluster", "distributed")
    paths, others = _sources(source)
    inputs, spec = Inputs([*paths, *spec.inputs()]), spec.settled()
    for style in spec.styles:
        if isinstance(style, str) and spec.options["method"] != "dumoulin":
            digest(Path(style))  # A mistyped style must not leave an empty folder behind.
    records, tally = ledger.Ledger(target, spec), Tally(target, passed_over=others)
    checked: set[Path] = set()

    def fail(error: ImpastoError) -> None:
        tally.errors.append(type(error)(error.message))  # Without the pictures of its traceback.
        logging.getLogger("impasto").warning("%s", error.message)

    def output(name: str) -> Output:
        found = Output(target / name, inputs, "replace" if overwrite else "refuse", target)
        with writing(found.path):
            found.path.parent.mkdir(parents=True, exist_ok=True)
        # A check lists its folder, which for every file would take quadratic time.
        if found.path.parent in checked:
            found.target()
        else:
            checked.add(found.check().path.parent)
        return found

    def pending() -> Iterator[tuple[Item, bytes]]:
        for path, name in _result_names(paths, source, spec.options["bits"]):
            try:
                with reading(path), enough_memory():
                    data = path.read_bytes()
                item = Item(str(path), name, hashlib.sha256(data).hexdigest())
                if records.is_done(Path(name), item.digest, by_this_release=overwrite):
                    tally.skipped += 1
                else:
                    output(name)
                    yield item, data
            except ImpastoError as error:
                fail(error)

    if cluster:
        from impasto.jobs.cluster import paint_on_cluster

        outcomes = paint_on_cluster(cluster, spec, pending(), on_progress)
    else:
        outcomes = paint_here(spec, pending(), on_progress)
    with exclusive(target, lock := target / ledger.FOLDER / "lock"):
        Output(lock.with_name("entry"), inputs).check()
        for item, outcome in outcomes:
            try:
                if isinstance(outcome, ImpastoError):
                    raise outcome
                result = output(item.name)
                # The entry goes first, so a kill between the two leaves no result without one.
                records.note(Path(item.name), item.digest, outcome)
                result.write(outcome)
                tally.painted += 1
            except ImpastoError as error:
                fail(error)
            done, total = tally.painted + tally.failed, max(1, len(paths) - tally.skipped)
            on_progress(Progress("Painting the folder", done, total))
    return tally


def _sources(folder: Path) -> tuple[list[Path], list[Path]]:
    """The pictures to paint, and the files that are passed over."""
    pictures, others = find_files(folder)
    paths = [path for path in pictures if not ledger.is_result(path, folder)]
    raw = [*filter(has_raw_name, others)]
    if not paths:
        raise (
            raw_error(raw[0])
            if raw
            else PictureError(f"cannot paint {folder}: it holds no picture")
        )
    if raw:
        which = f"{raw[0]} and {len(raw) - 1} more" if raw[1:] else raw[0]
        logging.getLogger("impasto").warning("passing over camera raw (%s); %s", which, ADVICE)
    return paths, others


def _result_names(paths: list[Path], folder: Path, bits: int) -> Iterator[tuple[Path, str]]:
    """Each keeps its source's whole name, and adds .png if that format cannot be written."""
    names = [f"{path.relative_to(folder)}{'.png' * (bits == 16)}" for path in paths]
    taken = {name.casefold() for name in names}
    for path, name in zip(paths, names, strict=True):
        if Path(name).suffix.lower() not in FORMATS:
            while (name := f"{name}.png").casefold() in taken:
                pass
        yield path, name

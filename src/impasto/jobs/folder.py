"""Painting every picture under a folder into a mirror of it."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from impasto.errors import ImpastoError, OutputError, PictureError, enough_memory, require
from impasto.files import Inputs, Output, exclusive, reading, writing
from impasto.jobs import ledger
from impasto.jobs.batch import Item, paint_here
from impasto.jobs.order import Order, digest
from impasto.media.folders import find_pictures
from impasto.methods.table import METHODS
from impasto.progress import OnProgress, Progress


@dataclass
class Tally:
    painted: int = 0
    skipped: int = 0
    failed: int = 0


def paint_folder(
    source: Path,
    target: Path,
    order: Order,
    overwrite: bool,
    cluster: str | None,
    on_progress: OnProgress,
    on_problem: Callable[[str], None],
) -> Tally:
    if target.exists() and (not target.is_dir() or target.samefile(source)):
        raise OutputError(f"cannot write to {target}: it must be a folder other than the input")
    if cluster:
        require("--cluster", "cluster", "distributed")
    paths = [path for path in find_pictures(source) if not ledger.is_result(path, source)]
    if not paths:
        raise PictureError(f"cannot paint {source}: it holds no picture")
    for style in order.styles if METHODS[order.method].styles != "names" else []:
        digest(Path(style))  # A mistyped style must not leave an empty folder behind.
    inputs, records, tally = Inputs([*paths, *order.files()]), ledger.Ledger(target, order), Tally()
    checked: set[Path] = set()

    def report() -> None:
        on_progress(
            Progress(
                "Painting the folder",
                tally.painted + tally.failed,
                max(1, len(paths) - tally.skipped),
            )
        )

    def fail(error: ImpastoError) -> None:
        tally.failed += 1
        on_problem(str(error))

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
        for path in paths:
            # A result keeps its source's whole name, so two can never collide.
            name = f"{path.relative_to(source)}{'.png' if order.finish.bits == 16 else ''}"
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

        outcomes = paint_on_cluster(cluster, order, pending(), on_progress)
    else:
        outcomes = paint_here(order, pending(), on_progress)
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
            report()
    return tally

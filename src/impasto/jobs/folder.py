"""Painting every picture under a folder into a mirror of it."""

import hashlib
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from impasto.errors import ImpastoError, OutputError, PictureError, require
from impasto.files import check_output, reading
from impasto.jobs import ledger
from impasto.jobs.batch import Item, paint_here
from impasto.jobs.order import Order
from impasto.media.folders import find_pictures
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
    paths = find_pictures(source, lambda folder: not _holds_results(folder, target))
    if not paths:
        raise PictureError(f"cannot paint {source}: it holds no picture")
    inputs = {path.resolve() for path in (*paths, *order.files())}
    records, tally = ledger.Ledger(target, order.fingerprint()), Tally()
    check_output(target / ledger.FOLDER / "entry")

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

    def check_free(name: Path) -> None:
        if (target / name).resolve() in inputs:
            raise OutputError(f"cannot write {target / name}: it is also an input")
        if os.path.lexists(target / name) and not overwrite:
            raise OutputError(
                f"cannot write {target / name}: it exists and was not made "
                "from this source in this way; --overwrite replaces it"
            )

    def pending() -> Iterator[tuple[Item, bytes]]:
        for path in paths:
            # A result keeps its source's whole name, so two can never collide.
            name = Path(f"{path.relative_to(source)}{'.png' if order.finish.bits == 16 else ''}")
            try:
                with reading(path):
                    data = path.read_bytes()
                item = Item(path, name, hashlib.sha256(data).hexdigest())
                if records.is_done(name, item.digest):
                    tally.skipped += 1
                else:
                    check_free(name)
                    yield item, data
            except ImpastoError as error:
                fail(error)

    if cluster:
        from impasto.jobs.cluster import paint_on_cluster

        outcomes = paint_on_cluster(cluster, order, pending(), on_progress)
    else:
        outcomes = paint_here(order, pending(), on_progress)
    for item, outcome in outcomes:
        try:
            if isinstance(outcome, ImpastoError):
                raise outcome
            check_free(item.name)
            records.save(item.name, item.digest, outcome)
            tally.painted += 1
        except ImpastoError as error:
            fail(error)
        report()
    return tally


def _holds_results(folder: Path, target: Path) -> bool:
    return folder.resolve() == target.resolve() or os.path.isdir(folder / ledger.FOLDER)

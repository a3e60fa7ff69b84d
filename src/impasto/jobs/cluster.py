"""A batch on a Dask cluster. Files travel as bytes, so workers need no shared disk."""

import os
import tempfile
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError
from copy import copy
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from distributed import Client, KilledWorker, as_completed
from distributed.comm.core import CommClosedError

from impasto.errors import ClusterError, ImpastoError, cause
from impasto.files import Output
from impasto.jobs.batch import Item, Outcome, paint_item
from impasto.jobs.spec import JobSpec
from impasto.options.painting import FILE_OPTIONS
from impasto.progress import OnProgress, Progress

if TYPE_CHECKING:
    from impasto.painting.pipeline import Pipeline

_CONNECT_SECONDS = 10
_IN_FLIGHT_PER_THREAD = 2


@dataclass(frozen=True)
class Parcel:
    """A job with the contents of the files that it names."""

    fingerprint: str
    spec: JobSpec
    files: dict[str, bytes]

    def unpack(self, folder: Path) -> JobSpec:
        places = {name: folder / f"{n}{Path(name).suffix}" for n, name in enumerate(self.files)}
        for name, place in places.items():
            Output(place).write(self.files[name])

        def moved(source: Any) -> Any:
            return str(places.get(source, source)) if isinstance(source, str) else source

        options: Any = {
            k: moved(v) if k in FILE_OPTIONS else v for k, v in self.spec.options.items()
        }
        return replace(self.spec.with_sources(moved), options=options)


_lock = threading.Lock()
_prepared: dict[str, tuple[Pipeline, JobSpec, Any]] = {}


def _paint_on_worker(parcel: Parcel, item: Item, data: bytes) -> bytes | ImpastoError:
    with _lock:  # A worker encodes the style once, whatever its number of threads.
        if parcel.fingerprint not in _prepared:
            folder = tempfile.TemporaryDirectory(prefix="impasto-")
            spec = parcel.unpack(Path(folder.name))
            _prepared.clear()
            _prepared[parcel.fingerprint] = spec.prepare(), spec, folder
        pipeline, spec, _keep_alive = _prepared[parcel.fingerprint]
    return paint_item(pipeline, spec, item, data)


def paint_on_cluster(
    address: str, spec: JobSpec, work: Iterable[tuple[Item, bytes]], on_progress: OnProgress
) -> Iterator[Outcome]:
    names = [source for source in spec.inputs() if isinstance(source, str)]
    parcel = Parcel(
        spec.fingerprint(),
        spec,
        {name: Path(name).read_bytes() for name in names if os.path.isfile(name)},
    )
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ClusterError(
            f"cannot reach the Dask scheduler at {address}: {cause(error)}"
        ) from error
    with client:
        # Submitted, not scattered: the scheduler can then give it again to any new worker.
        shared = client.submit(copy, parcel, key=f"impasto-{parcel.fingerprint}")
        remaining = iter(work)
        items: dict[object, Item] = {}
        running = as_completed(loop=client.loop)

        def top_up() -> None:
            room = _IN_FLIGHT_PER_THREAD * max(1, sum(client.nthreads().values())) - len(items)
            for item, data in islice(remaining, max(0, room)):
                future = client.submit(_paint_on_worker, shared, item, data, pure=False)
                items[future.key] = item
                running.add(future)

        try:
            if not client.nthreads():
                on_progress(Progress("Waiting for a Dask worker", 0, 1))
            top_up()
            for future in running:
                item = items.pop(future.key)
                try:
                    yield item, future.result()
                except KilledWorker:
                    yield item, ClusterError(f"cannot paint {item.source}: its workers died")
                top_up()
        except Exception as error:
            # Without its scheduler, the client raises errors of every type.
            lost = client.status != "running" or isinstance(error, CommClosedError)
            if not (lost or isinstance(error, OSError | CancelledError | ImportError)):
                raise
            reason = "its scheduler is gone" if lost else cause(error)
            raise ClusterError(
                f"the cluster at {address} failed: {reason}; run again to go on"
            ) from error

"""A batch on a Dask cluster. Files travel as bytes, so workers need no shared disk."""

import tempfile
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from distributed import Client, KilledWorker, as_completed

from impasto.errors import ClusterError, ImpastoError, cause
from impasto.files import Output
from impasto.jobs.batch import Item, Outcome, paint_item
from impasto.jobs.order import Order
from impasto.methods.table import FILE_OPTIONS
from impasto.progress import OnProgress, Progress

if TYPE_CHECKING:
    from impasto.api import Painter

_CONNECT_SECONDS = 10
_IN_FLIGHT_PER_THREAD = 2


@dataclass(frozen=True)
class Parcel:
    """An order with the contents of the files that it names."""

    fingerprint: str
    order: Order
    files: dict[str, bytes]

    def unpack(self, folder: Path) -> Order:
        places = {name: folder / f"{n}{Path(name).suffix}" for n, name in enumerate(self.files)}
        for name, place in places.items():
            Output(place).write(self.files[name])

        def moved(name: str) -> str:
            return str(places.get(name, name))

        order = self.order
        changed = {
            key: moved(file) for key in FILE_OPTIONS if (file := getattr(order.options, key, None))
        }
        return replace(
            order,
            styles=tuple(map(moved, order.styles)),
            masks=tuple(map(moved, order.masks)),
            options=replace(order.options, **changed),  # type: ignore[arg-type]
        )


_lock = threading.Lock()
_prepared: dict[str, tuple["Painter", Order, Any]] = {}


def _paint_on_worker(parcel: Parcel, item: Item, data: bytes) -> bytes | ImpastoError:
    with _lock:  # A worker encodes the style once, whatever its number of threads.
        if parcel.fingerprint not in _prepared:
            folder = tempfile.TemporaryDirectory(prefix="impasto-")
            order = parcel.unpack(Path(folder.name))
            _prepared.clear()
            _prepared[parcel.fingerprint] = order.painter(), order, folder
        painter, order, _keep_alive = _prepared[parcel.fingerprint]
    return paint_item(painter, order, item, data)


def paint_on_cluster(
    address: str, order: Order, work: Iterable[tuple[Item, bytes]], on_progress: OnProgress
) -> Iterator[Outcome]:
    parcel = Parcel(
        order.fingerprint(), order, {name: Path(name).read_bytes() for name in order.files()}
    )
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ClusterError(
            f"cannot reach the Dask scheduler at {address}: {cause(error)}"
        ) from error
    with client:
        # Submitted, not scattered: the scheduler can then give it again to any new worker.
        shared = client.submit(_identity, parcel, key=f"impasto-{parcel.fingerprint}")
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
                    yield (
                        item,
                        ClusterError(f"cannot paint {item.source}: each worker that tried it died"),
                    )
                top_up()
        except (OSError, CancelledError, ImportError) as error:
            raise ClusterError(
                f"the cluster at {address} failed: {cause(error)}; run again to go on"
            ) from error


def _identity(parcel: Parcel) -> Parcel:
    return parcel

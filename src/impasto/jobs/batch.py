"""One picture of a batch, from a file's bytes to a file's bytes, wherever it is painted."""

import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from impasto.errors import ImpastoError, enough_memory
from impasto.jobs.order import Order
from impasto.media.read import read_stream, result_size
from impasto.media.write import encode_result, output_format
from impasto.progress import OnProgress, ignore

if TYPE_CHECKING:
    from impasto.api import Painter


@dataclass(frozen=True)
class Item:
    """Paths are text here: a worker on another system cannot unpickle a `Path`."""

    source: str
    name: str
    """The result's path within the output folder."""
    digest: str


Outcome = tuple[Item, bytes | ImpastoError]


def paint_item(painter: "Painter", order: Order, item: Item, data: bytes) -> bytes | ImpastoError:
    try:
        with enough_memory():
            picture = read_stream(io.BytesIO(data), item.source)
            output_format(Path(item.name), result_size(picture.rgb.size, order.finish.size))
            result = painter.render(picture, order.finish, order.masks, ignore)
            return encode_result(result, Path(item.name))
    except ImpastoError as error:
        named = item.source in str(error)
        return error if named else type(error)(f"cannot paint {item.source}: {error}")


def paint_here(
    order: Order, work: Iterable[tuple[Item, bytes]], on_progress: OnProgress
) -> Iterator[Outcome]:
    painter = None
    for item, data in work:
        painter = painter or order.painter(on_progress)
        yield item, paint_item(painter, order, item, data)

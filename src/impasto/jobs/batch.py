"""One picture of a batch, from a file's bytes to a file's bytes, wherever it is painted."""

import io
import logging
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from impasto.errors import ImpastoError, enough_memory
from impasto.files import Output
from impasto.jobs.spec import JobSpec
from impasto.media.animation_read import animation_format
from impasto.media.clips import ANIMATION_OUTPUTS
from impasto.media.read import read_stream, result_size
from impasto.media.write import encode_result, output_format
from impasto.progress import OnProgress, ignore

if TYPE_CHECKING:
    from impasto.pipeline import Pipeline


@dataclass(frozen=True)
class Item:
    """Paths are text here: a worker on another system cannot unpickle a `Path`."""

    source: str
    name: str
    """The result's path within the output folder."""
    digest: str


Outcome = tuple[Item, bytes | ImpastoError]


def paint_item(
    pipeline: "Pipeline", spec: JobSpec, item: Item, data: bytes
) -> bytes | ImpastoError:
    try:
        with enough_memory():
            if animation_format(Path(item.source), io.BytesIO(data)):
                if (
                    find_spec("av")
                    and spec.options["bits"] == 8
                    and Path(item.name).suffix.lower() in ANIMATION_OUTPUTS
                ):
                    return _paint_animation(spec, item, data)
                logging.getLogger("impasto").warning("%s gives only its first frame", item.source)
            picture = read_stream(io.BytesIO(data), item.source)
            output_format(Path(item.name), result_size(picture.rgb.size, spec.options["size"]))
            result = pipeline.paint(picture, spec.masks, ignore)
            return encode_result(result, Path(item.name))
    except ImpastoError as error:
        named = item.source in error.message
        return error if named else type(error)(f"cannot paint {item.source}: {error.message}")


def _paint_animation(spec: JobSpec, item: Item, data: bytes) -> bytes:
    from impasto.jobs.video import paint_clip

    with tempfile.TemporaryDirectory(prefix="impasto-") as folder:
        source = Output(Path(folder, Path(item.name).name)).write(data)
        target = Output(source, if_taken="number")
        return paint_clip(source, target, spec, ignore).read_bytes()


def paint_here(
    spec: JobSpec, work: Iterable[tuple[Item, bytes]], on_progress: OnProgress
) -> Iterator[Outcome]:
    pipeline = None
    for item, data in work:
        pipeline = pipeline or spec.prepare(on_progress)
        yield item, paint_item(pipeline, spec, item, data)

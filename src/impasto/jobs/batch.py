"""One picture of a batch, from a file's bytes to a file's bytes, wherever it is painted."""

import io
import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from importlib.util import find_spec
from itertools import chain, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from impasto.errors import ImpastoError, enough_memory
from impasto.files import Output
from impasto.jobs.spec import JobSpec
from impasto.media.clips.animation_read import animation_format
from impasto.media.clips.detect import ANIMATION_OUTPUTS, VIDEO_MODULES
from impasto.media.pictures.prints import print_size
from impasto.media.pictures.read import Picture, read_stream
from impasto.media.pictures.write import Result, encode_result, output_format
from impasto.options.painting import OPTIMISING
from impasto.progress import OnProgress, ignore

if TYPE_CHECKING:
    from impasto.painting.pipeline import Pipeline


@dataclass(frozen=True)
class Item:
    """Paths are text here: a worker on another system cannot unpickle a `Path`."""

    source: str
    name: str
    """The result's path within the output folder."""
    digest: str


Outcome = tuple[Item, bytes | ImpastoError]
_State = tuple[Item, object]


def paint_item(pipeline: Pipeline, spec: JobSpec, item: Item, data: bytes) -> bytes | ImpastoError:
    state: _State = item, data
    for step in (partial(_read, spec), partial(_paint, pipeline, spec), _encode):
        state = _attempt(step, state)
    return cast(Outcome, state)[1]


def _attempt(step: Callable[[Item, Any], object], state: _State) -> _State:
    """An error takes the place of the result, and of every later step's."""
    item, given = state
    try:
        with enough_memory():
            return state if isinstance(given, ImpastoError) else (item, step(item, given))
    except ImpastoError as error:
        named = item.source in error.message
        return item, error if named else type(error)(f"cannot paint {item.source}: {error.message}")


def _read(spec: JobSpec, item: Item, data: bytes) -> Picture | bytes:
    """An animation stays as its file's bytes."""
    if animation_format(Path(item.source), io.BytesIO(data)):
        kept = Path(item.name).suffix.lower() in ANIMATION_OUTPUTS
        if kept and all(map(find_spec, VIDEO_MODULES)) and spec.options["bits"] == 8:
            return data
    picture = read_stream(io.BytesIO(data), item.source)
    output_format(Path(item.name), print_size(picture.size, spec.options))
    return picture


def _paint(
    pipeline: Pipeline, spec: JobSpec, item: Item, source: Picture | bytes
) -> Result | bytes:
    if isinstance(source, bytes):
        return _paint_animation(pipeline, spec, item, source)
    return pipeline.paint(pipeline.read(source), spec.masks, ignore)


def _encode(item: Item, result: Result | bytes) -> bytes:
    return result if isinstance(result, bytes) else encode_result(result, Path(item.name))


def _paint_animation(pipeline: Pipeline, spec: JobSpec, item: Item, data: bytes) -> bytes:
    from impasto.jobs.video import ClipJob, paint_clip

    with tempfile.TemporaryDirectory(prefix="impasto-") as folder:
        source = Output(Path(folder, Path(item.name).name)).write(data)
        target = Output(source, if_taken="number")
        return paint_clip(ClipJob(source, spec, pipeline=pipeline), target, ignore).read_bytes()


def paint_here(
    spec: JobSpec, work: Iterable[tuple[Item, bytes]], on_progress: OnProgress
) -> Iterator[Outcome]:
    """While one picture is painted, the next is read and the last encoded."""
    prepare = cache(partial(spec.prepare, on_progress))
    if spec.options["method"] in OPTIMISING:  # Too slow to gain, or to keep a result waiting.
        yield from ((item, paint_item(prepare(), spec, item, data)) for item, data in work)
        return
    with ThreadPoolExecutor(2) as pool:
        reads = (pool.submit(_attempt, partial(_read, spec), state) for state in work)
        ahead = (future.result() for future, _ in pairwise(chain(reads, [None])) if future)
        unwritten: deque[Future[Any]] = deque()
        try:
            for state in ahead:
                painted = _attempt(partial(_paint, prepare(), spec), state)
                unwritten.append(pool.submit(_attempt, _encode, painted))
                if len(unwritten) > 1:
                    yield unwritten[0].result()
                    unwritten.popleft()
        except KeyboardInterrupt:  # What is finished is still written.
            yield from (future.result() for future in unwritten)
            raise
        yield from (future.result() for future in unwritten)

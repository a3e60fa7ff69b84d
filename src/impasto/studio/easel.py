"""The pipeline's stages, each kept for as long as the fields that it follows from stay."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import torch
from PIL import Image
from torch import Tensor

from impasto.errors import enough_memory
from impasto.jobs.spec import JobSpec
from impasto.media.pictures.read import Picture, Source
from impasto.media.pictures.tensors import to_tensor
from impasto.options.painting import FileOptions, HardwareOptions, parse_options
from impasto.painting.default.scene import Scene
from impasto.painting.photo import Photo
from impasto.painting.pipeline import Pipeline, Sketch, add_detail, lay_strokes, see, sketch
from impasto.painting.prepared import Prepared
from impasto.painting.seeing.sight import Sight
from impasto.painting.styles import needs_photo
from impasto.progress import OnProgress, Progress
from impasto.runtime.context import Runtime
from impasto.studio.library import Library
from impasto.studio.store import Store
from impasto.studio.work import Work

_OF_SCENE = ("photo", "brush")
_OF_SKETCH = (*_OF_SCENE, "abstraction", "likeness", "seed")
_OF_PIPELINE = ("method", "blend", "keep_color", "patches")


class Easel:
    def __init__(self, library: Library, hardware: HardwareOptions) -> None:
        self.library, self.hardware = library, hardware
        self.runtime = Runtime.of(parse_options(hardware))
        self._pipelines: Store[Pipeline] = Store(2)
        self._styles: Store[Prepared] = Store(2)
        self._sights: Store[Sight] = Store(6)
        self._glimpses: Store[Sight] = Store(2)
        self._scenes: Store[Scene] = Store(6)
        # Without their styles, which are large. Refined ones are dear, so others never oust them.
        self._sketches: list[Store[Callable[..., Sketch]]] = [Store(8), Store(8)]
        self._laid: Store[Tensor] = Store(3)

    @contextmanager
    def working(self) -> Iterator[None]:
        with enough_memory(), self.runtime.turn(), torch.no_grad():
            yield

    def photo(self, work: Work, shown: Picture | None = None) -> Photo:
        """At the size that is `shown`, but composed from the same pixels as the command's."""
        shown = shown or self.library[work.photo.id].preview
        whole = self.library.whole(work.photo.id) if work.patches else None
        return Photo(shown, self.options(work), self.runtime.device, whole)

    def options(self, work: Work) -> FileOptions:
        return {**work.options(), **self.hardware}

    def sight(self, work: Work) -> Sight:
        def look() -> Sight:
            base = self.photo(work.model_copy(update={"patches": True})).base_image
            with self.working():
                return Sight.of(to_tensor(base).to(self.runtime.device), self.runtime.dino())

        self._glimpses[work.photo.id] = sight = self._sights.made((work.photo.id, work.brush), look)
        return sight

    def glimpse(self, work: Work) -> Sight | None:
        """The photo as it was last seen, with whatever brush."""
        return self._glimpses.get(work.photo.id)

    def pipeline(self, work: Work, part: Callable[[], Source | None]) -> Pipeline:
        def prepare() -> Pipeline:
            chosen = {k: v for k, v in work.options().items() if k in _OF_PIPELINE}
            paintings = [self.library[painting.id].data for painting in work.paintings]
            parts: Sequence[Source] = [] if (first := part()) is None else [first, "auto"]
            options = parse_options(chosen | self.hardware)
            return JobSpec(paintings, options, style_masks=parts[: len(paintings)]).prepare()

        return self._pipelines.made(work.key(), prepare)

    def sketch(
        self,
        work: Work,
        pipeline: Pipeline,
        on_progress: OnProgress,
        show: Callable[[Tensor], Image.Image],
    ) -> Sketch:
        """`show` makes a picture of the sketch so far."""
        style = self._style(work, pipeline)

        def draw() -> Callable[..., Sketch]:
            on_progress(Progress("Looking at the photo", 0, 1))
            scene = self._scene(work, style)
            on_progress(Progress("Composing", 0, 1))
            photo = self._sitter(work, pipeline)

            def report(stage: str, done: float, total: float, so_far: Tensor | None) -> None:
                shown = None if so_far is None else partial(show, so_far)
                on_progress(Progress(stage, done, total, preview=shown))

            with self.working():
                drawn = sketch(photo, style, report, scene)
            return partial(Sketch, **{k: v for k, v in vars(drawn).items() if k != "style"})

        kept = self._sketches[work.refined].made(_sketch_key(work), draw)(style=style)
        # Later stages may write over the picture.
        return replace(kept, level=replace(kept.level, picture=kept.level.picture.clone()))

    def drawn(self, work: Work) -> Tensor | None:
        """The sketch's picture, if it has been made."""
        found = self._sketches[work.refined].get(_sketch_key(work))
        return found(style=None).level.picture if found else None

    def laid(self, work: Work, photo: Photo, start: Sketch, on_progress: OnProgress) -> Tensor:
        """The sketch, carried to the size of a preview's `photo`."""
        enlarge = lay_strokes if start.style.paint else add_detail

        def report(stage: str, done: float, total: float, _: Tensor | None) -> None:
            on_progress(Progress(stage, done, total))

        make = partial(enlarge, photo, start, None, report)
        with self.working():
            return self._laid.made((_sketch_key(work), photo.size), make)

    def _sitter(self, work: Work, pipeline: Pipeline) -> Photo:
        """The photo as the command would compose from it."""
        if work.patches:
            return replace(self.photo(work), sight=self.sight(work))
        return pipeline.read(self.library.whole(work.photo.id), self.options(work))

    def _style(self, work: Work, pipeline: Pipeline) -> Prepared:
        if not needs_photo(pipeline.options):
            return pipeline.prepared(None, 0)[0]
        key = work.key(*_OF_SCENE) if work.patches else _sketch_key(work)
        with self.working():
            return self._styles.made(
                key, lambda: pipeline.prepared(self._sitter(work, pipeline), 0)[0]
            )

    def _scene(self, work: Work, style: Prepared) -> Scene | None:
        if not (paint := style.paint):
            return None
        photo = replace(self.photo(work), sight=self.sight(work))
        with self.working():
            return self._scenes.made(work.key(*_OF_SCENE), lambda: see(photo, paint))


def _sketch_key(work: Work) -> str:
    """Without patches, the command composes from the photo at the result's size."""
    return work.key(*_OF_SKETCH, *(() if work.patches else ("size", "dpi")))

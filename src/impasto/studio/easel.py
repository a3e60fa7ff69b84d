"""A work as the pipeline takes it, with room to keep its stages from one request to the next."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from impasto.jobs.spec import JobSpec
from impasto.media.pictures.read import Picture, Source
from impasto.options.painting import FileOptions, HardwareOptions, parse_options
from impasto.painting.photo import Photo
from impasto.painting.pipeline import Pipeline
from impasto.painting.stages import ATLAS, ENLARGE, MATCH, RECOLOUR, SEE, SKETCH, Kept
from impasto.runtime.context import Runtime
from impasto.store import Store
from impasto.studio.library import Library
from impasto.studio.work import Work

_OF_PIPELINE = ("method", "blend", "keep_color", "patches")


class Easel:
    def __init__(self, library: Library, hardware: HardwareOptions) -> None:
        self.library, self.hardware = library, hardware
        self.runtime = Runtime.of(parse_options(hardware))
        self._pipelines: Store[Pipeline] = Store(2)
        shared: Kept = {SEE: Store(6), RECOLOUR: Store(2), MATCH: Store(6)}
        # Refined sketches are dear, so others never oust them.
        self._kept = {refined: {**shared, SKETCH: Store(8)} for refined in (False, True)}
        # A print's would take hundreds of megabytes.
        self._only_previews: Kept = {ENLARGE: Store(3), ATLAS: Store(6)}

    def photo(self, work: Work) -> Photo:
        """As the command reads it."""
        whole, kept = self.library.whole(work.photo.id), self._kept[work.refined]
        return Photo(whole, self.options(work), self.runtime, kept, work.photo.id)

    def preview(self, work: Work, shown: Picture) -> Photo:
        photo = self.photo(work)
        return replace(photo, shown=shown, kept={**photo.kept, **self._only_previews})

    def options(self, work: Work) -> FileOptions:
        return {**work.options(), **self.hardware}

    def pipeline(self, work: Work, part: Callable[[], Source | None]) -> Pipeline:
        def prepare() -> Pipeline:
            chosen = {k: v for k, v in work.options().items() if k in _OF_PIPELINE}
            paintings = [self.library[painting.id].data for painting in work.paintings]
            parts: Sequence[Source] = [] if (first := part()) is None else [first, "auto"]
            options = parse_options(chosen | self.hardware)
            spec = JobSpec(paintings, options, style_masks=parts[: len(paintings)])
            return spec.prepare(name=work.key())

        return self._pipelines.made(work.key(), prepare)

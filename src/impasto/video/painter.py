"""A clip's frames in order: paint from keyframes, laid on the footage, and faded as it is."""

from collections.abc import Generator, Sequence
from itertools import repeat, zip_longest

import numpy as np
from PIL import Image

from impasto.media.pictures.read import Picture, Source
from impasto.media.pictures.tensors import to_tensor
from impasto.options.painting import FileOptions
from impasto.painting.canvas import Canvas
from impasto.painting.photo import Photo
from impasto.painting.pipeline import Pipeline
from impasto.runtime.context import Runtime
from impasto.video.ahead import Checkpoint, ahead
from impasto.video.footage import Footage, Frame
from impasto.video.grid import Pixels
from impasto.video.keyframes import Painted
from impasto.video.masks import clip_masks
from impasto.video.own import Own, laid_over
from impasto.video.render import rendered
from impasto.video.track import Carried, track

# The frames that the tracking may be ahead: enough to be drawn while a keyframe is painted.
_LEAD = 32


class ClipPainter:
    """To be called with each of the footage's first so many `frames` in turn, and then closed.
    Without a pipeline, it only carries the user's `own` keyframes."""

    def __init__(
        self,
        footage: Footage,
        frames: int,
        options: FileOptions,
        pipeline: Pipeline | None,
        masks: Sequence[Source] = (),
        own: Own | None = None,
    ) -> None:
        self._grid, self._options, self._moments = footage.grid, options, iter(footage.moments)
        self._runtime = pipeline.runtime if pipeline else Runtime.of(options)
        self._masks = clip_masks(masks, footage, options, self._runtime)

        def tracked(checkpoint: Checkpoint) -> Generator[list[list[Carried]]]:
            styles = [
                track(footage, Painted(pipeline, len(masks), n), checkpoint)
                if pipeline
                else repeat([])
                for n in range(max(1, len(masks)))
            ]
            for above in own.carried(checkpoint) if own else repeat([]):
                yield [laid_over(next(style), above) for style in styles]

        self._styles = ahead(tracked, frames, _LEAD)

    def close(self) -> None:
        self._styles.close()

    def __call__(self, picture: Picture) -> Picture:
        frame = Frame(next(self._moments), picture, self._grid)
        if not self._options["strength"]:
            return frame.faded
        styles, masks, fade = next(self._styles), next(self._masks), frame.moment.fade
        if fade.empty or not styles[0]:
            return frame.faded
        pixels = self._laid([rendered(shown, frame) for shown in styles], frame, masks)
        if fade.gain < 1 or fade.blank:
            pixels = fade.redo(pixels, frame.pixels, np.asarray(frame.faded.rgb))
        return Picture(Image.fromarray(pixels), frame.faded.alpha)

    def _laid(self, paints: list[Pixels], frame: Frame, masks: list[Image.Image]) -> Pixels:
        """Strength and masks come last, so that where footage shows it is this frame's own."""
        photo = Photo(
            frame.picture, {**self._options, "bits": 8}, self._runtime, shown=frame.picture
        )
        if not (masks or photo.luminance_only or photo.options["strength"] < 1):
            return paints[0]
        canvas = Canvas(photo)
        for paint, mask in zip_longest(paints, masks):
            canvas.lay(to_tensor(Image.fromarray(paint)), mask)
        return canvas.result.pixels

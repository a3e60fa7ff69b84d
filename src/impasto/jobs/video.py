"""Painting a clip, one frame in memory at a time."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from impasto.api import Painter, Shot
from impasto.errors import OptionError
from impasto.files import Output
from impasto.jobs.fades import NO_FADE, Fade, Fades
from impasto.jobs.order import Order
from impasto.jobs.steady import Steadier
from impasto.media.clip_write import ClipOutput
from impasto.media.frames import Frame
from impasto.media.read import Picture, read_picture
from impasto.media.video_read import open_clip
from impasto.methods.table import Finish
from impasto.progress import OnProgress, Progress, ignore

# Below this share of a fade a frame is mostly rounding error, which must not set a shot's look.
_TOO_FAINT = 0.1


class FramePainter:
    """Paints frames in order: statistics hold within a shot, and strokes follow the motion."""

    def __init__(self, painter: Painter, finish: Finish, masks: Sequence[Picture] = ()) -> None:
        self._painter, self._finish, self._masks = painter, finish, masks
        self._steadier, self._shot = Steadier(), Shot()

    def __call__(self, picture: Picture, fade: Fade = NO_FADE) -> NDArray[Any]:
        if fade.gain < _TOO_FAINT:
            self._steadier = Steadier()
        if fade.gain == 1:
            return self._steadied(picture)
        faded = np.asarray(picture.rgb)
        if fade.gain == 0:
            return faded
        whole = fade.undo(faded)
        return fade.redo(self._steadied(replace(picture, rgb=Image.fromarray(whole))), whole, faded)

    def _steadied(self, picture: Picture) -> NDArray[Any]:
        source = np.asarray(picture.rgb)
        motion = self._steadier.track(source)
        if motion is None:
            self._shot = Shot()
        else:
            down, across = self._shot.travel + motion.pan
            self._shot.travel = down, across
        finish = replace(self._finish, size=None)
        painted = self._painter.render(picture, finish, self._masks, ignore, self._shot).pixels
        if finish.strength == 1 and not self._masks:
            return self._steadier.blend(painted, motion)
        # Where the footage shows through, it must not be smeared: only the paint is steadied.
        paint = ((painted.astype(np.int16) - source) // 2 + 128).astype(np.uint8)
        change = self._steadier.blend(paint, motion).astype(np.int16) - paint
        return np.where(
            painted == source, painted, (painted + 2 * change).clip(0, 255).astype(np.uint8)
        )


def paint_video(
    source: Path,
    target: Output,
    order: Order,
    on_progress: OnProgress = ignore,
    painter: Painter | None = None,
) -> Path:
    if order.finish.bits != 8:
        raise OptionError("--bits does not apply to a video")
    with open_clip(source) as clip:
        output = ClipOutput(target, clip, order.finish.size)
        paint = FramePainter(
            painter or order.painter(on_progress), order.finish, [*map(read_picture, order.masks)]
        )
        fades, done = Fades(clip.thumbnails()), 0
        with output.open() as writer:
            for item in clip:
                if not isinstance(item, Frame):
                    writer.add_sound(item)
                    continue
                picture = item.picture.resized(output.size)
                painted = Image.fromarray(paint(picture, fades[done]))
                writer.add_frame(replace(item, picture=Picture(painted, picture.alpha)))
                done += 1
                on_progress(Progress("Painting the video", done, len(fades)))
    return output.path

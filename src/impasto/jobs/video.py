"""Painting a clip, one frame in memory at a time."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from impasto.api import Painter, Shot
from impasto.errors import OptionError
from impasto.jobs.order import Order
from impasto.jobs.steady import Steadier
from impasto.media.read import Picture, read_picture, result_size
from impasto.media.video_read import Frame, open_clip
from impasto.media.video_write import container_for, write_clip
from impasto.methods.table import Finish
from impasto.progress import OnProgress, Progress, ignore


class FramePainter:
    """Paints frames in order: statistics hold within a shot, and strokes follow the motion."""

    def __init__(self, painter: Painter, finish: Finish, masks: Sequence[Picture] = ()) -> None:
        self._painter, self._finish, self._masks = painter, finish, masks
        self._steadier, self._shot = Steadier(), Shot()

    def __call__(self, picture: Picture) -> NDArray[Any]:
        if self._finish.size:
            # Even sides, which every player can show.
            width, height = (
                max(2, side // 2 * 2) for side in result_size(picture.rgb.size, self._finish.size)
            )
            picture = picture.resized((width, height))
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


def paint_video(source: Path, target: Path, order: Order, on_progress: OnProgress = ignore) -> None:
    if order.finish.bits != 8:
        raise OptionError("--bits does not apply to a video")
    container_for(target)
    with open_clip(source) as clip:
        paint = FramePainter(
            order.painter(on_progress), order.finish, [*map(read_picture, order.masks)]
        )
        with write_clip(target, clip) as writer:
            for item in clip:
                if isinstance(item, Frame):
                    writer.add_frame(paint(item.picture), item)
                    seconds = float((item.pts + item.duration) * clip.time_base)
                    on_progress(
                        Progress("Painting the video", seconds, max(clip.seconds, seconds, 1e-3))
                    )
                else:
                    writer.add_sound(item)

"""Flicker against painting each frame alone, and what the video pipeline adds to the network.

Flicker is the mean difference between a frame and the last one moved along the source's motion,
where that motion explains the source. The flow is Farnebäck's, which the product does not use.
"""

import argparse
import time
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np
from measure import PAINTING, describe_machine, seconds

from impasto.api import Painter
from impasto.jobs.order import Order
from impasto.jobs.steady import Steadier
from impasto.jobs.video import paint_video
from impasto.media.video_read import Frame, open_clip
from impasto.methods.table import Finish, Trained


def pictures(path):
    with open_clip(path) as clip:
        yield from (np.asarray(item.picture.rgb) for item in clip if isinstance(item, Frame))


def flicker(source, results):
    errors, last = [], None
    for frames in zip(pictures(source), *map(pictures, results), strict=True):
        if last:
            now, before = (cv2.cvtColor(f[0], cv2.COLOR_RGB2GRAY) for f in (frames, last))
            flow = cv2.calcOpticalFlowFarneback(now, before, None, 0.5, 4, 15, 3, 5, 1.2, 0)
            mode = cv2.INTER_CUBIC | cv2.WARP_RELATIVE_MAP
            gaps = [
                cv2.absdiff(a, cv2.remap(b, flow, None, mode)).mean(2)
                for a, b in zip(frames, last, strict=True)
            ]
            explained = gaps[0] < 8
            errors.append([gap[explained].mean() for gap in gaps])
        last = frames
    return np.nanmean(errors, 0)


def timed_video(source, target, order):
    """The whole job's time, and the part of it spent inside the painter."""
    inside, render = [], Painter.render

    def timed(*arguments):
        start = time.perf_counter()
        result = render(*arguments)
        inside.append(time.perf_counter() - start)
        return result

    with patch.object(Painter, "render", timed):
        return seconds(lambda: paint_video(source, target, order)), sum(inside), len(inside)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip", type=Path)
    parser.add_argument("folder", type=Path, help="for the results")
    parser.add_argument("--style", default=str(PAINTING))
    arguments = parser.parse_args()
    describe_machine()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    alone, steady = (arguments.folder / f"{name}.mp4" for name in ("alone", "steady"))
    order = Order((arguments.style,), "meta", Trained(), Finish())
    # With every frame taken for a cut, each is painted alone, through the same encoder.
    with patch.object(Steadier, "track", return_value=None):
        _, network, count = timed_video(arguments.clip, alone, order)
    total, inside, _ = timed_video(arguments.clip, steady, order)
    print(
        f"{count} frames: {total / count:.3f} s each; {total / inside - 1:.0%} more than the time in the "
        f"painter, and {total / network - 1:.0%} more than painting each alone"
    )
    source, each, ours = flicker(arguments.clip, [alone, steady])
    print(
        f"Flicker in levels: source {source:.2f}, each alone {each:.2f}, steadied {ours:.2f} ({ours / each:.2f}×)"
    )

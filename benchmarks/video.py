"""Flicker against painting each frame alone.

Flicker is the mean difference between a painted frame and the last one moved along the source's
motion, before encoding. It is taken on a clip, and on a pan whose motion is known exactly.
"""

import argparse
from itertools import islice, pairwise
from pathlib import Path

import cv2
import numpy as np
from measure import PAINTING, PHOTO, describe_machine
from PIL import Image

import impasto
from impasto.jobs.frame_painter import FramePainter
from impasto.jobs.spec import JobSpec
from impasto.media.clips.video_read import open_clip
from impasto.media.pictures.read import Picture
from impasto.options.painting import parse_options

PAN = (2.6, 0.9)


def gap(now, before, flow):
    moved = cv2.remap(before, flow, None, cv2.INTER_CUBIC | cv2.WARP_RELATIVE_MAP)
    return cv2.absdiff(now, moved).mean(2)


def estimated_flow(before, now):
    """Farnebäck's, which the product does not use; zero where stillness explains as much."""
    greys = (cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in (now, before))
    flow = cv2.calcOpticalFlowFarneback(*greys, None, 0.5, 4, 15, 3, 5, 1.2, 0)
    gain = cv2.blur(gap(now, before, 0 * flow) - gap(now, before, flow), (15, 15))
    return flow * (gain > 0.5)[..., None]


def report_flicker(name, frames, flows):
    steady = FramePainter(JobSpec([PAINTING], parse_options({"patches": False})).prepare())
    painter = impasto.prepare(PAINTING, patches=False)
    alone = [np.asarray(painter(frame)) for frame in frames]
    steadied = [steady(Picture(Image.fromarray(frame))) for frame in frames]
    explained = [gap(b, a, flow) < 8 for (a, b), flow in zip(pairwise(frames), flows, strict=True)]

    def flicker(clip):
        steps = zip(pairwise(clip), flows, explained, strict=True)
        return np.mean([gap(b, a, flow)[where].mean() for (a, b), flow, where in steps])

    each, ours = flicker(alone), flicker(steadied)
    print(f"Flicker on {name}: alone {each:.2f} levels, steadied {ours:.2f} ({ours / each:.2f}×)")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip", type=Path)
    parser.add_argument("--frames", type=int, default=30, help="for the flicker")
    arguments = parser.parse_args()
    describe_machine()
    with open_clip(arguments.clip) as clip:
        frames = [np.asarray(picture.rgb) for picture in islice(clip.pictures(), arguments.frames)]
    report_flicker("the clip", frames, [estimated_flow(*pair) for pair in pairwise(frames)])
    photo = Image.open(PHOTO)
    corners = [np.multiply(PAN, n) for n in range(30)]
    pan = [np.asarray(photo.resize((480, 270), box=(x, y, x + 480, y + 270))) for x, y in corners]
    report_flicker("a pan", pan, [np.full((270, 480, 2), PAN, np.float32)] * 29)

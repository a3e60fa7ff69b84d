"""Flicker, on average and at its worst single step, where a pop would show.

A step is the mean difference between a painted frame and the last one moved along the source's
motion, before encoding. It is taken on a clip, and on a pan whose motion is known exactly. This
uses only the public interface, so it also measures earlier releases.
"""

import argparse
import tempfile
from itertools import islice, pairwise
from pathlib import Path

import av
import cv2
import numpy as np
from measure import PAINTING, PHOTO, describe_machine
from PIL import Image, ImageOps, ImageSequence

import impasto

FRAME_MS = 40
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


def painted(frames, style, patches):
    """Through animated PNGs, which lose nothing, but merge frames that are equal."""
    with tempfile.TemporaryDirectory() as folder:
        source, (first, *rest) = Path(folder, "in.apng"), map(Image.fromarray, frames)
        first.save(source, save_all=True, append_images=rest, duration=FRAME_MS, compress_level=1)
        path = impasto.paint_video(source, style, Path(folder, "out.apng"), patches=patches)
        with Image.open(path) as result:
            return [
                np.asarray(frame.convert("RGB"))
                for frame in ImageSequence.Iterator(result)
                for _ in range(round(frame.info["duration"] / FRAME_MS))
            ]


def report_flicker(name, frames, flows, arguments):
    results = pairwise(painted(frames, arguments.style, arguments.patches))
    steps = [
        gap(now, before, flow)[gap(b, a, flow) < 8].mean()
        for (a, b), (before, now), flow in zip(pairwise(frames), results, flows, strict=True)
    ]
    print(
        f"Flicker on {name}: mean {np.mean(steps):.2f} levels, "
        f"worst {max(steps):.2f} at frame {np.argmax(steps) + 1}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip", type=Path)
    parser.add_argument("--frames", type=int, default=48, help="of the clip, and of the pan")
    parser.add_argument("--style", default=PAINTING)
    parser.add_argument("--no-patches", dest="patches", action="store_false", default=None)
    arguments = parser.parse_args()
    describe_machine()
    with av.open(arguments.clip) as clip:
        decoded = islice(clip.decode(video=0), arguments.frames)
        frames = [frame.to_ndarray(format="rgb24") for frame in decoded]
    flows = [estimated_flow(*pair) for pair in pairwise(frames)]
    report_flicker("the clip", frames, flows, arguments)
    corners = [np.multiply(PAN, n) for n in range(arguments.frames)]
    photo = ImageOps.cover(Image.open(PHOTO), tuple((corners[-1] + (481, 271)).astype(int)))
    pan = [np.asarray(photo.resize((480, 270), box=(x, y, x + 480, y + 270))) for x, y in corners]
    flows = [np.full((270, 480, 2), PAN, np.float32)] * (len(pan) - 1)
    report_flicker("a pan", pan, flows, arguments)

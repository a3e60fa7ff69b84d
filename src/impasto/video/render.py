"""A frame from carried keyframes. What they cannot show is taken from the footage."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from impasto.video.carry import Keyframe
from impasto.video.draw import Layer, Texture, drawn
from impasto.video.footage import Frame
from impasto.video.grid import (
    Pixels,
    added,
    as_bytes,
    blurred,
    by_cell,
    enlarged,
    grown,
    largest,
    mixed,
    ramp,
)
from impasto.video.hues import hues_for
from impasto.video.track import Carried

# In 8-bit levels. A broad change below the first is noise. Detail that the paint misses is added
# to it between the next two, and takes its place between the last two.
_NOISE, _MISSED, _FALSE = 1.5, (6, 24), (30, 70)
_MOST_FOOTAGE = 0.9


def layers(shown: Sequence[Carried], part: Callable[[Keyframe], Texture]) -> list[Layer]:
    return [Layer(part(one.key), one.pointers.offsets, one.share) for one in shown]


def rendered(shown: Sequence[Carried], frame: Frame) -> Pixels:
    paint = drawn(layers(shown, lambda key: key.texture), frame.grid.zoom)
    now, footage = shown[0].pointers.guide, shown[0].pointers.shown
    hues, tint = shown[0].key.hues, shown[0].pointers.taken(shown[0].key.tint)
    for one in shown[1:]:
        assert one.share is not None
        footage = mixed(footage, one.pointers.shown, enlarged(one.share))
        tint = mixed(tint, one.pointers.taken(one.key.tint), one.share)
        hues = hues + one.share.mean() * (one.key.hues - hues)
    size = blurred(largest(cv2.absdiff(now, footage)).astype(np.float32), 0.8)
    if size.max() < _NOISE:
        return paint
    hue = hues_for(now, hues)
    gap = cv2.subtract(now, footage, dtype=cv2.CV_32F) + hue - hues_for(footage, hues)
    change = mixed(light_of(gap), gap, ramp(size, *_MISSED))
    paint = added(paint, frame.grid.enlarged(as_bytes(change)))
    false = blurred(grown(_MOST_FOOTAGE * ramp(size, *_FALSE)), 0.8)
    if false.max() > 0.05:
        lighter = enlarged(blurred(cv2.transform(tint, np.full((3, 3), 1 / 3)), 2))
        _put_footage(paint, frame, as_bytes(hue + lighter), false)
    return paint


def light_of(gap: Pixels) -> Pixels:
    """Its broad part."""
    broad = blurred(by_cell(gap), 1)
    return enlarged(broad - np.clip(broad, -_NOISE, _NOISE))


def _put_footage(paint: Pixels, frame: Frame, tint: Pixels, share: Pixels) -> None:
    """At full size, so that a counter or a caption can be read."""
    zoom, (height, width) = frame.grid.zoom, frame.grid.size
    places = grown((by_cell(share) > 0.004).astype(np.uint8))
    outlines, _ = cv2.findContours(places, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    share, stride = share.copy(), len(share) // len(places)
    for outline in outlines:
        left, top, across, down = (stride * n for n in cv2.boundingRect(outline))
        if zoom * top >= height or zoom * left >= width:
            continue
        small = np.s_[top : top + down, left : left + across]
        box = np.s_[zoom * top : zoom * (top + down), zoom * left : zoom * (left + across)]
        rows, columns = paint[box].shape[:2]
        own, weight = (enlarged(x[small], zoom)[:rows, :columns] for x in (tint, share))
        footage = frame.picture.rgb.crop(
            (zoom * left, zoom * top, zoom * left + columns, zoom * top + rows)
        )
        paint[box] = mixed(paint[box], added(np.asarray(footage), own), weight)
        share[small] = 0  # Boxes may overlap.

"""Sizes, which are (height, width) throughout. Pillow and OpenCV take them reversed."""

import math

Size = tuple[int, int]


def scaled(size: Size, factor: float) -> Size:
    return max(1, round(size[0] * factor)), max(1, round(size[1] * factor))


def span(size: Size) -> float:
    """The long side of a 4 : 3 picture with that area, by which a panorama is measured."""
    return math.sqrt(4 / 3 * size[0] * size[1])


def cells_of(size: Size, side: int) -> Size:
    """How many squares of that side cover it."""
    return -(-size[0] // side), -(-size[1] // side)


def with_area(size: Size, area: float) -> Size:
    return scaled(size, (area / (size[0] * size[1])) ** 0.5)


def spelled(size: Size) -> str:
    """Width first, as people write it."""
    return f"{size[1]} × {size[0]}"

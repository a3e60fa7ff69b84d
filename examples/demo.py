"""A portrait, a landscape, a pet and a detail at 100%, all by the defaults."""

import argparse

from PIL import Image, ImageOps

import impasto
from impasto.samples import EXAMPLES, PAINTINGS, PHOTOS

HEIGHT, GAP, INSET = 520, 8, 130


def tile(photo, painting, result):
    """The result, with its photo and its painting small in the corners."""
    shown = ImageOps.contain(result, (9 * HEIGHT, HEIGHT), Image.Resampling.LANCZOS)
    for path, side in ((photo, 0), (PAINTINGS / f"{painting}.jpg", 1)):
        small = ImageOps.expand(ImageOps.contain(Image.open(path), (INSET, INSET)), 2, "white")
        shown.paste(small, (side * (shown.width - small.width), HEIGHT - small.height))
    return shown


def demo():
    pairs = [
        (EXAMPLES / "lake.jpg", "wheat-field"),
        (EXAMPLES / "dog.jpg", "starry-night"),
        (PHOTOS / "astronaut.jpg", "metzinger"),
    ]
    results = [impasto.paint(photo, painting, size=2048) for photo, painting in pairs]
    lake, dog, portrait = (tile(*pair, result) for pair, result in zip(pairs, results, strict=True))
    width = lake.width + GAP + dog.width
    sheet = Image.new("RGB", (width, 2 * HEIGHT + GAP), "white")
    detail = results[0].crop((700, 200, 700 + width - portrait.width - GAP, 200 + HEIGHT))
    sheet.paste(lake, (0, 0))
    sheet.paste(dog, (lake.width + GAP, 0))
    sheet.paste(portrait, (0, HEIGHT + GAP))
    sheet.paste(detail, (portrait.width + GAP, HEIGHT + GAP))
    return sheet


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output")
    output = parser.parse_args().output
    demo().save(output, quality=88)
    print(output)

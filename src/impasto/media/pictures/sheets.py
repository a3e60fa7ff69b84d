"""Labelled contact sheets."""

import math
import unicodedata
from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont, ImageOps

Cell = tuple[str | Sequence[str], Image.Image]
"""A label, or its several lines, and a picture."""

_GAP, _LINE, _SWATCH = 8, 18, 56
_SHAPE = 16 / 10


def draw_sheet(
    cells: Sequence[Cell], columns: int, swatches: Sequence[Image.Image | None] = ()
) -> Image.Image:
    """Pictures in rows at their own size. Below each is its label, after its swatch if any."""
    font = ImageFont.load_default(15)
    captions = [
        _caption([label] if isinstance(label, str) else label, swatch, font)
        for (label, _), swatch in zip(cells, swatches or [None] * len(cells), strict=True)
    ]
    pairs = [(image, caption) for (_, image), caption in zip(cells, captions, strict=True)]
    width = max(part.width for pair in pairs for part in pair) + _GAP
    below = max(caption.height for caption in captions) + _GAP
    rows = [pairs[start : start + columns] for start in range(0, len(pairs), columns)]
    heights = [max(image.height for image, _ in row) for row in rows]
    size = (width * len(rows[0]) + _GAP, sum(heights) + below * len(rows) + _GAP)
    sheet, top = Image.new("RGB", size, "white"), _GAP
    for row, height in zip(rows, heights, strict=True):
        for column, (image, caption) in enumerate(row):
            left = _GAP + column * width
            sheet.paste(
                image, (left, top + height - image.height), image if image.mode == "RGBA" else None
            )
            sheet.paste(caption, (left, top + height + 3))
        top += height + below
    return sheet


def columns_for(count: int, cell: Image.Image) -> int:
    """So many pictures like `cell` then make a sheet of about a screen's shape, with few gaps."""

    def misfit(columns: int) -> float:
        rows = math.ceil(count / columns)
        shape = columns * cell.width / (rows * cell.height)
        return abs(math.log(shape / _SHAPE)) + 2 * (columns * rows - count) / count

    return min(range(1, count + 1), key=misfit)


def printable(text: str) -> str:
    """On one line, with any control codes spelled out."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def with_inset(image: Image.Image, painting: Image.Image) -> Image.Image:
    """With the painting small in its corner."""
    image, side = image.copy(), max(2, round(max(image.size) / 4))
    image.paste(ImageOps.expand(ImageOps.contain(painting, (side, side)), (0, 0, 2, 2), "white"))
    return image


def _caption(
    lines: Sequence[str],
    swatch: Image.Image | None,
    font: ImageFont.FreeTypeFont | ImageFont.ImageFont,
) -> Image.Image:
    lines = [_without_accents(printable(line)) for line in lines]
    swatch = swatch and ImageOps.fit(swatch, (_SWATCH, _SWATCH))
    left, height = (_SWATCH + _GAP, _SWATCH) if swatch else (0, 0)
    width = left + math.ceil(max(map(font.getlength, lines)))
    caption = Image.new("RGB", (width, max(height, _LINE * len(lines))), "white")
    if swatch:
        caption.paste(swatch)
    for number, line in enumerate(lines):
        ImageDraw.Draw(caption).text((left, number * _LINE), line, "black", font)
    return caption


def _without_accents(text: str) -> str:
    """Pillow's own font draws a box for a letter that has one."""
    return "".join(c for c in unicodedata.normalize("NFD", text) if not unicodedata.combining(c))

"""Labelled contact sheets."""

from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont, ImageOps

_GAP, _CAPTION = 8, 26


def draw_sheet(cells: Sequence[tuple[str, Image.Image]], columns: int) -> Image.Image:
    """Pictures in rows at their own size, each with its label below."""
    font = ImageFont.load_default(15)
    width = max(max(image.width, round(font.getlength(label))) for label, image in cells) + _GAP
    rows = [cells[start : start + columns] for start in range(0, len(cells), columns)]
    heights = [max(image.height for _, image in row) for row in rows]
    size = (width * len(rows[0]) + _GAP, sum(heights) + _CAPTION * len(rows) + _GAP)
    sheet = Image.new("RGB", size, "white")
    pen, top = ImageDraw.Draw(sheet), _GAP
    for row, height in zip(rows, heights, strict=True):
        for column, (label, image) in enumerate(row):
            left = _GAP + column * width
            sheet.paste(
                image, (left, top + height - image.height), image if image.mode == "RGBA" else None
            )
            pen.text((left, top + height + 3), label, "black", font)
        top += height + _CAPTION
    return sheet


def with_inset(image: Image.Image, painting: Image.Image) -> Image.Image:
    """With the painting small in its corner."""
    image, side = image.copy(), max(2, round(max(image.size) / 4))
    image.paste(ImageOps.expand(ImageOps.contain(painting, (side, side)), (0, 0, 2, 2), "white"))
    return image

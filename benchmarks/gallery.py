"""The README's gallery and the guide's strengths, from the defaults and the bundled pictures."""

import argparse
from pathlib import Path

from PIL import Image, ImageOps

import impasto
from impasto.media.pictures.sheets import draw_sheet
from impasto.samples import PAINTINGS, PHOTOS

PAIRS = [("astronaut", "pere-tanguy"), ("rocket", "cafe-terrace"), ("chelsea", "harvest")]
CELL, PRINT = (390, 260), 1536


def row(photo, painting):
    photo, painting = PHOTOS / f"{photo}.jpg", PAINTINGS / f"{painting}.jpg"
    result = impasto.paint(photo, painting, size=PRINT)
    left, top = round(0.42 * result.width - CELL[0] / 2), round(0.27 * result.height - CELL[1] / 2)
    cells = {
        "Photo": Image.open(photo),
        "Painting": Image.open(painting),
        "impasto paint": result,
        f"At 100% of {PRINT:,} px": result.crop((left, top, left + CELL[0], top + CELL[1])),
    }
    fit = Image.Resampling.LANCZOS
    return [(k, ImageOps.fit(p, CELL, fit, centering=(0.5, 0.15))) for k, p in cells.items()]


def strengths():
    painter = impasto.prepare("cafe-terrace")
    results = {n / 4: painter(PHOTOS / "astronaut.jpg", strength=n / 4) for n in range(5)}
    return [(f"--strength {s:g}", result.crop((70, 0, 380, 310))) for s, result in results.items()]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    cells = [cell for pair in PAIRS for cell in row(*pair)]
    draw_sheet(cells, 4).save(folder / "gallery.jpg", quality=88)
    draw_sheet(strengths(), 5).save(folder / "strength.jpg", quality=88)

"""Score ways of painting on any photos and paintings, and draw what was scored.

Needs the `quality` extra. A way is a list of options, as in method=gatys,steps=20.
network=false leaves the meta network out of the default.
"""

import argparse
import json
import statistics
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

from PIL import ImageOps
from scoring import Scorer

import impasto
from impasto.media.pictures.folders import find_pictures
from impasto.media.pictures.read import read_picture
from impasto.media.pictures.sheets import draw_sheet, with_inset
from impasto.painting.default.aim import Aim
from impasto.samples import PAINTINGS, PHOTOS

WAYS = (
    "size=512 size=1536 network=false abstraction=0 network=false,abstraction=0 patches=false "
    "method=gatys method=swap,inverse=true method=adain method=liu method=shen"
)
COLUMNS = {"look": 3, "subject": 3, "close": 3, "style": 3, "content": 3, "palette": 1, "grid": 2}
_CELL, _MOST_DRAWN = 384, 24


def pairs(photos, paintings, each):
    """Every painting, with the next photos in turn."""
    return [
        (photos[(n * each + k) % len(photos)], painting)
        for n, painting in enumerate(paintings)
        for k in range(min(each, len(photos)))
    ]


def options(way):
    found = dict(part.split("=") for part in way.split(","))
    for name, value in found.items():
        with suppress(ValueError):
            found[name] = json.loads(value)
    return {"size": 512} | found


def paint(photo, style, network=True, **options):
    def bare(aim, painted):
        return aim.colours

    with patch.object(Aim, "underpainting", Aim.underpainting if network else bare):
        return impasto.paint(photo, style, **options)


def score(scorer, way, chosen, styles, sheets):
    rows, cells = [], []
    for photo, painting in chosen:
        style = styles / f"{painting.stem}.safetensors" if styles else painting
        result = paint(photo, style, **options(way))
        rows.append(scorer(photo, painting, result))
        small = ImageOps.contain(result, (_CELL, _CELL))
        label = f"look {rows[-1]['look']:.2f}, subject {rows[-1]['subject']:.2f}"
        cells += [(label, with_inset(small, read_picture(painting).rgb))][
            : _MOST_DRAWN - len(cells)
        ]
    if sheets:
        sheets.mkdir(parents=True, exist_ok=True)
        draw_sheet(cells, 4).save(sheets / f"{way.replace('/', '-')}.jpg", quality=90)
    return {name: statistics.mean(row[name] for row in rows) for name in rows[0]}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ways", nargs="*", default=WAYS.split(), help="by default, the manual's")
    parser.add_argument("--photos", type=Path, default=PHOTOS)
    parser.add_argument("--paintings", type=Path, default=PAINTINGS)
    parser.add_argument("--each", type=int, default=1, help="photos for each painting")
    parser.add_argument("--styles", type=Path, help="tuned files, named as their paintings are")
    parser.add_argument("--sheets", type=Path, metavar="FOLDER", help="draw one for each way")
    parser.add_argument("--every", type=int, default=3, help="take every Nth painting")
    arguments = parser.parse_args()
    photos, paintings = find_pictures(arguments.photos), find_pictures(arguments.paintings)
    if not (chosen := pairs(photos, paintings[:: arguments.every], arguments.each)):
        parser.error("there must be at least one photo and one painting")
    scorer = Scorer()
    print(f"| {len(chosen)} pairs | {' | '.join(COLUMNS)} |")
    for way in arguments.ways:
        means = score(scorer, way, chosen, arguments.styles, arguments.sheets)
        cells = [f"{means[k]:.{places}f}" if k in means else "" for k, places in COLUMNS.items()]
        print(f"| {way} | {' | '.join(cells)} |", flush=True)

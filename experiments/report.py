"""The trials' tables, and a picture for each claim."""

import json
from itertools import product

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from plan import SCHEDULES, STATISTICS, arm
from scores import read_losses
from work import REFERENCES, SHOWN, square

from impasto.files import Output
from impasto.media.pictures.charts import draw_curves
from impasto.media.pictures.sheets import draw_sheet
from impasto.media.pictures.write import write_image
from impasto.samples import PAINTINGS

_DECIMALS = {"gram": 2, "meanvar": 2, "content": 2, "colour": 1, "blobs": 1, "drift": 1}
_DECIMALS |= {"content wobble": 0, "style wobble": 0}
_FACTORS = {"Input": STATISTICS, "Loss": STATISTICS, "Schedule": tuple(SCHEDULES)}
_PAPERS = {"Liu's": ("gram", "gram"), "Shen's": ("meanvar", "meanvar")}


def _table(rows, sign=""):
    keys = [key for key in _DECIMALS if any(key in row for row in rows.values())]
    lines = [["", *map(str.capitalize, keys)], ["---"] * (len(keys) + 1)] + [
        [name, *(f"{row[k]:{sign}z.{_DECIMALS[k]}f}" if k in row else "" for k in keys)]
        for name, row in rows.items()
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def effects(scores):
    """For each factor, the mean change from its first level to its second, all else the same."""
    found, arms = {}, [*product(*_FACTORS.values())]
    for place, (factor, levels) in enumerate(_FACTORS.items()):
        first, second = ([scores[arm(*a)] for a in arms if a[place] == level] for level in levels)
        found[f"{factor}: {levels[0]} → {levels[1]}"] = {
            key: np.mean([b[key] - a[key] for a, b in zip(first, second, strict=True)])
            for key in first[0].keys() & _DECIMALS.keys()
        }
    return found


def _sheet(bench, runs, shown, *more):
    cells = []
    for index in shown:
        cells += [("painting", square(PAINTINGS / f"{SHOWN[index][1]}.jpg")), *more]
        cells += [(label, Image.open(bench.picture(name, index))) for label, name in runs.items()]
    return draw_sheet(cells, len(cells) // len(shown))


def _bars(times):
    image, font = Image.new("RGB", (760, 130), "white"), ImageFont.load_default(14)
    pen, longest = ImageDraw.Draw(image), max(sum(row.values()) for row in times.values())
    colours = ("#777777", "#d62728", "#ff7f0e", "#1f77b4")
    for top, (paper, row) in zip((10, 54), times.items(), strict=True):
        pen.text((8, top + 8), paper, "black", font)
        left = 60
        for n, ((stage, seconds), colour) in enumerate(zip(row.items(), colours, strict=True)):
            pen.rectangle((left, top, left := left + 620 * seconds / longest, top + 34), colour)
            pen.text((60 + 130 * n, 102), stage, colour, font)
        pen.text((left + 8, top + 8), f"{1000 * sum(row.values()):.0f} ms", "black", font)
    return image


def write_report(bench, trials, times):
    names = [*(trial.name for trial in trials), *REFERENCES]
    scores = {name: json.loads(bench.scores(name).read_text()) for name in names}
    text = f"{_table(scores)}\n\n{_table(effects(scores), '+')}\n\n{times}\n"
    Output(bench.folder / "tables.md").write(text.encode())

    runs = {f"{paper}, {s}": arm(*pair, s) for paper, pair in _PAPERS.items() for s in SCHEDULES}
    losses = {label: read_losses(bench.weights(name)) for label, name in runs.items()}
    curves = [
        (f"{term} loss", draw_curves({label: row[term] for label, row in losses.items()}))
        for term in ("content", "style")
    ]
    last = Image.new("RGB", (256, 256), tuple(scores[runs["Liu's, held"]]["last"]))
    shipped = {"-m liu": "liu", "-m shen": "shen"}
    pictures = {
        "blobs.jpg": _sheet(bench, shipped | {k: v for k, v in runs.items() if "mixed" in k}, [2]),
        "drift.jpg": _sheet(bench, runs, [0, 1], ("the last style's mean colour", last)),
        "curves.png": draw_sheet(curves, 2),
        "johnson.jpg": _sheet(bench, {loss: f"johnson-{loss}" for loss in STATISTICS}, [0]),
        "unseen.jpg": _sheet(bench, shipped | {"-m gatys --no-patches": "gatys"}, [0, 1]),
        "time.png": _bars(times),
    }
    for name, picture in pictures.items():
        write_image(picture, Output(bench.folder / f"claims-{name}"))
    return text

"""Draws the manual's pictures of the default. The guide's recipes are run as they are written."""

import re
import shlex
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

from PIL import Image, ImageOps

import impasto
from impasto.cli import main
from impasto.jobs.spec import JobSpec
from impasto.media.pictures.sheets import draw_sheet
from impasto.media.pictures.tensors import to_image
from impasto.methods.renderer import composed
from impasto.ops.colour import luminance
from impasto.options.painting import parse_options
from impasto.painting.default.aim import Aim
from impasto.progress import ignore
from impasto.samples import EXAMPLES, PHOTOS

DOCS = Path(__file__).resolve().parent
LAKE, DOG, SITTER = EXAMPLES / "lake.jpg", EXAMPLES / "dog.jpg", PHOTOS / "astronaut.jpg"


def save(name, cells, columns, height):
    fit = [
        (k, ImageOps.contain(p, (9 * height, height), Image.Resampling.LANCZOS)) for k, p in cells
    ]
    draw_sheet(fit, columns).save(DOCS / f"pictures/{name}.jpg", quality=85)


def stages():
    pipeline = JobSpec(["wheat-field"], parse_options({"size": 2048})).prepare()
    photo, latest = pipeline.read(LAKE), {}

    def note(stage, done, total, so_far):
        if so_far is not None:
            latest[stage] = so_far.clone()

    with pipeline.runtime.working():
        (painter,) = pipeline.painters(photo)
        aim = Aim.of(painter.scene(photo), luminance(photo.to_sketch), photo.options["likeness"])
        marks = composed(painter.underpainter, aim.colours, photo.options["seed"], note)
        painter.sketch(photo, note)
        steps = {
            "The photo": photo.to_sketch,
            "1. Seen: each part in its paint's colours": aim.colours,
            "2. The network's picture": marks,
            "The two together: the underpainting": aim.underpainting(marks),
            "3. Redrawn": latest["Redrawing"],
        }
    cells = [(label, to_image(picture)) for label, picture in steps.items()]
    save("stages", [*cells, ("4. In strokes", pipeline.paint(photo, [], ignore).image())], 3, 280)


def sweep(name, photo, painting, values, height, box=None):
    painter = impasto.prepare(painting)
    cells = [(f"--{name} {x:g}", painter(photo, size=1024, **{name: x}).crop(box)) for x in values]
    save(name, cells, len(values), height)


def recipes():
    guide = (DOCS / "guide.md").read_text("utf-8")
    found = re.findall(r"```sh\n([^`]*)```\n\n!\[.*\]\(pictures/(recipe-\w+)\.jpg\)", guide)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for name, path in {"me.jpg": SITTER, "lake.jpg": LAKE, "dog.jpg": DOG}.items():
            shutil.copy(path, name)
        for lines, name in found:
            commands = [shlex.split(line, comments=True)[1:] for line in lines.splitlines()]
            assert not any(map(main, commands))
            files = [commands[0][1], *(command[-1] for command in commands)]
            save(name, [(file, Image.open(file).convert("RGB")) for file in files], len(files), 340)


if __name__ == "__main__":
    stages()
    sweep("abstraction", LAKE, "starry-night", (0, 0.5, 1), 280)
    sweep("likeness", SITTER, "starry-night", (0, 0.4, 0.8, 1), 300, (230, 10, 670, 450))
    sweep("strength", DOG, "la-calanque", (0, 0.25, 0.5, 0.75, 1), 330)
    recipes()

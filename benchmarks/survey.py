"""The survey's figures again: Gatys against style swap, and a sweep of α/β."""

import argparse
import time
from pathlib import Path

from measure import PAINTING, PHOTO, describe_machine

import impasto
from impasto.media.pictures.sheets import draw_sheet

PAPER = {"method": "gatys", "preset": "paper"}
RUNS = {
    "α/β = 1e-5": (500, PAPER | {"content_weight": 1e-5}),
    "α/β = 1e-4, the preset": (500, PAPER),
    "α/β = 1e-3": (500, PAPER | {"content_weight": 1e-3}),
    "α/β = 1e-2": (500, PAPER | {"content_weight": 1e-2}),
    "Style swap": (100, {"method": "swap"}),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sheet", type=Path)
    parser.add_argument("--size", type=int, default=256)
    parser.add_argument("--backbone", default="vgg16")
    arguments = parser.parse_args()
    describe_machine()
    cells = []
    for name, (steps, options) in RUNS.items():
        painter = impasto.prepare(PAINTING, steps=steps, backbone=arguments.backbone, **options)
        start = time.process_time()
        # The sheet's font has no Greek.
        cells.append((name.replace("α/β =", "Gatys, ratio"), painter(PHOTO, size=arguments.size)))
        spent = time.process_time() - start
        print(f"{name}: {steps} steps, {spent / steps:.3f} s a step, {spent:.1f} s of processor")
    draw_sheet(cells, len(cells)).save(arguments.sheet, quality=90)

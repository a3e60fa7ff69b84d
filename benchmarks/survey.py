"""The survey's table again: Gatys for 500 steps against style swap for 100."""

import argparse
import time
from pathlib import Path

from measure import PAINTING, PHOTO, describe_machine

import impasto
from impasto.media.sheets import draw_sheet

RUNS = {
    "Gatys": (500, {"method": "gatys", "preset": "paper"}),
    "Style swap": (100, {"method": "swap"}),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sheet", type=Path)
    parser.add_argument("--size", type=int, default=256)
    parser.add_argument("--backbone", default="vgg16")
    arguments = parser.parse_args()
    describe_machine()
    cells, totals = [], []
    for name, (steps, options) in RUNS.items():
        painter = impasto.prepare(PAINTING, steps=steps, backbone=arguments.backbone, **options)
        start = time.perf_counter()
        cells.append((f"{name}, {steps} steps", painter(PHOTO, size=arguments.size)))
        totals.append(time.perf_counter() - start)
        print(f"{name}: {steps} steps, {totals[-1] / steps:.3f} s a step, {totals[-1]:.1f} s")
    print(f"Style swap is {totals[0] / totals[1]:.1f}× as fast")
    draw_sheet(cells, 2).save(arguments.sheet)

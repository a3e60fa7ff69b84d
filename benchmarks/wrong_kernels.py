"""Style files with each painting's palette but the next one's kernels, for quality.py --styles.

They show what the Gram matrices add to a colour match.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import impasto
from impasto.media.pictures.folders import find_pictures
from impasto.samples import PAINTINGS
from impasto.style_network import StyleNetwork

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("--paintings", type=Path, default=PAINTINGS)
    arguments = parser.parse_args()
    arguments.output.mkdir(parents=True, exist_ok=True)
    paintings = find_pictures(arguments.paintings)
    models = [impasto.prepare(path, patches=False).network().model() for path in paintings]
    for path, right, wrong in zip(paintings, models, [*models[1:], models[0]], strict=True):
        network = StyleNetwork(replace(wrong, palette=right.palette))
        network.save(arguments.output / f"{path.stem}.safetensors")

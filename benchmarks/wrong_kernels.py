"""Paint with the right palette but another painting's kernels, to show that the Grams matter.

The other painting is the next one in the style's folder.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import impasto
from impasto.media.folders import find_pictures
from impasto.style_network import StyleNetwork

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("photo", "style", "output"):
        parser.add_argument(name, type=Path)
    arguments = parser.parse_args()
    paintings = find_pictures(arguments.style.parent)
    other = paintings[(paintings.index(arguments.style) + 1) % len(paintings)]
    right, wrong = (impasto.prepare(path).network().model() for path in (arguments.style, other))
    impasto.paint(
        arguments.photo, StyleNetwork(replace(wrong, palette=right.palette)), size=512
    ).save(arguments.output)

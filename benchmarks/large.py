"""Time, peak memory and fine detail at print sizes. Further options go to `impasto paint`."""

import argparse
from pathlib import Path

import numpy as np
from measure import IMPASTO, PAINTING, describe_machine, run
from PIL import Image, ImageChops, ImageStat

Image.MAX_IMAGE_PIXELS = None


def fine_detail(image):
    """How many levels halving and enlarging again changes the picture by, on average."""
    blurred = image.reduce(2).resize(image.size, Image.Resampling.LANCZOS)
    return np.mean(ImageStat.Stat(ImageChops.difference(image, blurred)).mean)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", type=Path)
    parser.add_argument("folder", type=Path, help="for the results")
    parser.add_argument("--style", default=PAINTING)
    parser.add_argument("--sizes", type=int, nargs="+", default=[2500, 5000, 12_250])
    arguments, options = parser.parse_known_args()
    describe_machine()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for size in arguments.sizes:
        output = arguments.folder / f"{size}.jpg"
        cost = run(
            [
                *IMPASTO,
                "paint",
                arguments.photo,
                arguments.style,
                "--size",
                size,
                "-o",
                output,
                *options,
            ]
        )
        image = Image.open(output)
        megapixels = image.width * image.height / 1e6
        print(
            f"{megapixels:.1f} MP: {cost}, {cost.seconds / megapixels:.2f} s per MP, "
            f"fine detail {fine_detail(image):.1f} levels"
        )

"""Photos and clips of any size, from a few small pictures but with detail at every scale."""

import math
from itertools import cycle

import av
import numpy as np
from PIL import Image, ImageDraw, ImageOps

from impasto.samples import PAINTINGS, PHOTOS


def photo(size, source=None):
    """`source` at that size, or a bundled photo with the others' fine detail tiled over it."""
    if source:
        return Image.open(source).convert("RGB").resize(size)
    tiles, paths = Image.new("RGB", size), cycle(sorted(PHOTOS.iterdir()))
    for top in range(0, size[1], 300):
        for left in range(0, size[0], 450):
            tiles.paste(Image.open(next(paths)), (left, top))
    return Image.blend(Image.open(PHOTOS / "coffee.jpg").resize(size), tiles, 0.15)


def write_painting(folder):
    """A bundled one, enlarged."""
    painting = ImageOps.contain(Image.open(PAINTINGS / "starry-night.jpg"), (3000, 3000))
    painting.save(path := folder / "large.jpg", quality=92)
    return path


def mask(size, share=0.07):
    side = math.sqrt(4 * share / math.pi)
    image, corner = Image.new("L", size), np.multiply(size, 0.3)
    ImageDraw.Draw(image).ellipse([*corner, *(corner + np.multiply(size, side))], fill=255)
    return image


def frames(size, count):
    """The camera swings to and fro, while a figure crosses the picture."""
    width, height = size
    scene = photo((width * 5 // 4, height * 5 // 4))
    figure = Image.open(PHOTOS / "astronaut.jpg").resize((height // 2,) * 2)
    outline = mask(figure.size, 0.38)
    for n in range(count):
        x, y = (side / 8 * (1 + math.sin(n / pace)) for side, pace in ((width, 50), (height, 110)))
        frame = scene.resize(size, Image.Resampling.BILINEAR, (x, y, x + width, y + height))
        frame.paste(figure, (n * width // 240 % width, height // 4), outline)
        yield frame


def write_clip(path, size, count):
    with av.open(path, "w") as output:
        video = output.add_stream("libx264", 30, {"crf": "18", "preset": "superfast"})
        video.width, video.height = size
        for frame in frames(size, count):
            output.mux(video.encode(av.VideoFrame.from_image(frame)))
        output.mux(video.encode(None))

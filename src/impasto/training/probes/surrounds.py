"""Synthetic frames, walls and lettering, for what in a picture of an artwork is not paint."""

import colorsys
import math
import string
from random import Random

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from impasto.training.probes.labels import Label, Labelled

Colour = tuple[int, ...]
Box = tuple[float, float, float, float]
_MOULDINGS = [(185, 145, 65), (140, 105, 45), (95, 60, 35), (28, 24, 22), (225, 222, 215)]
_INKS = [(20, 15, 15), (60, 40, 25), (160, 35, 30), (245, 245, 240)]


def colour(random: Random, saturation: float, darkest: float = 0.1) -> Colour:
    hue, value = random.random(), random.uniform(darkest, 1)
    channels = colorsys.hsv_to_rgb(hue, saturation * random.random(), value)
    return tuple(round(255 * channel) for channel in channels)


def framed(
    painting: Labelled, texture: Image.Image, size: tuple[int, int], random: Random
) -> Labelled:
    """On a wall, or cut close to its frame. `texture` lends grain to both."""
    close = random.random() < 0.3
    moulding = random.uniform(0.02, 0.1) * min(size)
    mat = random.choice([0, 0, random.uniform(0.03, 0.1)]) * min(size)
    margin = 2 * (moulding + mat)
    zoom = min(
        (room - margin) / side for room, side in zip(size, painting.picture.size, strict=True)
    )
    zoom *= 1 if close else random.uniform(0.5, 0.97)
    painting = painting.resized(*(zoom * side for side in painting.picture.size))
    width, height = painting.picture.size
    if close:
        size = round(width + margin), round(height + margin)
    left, top = (
        round(margin / 2 + (room - side - margin) * random.uniform(0.25, 0.75))
        for room, side in zip(size, (width, height), strict=True)
    )

    def around(reach: float, drop: float = 0) -> Box:
        return left - reach, top - reach + drop, left + width + reach, top + height + reach + drop

    wall = Image.new("RGB", size, colour(random, *random.choice([(0.15, 0.6), (0.6, 0.2)])))
    shadow = Image.new("L", size)
    ImageDraw.Draw(shadow).rectangle(
        around(margin / 2, random.uniform(0, 8)), random.randrange(160)
    )
    wall.paste("black", mask=shadow.filter(ImageFilter.GaussianBlur(4)))
    pen = ImageDraw.Draw(wall)
    if random.random() < 0.5:
        x, y = left + width + margin / 2 + 8, top + random.uniform(0.4, 0.9) * height
        pen.rectangle((x, y, x + 34, y + 24), colour(random, 0.05, 0.9))
        pen.text((x + 3, y + 2), _words(random, 3), "black", ImageFont.load_default(5), spacing=1)
    wood, relief, reach = random.choice(_MOULDINGS), random.uniform(0, 0.5), margin / 2
    while reach > mat:
        light = 1 + random.uniform(-relief, relief)
        pen.rectangle(around(reach), tuple(round(light * level) for level in wood))
        reach -= random.uniform(1, 7)
    pen.rectangle(around(mat), colour(random, 0.12, 0.85))
    scene = Labelled(_lit(wall, texture, random), Image.new("L", size, Label.SURROUND))
    scene.paste(painting, (left, top))
    angle = 0 if close else random.choice([0, random.uniform(-3, 3)])
    return Labelled(
        scene.picture.rotate(angle, Image.Resampling.BILINEAR, fillcolor=wall.getpixel((0, 0))),
        scene.labels.rotate(angle, fillcolor=Label.SURROUND),
    )


def _lit(flat: Image.Image, texture: Image.Image, random: Random) -> Image.Image:
    lamps = np.array([[random.uniform(0.8, 1.1) for _ in range(3)] for _ in range(3)], np.float32)
    light = np.asarray(Image.fromarray(lamps).resize(flat.size))
    grey = texture.convert("L").resize(flat.size)
    grain = np.asarray(grey, np.float32) - np.asarray(grey.filter(ImageFilter.GaussianBlur(1.5)))
    light = light + grain * random.choice([0, 0.001, 0.004])
    return Image.fromarray((np.asarray(flat) * light[..., None]).clip(0, 255).astype(np.uint8))


def lettered(scene: Labelled, random: Random) -> Labelled:
    for _ in range(random.randint(2, 5)):
        mark = random.choice([_print, _print, _signature, _characters])(random)
        mark = mark.rotate(random.choice([0, 0, random.uniform(-30, 30)]), expand=True)
        left, top = (
            round(random.betavariate(0.5, 0.5) * (room - side))
            for room, side in zip(scene.picture.size, mark.size, strict=True)
        )
        box = left, top, left + mark.width, top + mark.height
        ground = np.asarray(scene.picture.crop(box)).mean()
        ink = random.choice([ink for ink in _INKS if abs(np.mean(ink) - ground) > 60])
        opacity = random.uniform(0.5, 1)
        scene.picture.paste(ink, box, mark.point([round(opacity * n) for n in range(256)]))
        near = mark.filter(ImageFilter.BoxBlur(3)).point([0] * 12 + [255] * 244)
        scene.labels.paste(Label.LETTERING, box, near)
    return scene


def _words(random: Random, lines: int) -> str:
    letters = string.ascii_lowercase + "aeiou  19"
    return "\n".join(
        "".join(random.choices(letters, k=random.randint(5, 14))) for _ in range(lines)
    )


def _print(random: Random) -> Image.Image:
    words = random.choice([str.upper, str.title, str.lower])(
        _words(random, random.choice([1, 1, 3]))
    )
    height, mark = round(8 * 4 ** random.random()), Image.new("L", (480, 160))
    font, weight = ImageFont.load_default(height), random.choice([0, height // 20])
    ImageDraw.Draw(mark).text((20, 4), words, 255, font, stroke_width=weight)
    slant = (1, random.choice([0, 0.25]), 0, 0, 1, 0)
    return _trimmed(mark.transform(mark.size, Image.Transform.AFFINE, slant))


def _signature(random: Random) -> Image.Image:
    """Joined loops, drawn large and then shrunk."""
    points = []
    for letter in range(random.randint(5, 11)):
        rise = random.choice([12, 14, 16, 40]) if letter else 50
        loop = random.uniform(-4, 12)
        for step in range(12):
            turn = math.tau * step / 12
            up = rise * (1 - math.cos(turn)) / 2
            points.append(
                (20 + 22 * (letter + step / 12) + loop * math.sin(turn) + up / 3, 70 - up)
            )
    mark = Image.new("L", (320, 90))
    ImageDraw.Draw(mark).line(points, 255, random.randint(3, 5))
    return _trimmed(mark.reduce(random.randint(3, 5)))


def _characters(random: Random) -> Image.Image:
    """Columns of brushed characters, or a seal with a border."""
    seal = random.random() < 0.4
    columns, rows = (2, 2) if seal else (random.randint(1, 3), random.randint(3, 8))
    mark = Image.new("L", (50 * columns + 10, 50 * rows + 10))
    pen = ImageDraw.Draw(mark)
    for index in range(7 * columns * rows):
        x, y = 10 + index % columns * 50, 10 + index // columns % rows * 50
        start, end, place = random.uniform(0, 15), random.uniform(25, 40), random.uniform(0, 40)
        lean = place + random.choice([0, 0, random.uniform(-12, 12)])
        across = [(x + start, y + place), (x + end, y + lean)]
        down = [(x + place, y + start), (x + lean, y + end)]
        pen.line(random.choice([across, down]), 255, 4)
    if seal:
        pen.rectangle((0, 0, mark.width, mark.height), None, 255, 6)
    return _trimmed(mark.reduce(random.randint(3, 5)))


def _trimmed(mark: Image.Image) -> Image.Image:
    left, top, right, bottom = mark.getbbox() or (0, 0, 1, 1)
    return mark.crop((left - 3, top - 3, right + 3, bottom + 3))

"""The labelled sitters are nearly all pale, straight-haired and in old dress. This varies them."""

import math
from random import Random

from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageOps

from impasto.training.probes.labels import Label, Labelled
from impasto.training.probes.surrounds import colour


def varied(one: Labelled, random: Random) -> Labelled:
    one = Labelled(one.picture.copy(), one.labels.copy())
    for change, chance in ((_darken_skin, 0.5), (_dye_clothes, 0.35), (_curl_hair, 0.15)):
        if random.random() < chance and one.shows(Label.FACE):
            change(one, random)
    if random.random() < 0.5:
        return Labelled(ImageOps.mirror(one.picture), ImageOps.mirror(one.labels))
    return one


def _repaint(one: Labelled, picture: Image.Image, *parts: Label) -> None:
    one.picture.paste(picture, mask=one.where(*parts).filter(ImageFilter.GaussianBlur(1.5)))


def _darken_skin(one: Labelled, random: Random) -> None:
    depth = random.uniform(0.3, 1)
    table = [
        round(255 * (1 - loss * depth) * (level / 255) ** (1 + 0.5 * depth))
        for loss in (0.55, 0.64, 0.65)
        for level in range(256)
    ]
    _repaint(one, one.picture.point(table), Label.SKIN, Label.FACE, Label.HAIR, Label.BODY)


def _dye_clothes(one: Labelled, random: Random) -> None:
    """Plain, and as often as not black, in which a photo shows no folds."""
    dye = random.choice([(8, 8, 10), colour(random, 0.9)])
    plain = Image.blend(
        one.picture, Image.new("RGB", one.picture.size, dye), random.uniform(0.7, 1)
    )
    _repaint(one, plain, Label.CLOTHES)


def _curl_hair(one: Labelled, random: Random) -> None:
    """A ball of small rings behind and above the face."""
    left, top, right, bottom = one.where(Label.FACE).getbbox() or (0, 0, 0, 0)
    height = bottom - top
    if right - left > 1.2 * height:  # Several faces.
        return
    curls, outline = Image.new("RGB", one.picture.size), Image.new("L", one.picture.size)
    reach, ring = height * random.uniform(0.65, 1.1), max(1.5, height * random.uniform(0.02, 0.05))
    shine = random.uniform(20, 110)
    for _ in range(round(4 * (reach / ring) ** 2)):
        turn, out = random.uniform(0, math.tau), reach * random.random() ** 0.5
        centre = (
            (left + right) / 2 + out * math.cos(turn),
            top + 0.1 * height + out * math.sin(turn),
        )
        light = shine * random.random() ** 2
        strand = tuple(round(8 + light * share) for share in (1, 0.8, 0.7))
        ImageDraw.Draw(curls).circle(centre, ring, None, strand)
        ImageDraw.Draw(outline).circle(centre, ring, None, 255)
    outline = ImageChops.subtract(outline, one.where(Label.FACE, Label.SKIN))
    hair = Labelled(curls.filter(ImageFilter.SMOOTH), Image.new("L", curls.size, Label.HAIR))
    one.paste(hair, (0, 0), outline.filter(ImageFilter.GaussianBlur(1)))

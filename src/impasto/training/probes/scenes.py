"""Training pictures made from the labelled ones: crops, crowds, and people on new backgrounds."""

from collections.abc import Sequence
from random import Random

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageEnhance, ImageFilter

from impasto.training.probes.labels import PEOPLE, Label, Labelled
from impasto.training.probes.sitters import varied
from impasto.training.probes.surrounds import colour, framed, lettered

_SIDE = 360
_SUBJECTS = (*PEOPLE, Label.ANIMAL, Label.THING)


class Scenes:
    def __init__(self, photos: Sequence[Labelled], paintings: Sequence[Labelled]) -> None:
        self._all, self._photos, self._paintings = [*photos, *paintings], photos, paintings
        self._portraits = [one for one in paintings if one.shows(Label.FACE)] or self._all
        self._subjects = [one for one in self._all if one.shows(*_SUBJECTS)] or self._all
        self._places = [
            one for one in photos if not one.shows(*_SUBJECTS, Label.LETTERING)
        ] or photos
        self._textures = [
            one for one in paintings if one.labels.getextrema() == (Label.BACKGROUND,) * 2
        ] or paintings

    def draw(self, number: int, seed: int) -> Labelled:
        """Every other scene is one of the pictures, in turn, so that all are seen."""
        random = Random(f"{seed} {number}")
        aspect = random.choice([0.7, 0.8, 1, 1.3, 1.5])
        size = round(_SIDE * aspect**0.5), round(_SIDE / aspect**0.5)
        if number % 2 == 0:
            turns = Random(seed).sample(self._all, len(self._all))
            scene = _part(varied(turns[number // 2 % len(turns)], random), size, random)
        else:
            makers = [self._portrait, self._crowd, self._tiles, self._exhibit, self._signed]
            scene = random.choices(makers, [8, 3, 2, 4, 4])[0](size, random)
        scene = _exposed(scene, random)
        if scene.shows(Label.SKY) and random.random() < 0.35:
            _brush_sky(scene, _part(random.choice(self._textures), scene.picture.size, random))
        elif number % 2 and scene.shows(Label.FACE) and random.random() < 0.2:
            _blacken_clothes(scene)
        elif not scene.shows(Label.SURROUND) and random.random() < 0.07:
            _blank_background(scene, random)
        return scene

    def _place(self, size: tuple[int, int], random: Random) -> Labelled:
        if random.random() < 0.25:
            shade = Image.linear_gradient("L").rotate(90 * random.randrange(4)).resize(size)
            tint = Image.new("RGB", size, colour(random, 1))
            backdrop = Image.composite(tint, ImageEnhance.Brightness(tint).enhance(0.8), shade)
            return Labelled(backdrop, Image.new("L", size, Label.BACKGROUND))
        place = _part(random.choice(self._places), size, random)
        blur = ImageFilter.GaussianBlur(random.choice([0, 0, 2, 5]))
        return Labelled(place.picture.filter(blur), place.labels)

    def _portrait(self, size: tuple[int, int], random: Random) -> Labelled:
        """A cut-out's labels are exact at its outline, and owe nothing to its old background."""
        scene = self._place(size, random)
        sitter = random.choice(self._portraits if random.random() < 0.7 else self._subjects)
        height = 0.8 * 3 ** random.random() ** 1.5
        _stand(scene, sitter, height, random.uniform(0, 0.3) - 0.1 * height, random)
        return scene

    def _crowd(self, size: tuple[int, int], random: Random) -> Labelled:
        scene, height = self._place(size, random), random.uniform(0.2, 0.55)
        for top in sorted(random.uniform(0.15, 0.8) for _ in range(round(3 / height))):
            _stand(scene, random.choice(self._portraits), height * (0.6 + top), top, random)
        return scene

    def _tiles(self, size: tuple[int, int], random: Random) -> Labelled:
        scene, count = self._place(size, random), random.randint(2, 5)
        width, height = (-(-side // count) for side in size)
        for index in range(count**2):
            tile = random.choice(self._portraits if random.random() < 0.6 else self._all)
            tile = _part(varied(tile, random), (width, height), random)
            scene.paste(tile, (index % count * width, index // count * height))
        return scene

    def _exhibit(self, size: tuple[int, int], random: Random) -> Labelled:
        texture = random.choice(self._places).picture
        return framed(varied(random.choice(self._paintings), random), texture, size, random)

    def _signed(self, size: tuple[int, int], random: Random) -> Labelled:
        picture = random.choice(self._paintings if random.random() < 0.8 else self._photos)
        return lettered(_part(varied(picture, random), size, random), random)


def _part(whole: Labelled, size: tuple[int, int], random: Random) -> Labelled:
    width, height = whole.picture.size
    zoom = max(size[0] / width, size[1] / height) * (1 + 0.6 * random.random() ** 3)
    large = whole.resized(width * zoom + 1, height * zoom + 1)
    left = random.randint(0, large.picture.width - size[0])
    # Heads and skies are near the top.
    top = round(random.random() ** 2 * (large.picture.height - size[1]))
    return large.cropped((left, top, left + size[0], top + size[1]))


def _stand(scene: Labelled, sitter: Labelled, height: float, top: float, random: Random) -> None:
    """`height` and `top` are shares of the scene's height."""
    sitter = varied(sitter, random)
    sitter = sitter.cropped(sitter.where(*_SUBJECTS).getbbox())
    zoom = height * scene.picture.height / sitter.picture.height
    sitter = sitter.resized(zoom * sitter.picture.width, zoom * sitter.picture.height)
    left = random.uniform(0.15, 0.85) * scene.picture.width - sitter.picture.width / 2
    outline = sitter.where(*_SUBJECTS).filter(ImageFilter.GaussianBlur(1))
    scene.paste(sitter, (round(left), round(top * scene.picture.height)), outline)


def _exposed(scene: Labelled, random: Random) -> Labelled:
    saturation = 0 if random.random() < 0.12 else random.uniform(0.7, 1.3)
    picture = ImageEnhance.Color(scene.picture).enhance(saturation)
    if random.random() < 0.2:  # The thin line along the edge of many scans is no frame.
        shade = random.choice(["black", "grey", "white"])
        ImageDraw.Draw(picture).rectangle((0, 0, *picture.size), None, shade, random.randint(1, 3))
    gamma = 2 ** random.uniform(-0.5, 0.3)
    return Labelled(picture.point(lambda level: 255 * (level / 255) ** gamma), scene.labels)


def _brush_sky(scene: Labelled, texture: Labelled) -> None:
    """Few labelled skies have bold strokes, so they borrow an abstract painting's."""
    blurred = texture.picture.filter(ImageFilter.GaussianBlur(7))
    strokes = ImageChops.subtract(texture.picture, blurred, offset=128)
    brushed = ImageChops.add(scene.picture, strokes, offset=-128)
    scene.picture.paste(brushed, mask=scene.where(Label.SKY).point([70] * 255 + [255]))


def _blacken_clothes(scene: Labelled) -> None:
    """Down to the picture's edge, and with no detail at all, as in a photo of high contrast."""
    if scene.shows(Label.SURROUND):
        return
    labels = np.array(scene.labels)
    clothes = np.isin(labels, (Label.CLOTHES, Label.BODY))
    lower = np.arange(len(labels))[:, None] > len(labels) / 2
    clothes |= np.logical_or.accumulate(clothes & lower) & ~np.isin(labels, PEOPLE)
    scene.picture.paste("black", mask=Image.fromarray(clothes))
    scene.labels.paste(Label.BODY, mask=Image.fromarray(clothes))


def _blank_background(scene: Labelled, random: Random) -> None:
    """Or else whatever is flat and black would pass for clothes."""
    behind = ImageChops.invert(scene.where(*_SUBJECTS))
    shade = random.choice([*[(0, 0, 0)] * 3, (255, 255, 255), colour(random, 0.5)])
    scene.picture.paste(shade, mask=behind)
    scene.labels.paste(Label.BACKGROUND, mask=behind)

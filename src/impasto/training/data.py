"""Training pictures, read as they are needed and held in bounded memory."""

import logging
import random
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from torch import Tensor

from impasto.errors import ImpastoError, PictureError
from impasto.media.pictures.folders import find_pictures
from impasto.media.pictures.read import picture_size, read_picture
from impasto.media.pictures.tensors import to_tensor
from impasto.ops.colour import grey
from impasto.ops.resample import halve, resize, size_of
from impasto.size import scaled
from impasto.training.folder import is_report

_SHORT_SIDE = 480
_HOLD_OUT_EVERY = 40


def seeded(*key: object) -> random.Random:
    return random.Random(repr(key))


def pictures_under(folder: Path) -> list[Path]:
    return [path for path in find_pictures(folder) if not is_report(path)]


class PictureSet:
    """The readable pictures among `paths`. Each other one is left out, and reported once."""

    def __init__(
        self,
        folder: Path,
        paths: Sequence[Path],
        device: torch.device,
        reports: bool = True,
        hold_out: bool = False,
    ) -> None:
        self.folder, self.device, self._reports = folder, device, reports
        self._unreadable: set[Path] = set()
        self.paths = [path for path in paths if self._attempt(picture_size, path)]
        self.held_out = self.paths
        """Every fortieth picture, for previews. A small set is left whole."""
        if hold_out and len(self.paths) >= _HOLD_OUT_EVERY:
            self.held_out = self.paths[::_HOLD_OUT_EVERY]
            del self.paths[::_HOLD_OUT_EVERY]
        if not self.paths:
            raise self._empty()

    def fingerprint(self) -> str:
        """Tells one set from another, wherever the folder has been moved to."""
        names = repr([path.relative_to(self.folder).as_posix() for path in self.paths])
        return f"{len(self.paths)} files ({zlib.crc32(names.encode()):08x})"

    def draw(self, rng: random.Random, paths: Sequence[Path] | None = None) -> Tensor:
        paths = paths or self.paths
        while not self._unreadable.issuperset(paths):
            if picture := self._attempt(read_picture, rng.choice(paths)):
                image = picture.on_white()
                shrink = min(1, _SHORT_SIDE / min(image.size))
                return to_tensor(image.resize(scaled(image.size, shrink))).to(self.device)
        if paths is self.paths:
            raise self._empty()
        return self.draw(rng)

    def _attempt[T](self, read: Callable[[Path], T], path: Path) -> T | None:
        if path not in self._unreadable:
            try:
                return read(path)
            except ImpastoError as error:
                self._unreadable.add(path)
                if self._reports:
                    logging.getLogger("impasto").warning("skipped: %s", error.message)
        return None

    def _empty(self) -> PictureError:
        return PictureError(f"cannot train on {self.folder}: it holds no readable picture")


def random_crop(picture: Tensor, side: int, zoom: float, rng: random.Random) -> Tensor:
    """A square of `side` from the picture as if it were first enlarged `zoom` times."""
    height, width = size_of(picture)
    span = max(1, min(round(side / zoom), height, width))
    top, left = rng.randint(0, height - span), rng.randint(0, width - span)
    crop = resize(picture[..., top : top + span, left : left + span], (side, side)).clamp(0, 1)
    return crop.flip(3) if rng.random() < 0.5 else crop


def photo_crop(photo: Tensor, side: int, rng: random.Random, plain: bool = False) -> Tensor:
    crop = random_crop(photo, side, rng.uniform(256, 480) / min(size_of(photo)), rng)
    luck = 1 if plain else rng.random()
    if luck < 0.05:
        return grey(crop)
    return crop[:, rng.sample(range(3), 3)] if luck < 0.2 else crop


def varied_crop(photo: Tensor, side: int, rng: random.Random) -> Tensor:
    """Makes a few photos stand for many: any scale, way up and colouring."""
    crop = random_crop(photo, side, 200 * 2.4 ** rng.random() / min(size_of(photo)), rng)
    crop = crop.rot90(rng.randrange(4), (2, 3))[:, rng.sample(range(3), 3)]
    crop = crop ** (2 ** rng.uniform(-0.7, 0.7))
    return 1 - crop if rng.random() < 0.3 else crop


def boldness(picture: Tensor) -> float:
    """High for strong contrast, colour and edges; low for a faint drawing on plain paper."""
    chroma = picture - picture.mean(1, keepdim=True)
    edges = halve(picture).diff(dim=2).abs().mean()
    return float(picture.std((2, 3)).mean() + 2 * chroma.std((2, 3)).mean() + 2 * edges)


def style_crop(paintings: PictureSet, side: int, rng: random.Random) -> Tensor:
    """The boldest of a few pieces of paintings, often made bolder: users choose vivid art."""

    def piece() -> Tensor:
        painting = paintings.draw(rng)
        zoom = rng.uniform(240, 400) / (painting.shape[2] * painting.shape[3]) ** 0.5
        return random_crop(painting, side, zoom, rng)

    crop = max((piece() for _ in range(3)), key=boldness)
    if rng.random() < 0.15:
        crop = crop.mT
    if rng.random() < 0.5:
        crop = grey(crop).lerp(crop, rng.uniform(1, 2))
        if rng.random() < 0.5:
            crop = crop[:, rng.sample(range(3), 3)]
        mean = crop.mean((2, 3), keepdim=True)
        crop = mean + (crop - mean) * rng.uniform(1, 1.4)
    return crop.clamp(0, 1).contiguous()

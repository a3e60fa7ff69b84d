"""The probes' labels: for each of some pictures, by its file name, a map of what it shows.

The maps are model-labelled; docs/model-card.md says how. Each is smaller than its picture.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from impasto.errors import PictureError
from impasto.media.pictures.read import read_picture
from impasto.painting.seeing.regions import NAMES

LABELS = Path(__file__).with_name("labels.npz")


class Label(IntEnum):
    UNKNOWN = 0
    BACKGROUND = 1
    SKY = 2
    THING = 3
    ANIMAL = 4
    CLOTHES = 5
    SKIN = 6
    FACE = 7
    HAIR = 8
    OBJECT = 9
    """A building, say, which may or may not be the subject."""
    SURROUND = 10
    LETTERING = 11
    BACKDROP = 12
    """Behind a subject, where it may or may not be sky."""
    BODY = 13
    """Skin or clothes."""
    UNLETTERED = 14
    """Anything but lettering."""


PEOPLE = (Label.CLOTHES, Label.SKIN, Label.FACE, Label.HAIR, Label.BODY)
_WITHIN = {
    "person": PEOPLE,
    "face": (Label.FACE,),
    "skin": (Label.SKIN, Label.FACE),
    "hair": (Label.HAIR,),
    "animal": (Label.ANIMAL,),
    "sky": (Label.SKY,),
    "subject": (*PEOPLE, Label.ANIMAL, Label.THING),
    "surround": (Label.SURROUND,),
    "lettering": (Label.LETTERING,),
}
_ALL_BUT_LETTERING = [name for name in NAMES if name != "lettering"]
_SILENT_ON = {
    Label.UNKNOWN: NAMES,
    Label.OBJECT: ["subject"],
    Label.BACKDROP: ["sky"],
    Label.BODY: ["skin"],
    Label.LETTERING: _ALL_BUT_LETTERING,
    Label.UNLETTERED: _ALL_BUT_LETTERING,
}


def targets(labels: Tensor) -> tuple[Tensor, Tensor]:
    """For a map of labels and each region, on a new last axis: whether a place lies within the
    region, and whether its label says."""
    within = [[label in _WITHIN[name] for name in NAMES] for label in Label]
    known = [[name not in _SILENT_ON.get(label, ()) for name in NAMES] for label in Label]
    return torch.tensor(within)[labels.long()], torch.tensor(known)[labels.long()]


@dataclass(frozen=True)
class Labelled:
    """A picture, and an "L" image of its labels at the same size."""

    picture: Image.Image
    labels: Image.Image

    def where(self, *wanted: Label) -> Image.Image:
        return self.labels.point([255 * (level in wanted) for level in range(256)])

    def shows(self, *wanted: Label) -> bool:
        return self.where(*wanted).getbbox() is not None

    def cropped(self, box: tuple[int, int, int, int] | None) -> Labelled:
        return Labelled(self.picture.crop(box), self.labels.crop(box))

    def resized(self, width: float, height: float) -> Labelled:
        size = max(1, round(width)), max(1, round(height))
        labels = self.labels.resize(size, Image.Resampling.NEAREST)
        return Labelled(self.picture.resize(size), labels)

    def paste(
        self, other: Labelled, corner: tuple[int, int], mask: Image.Image | None = None
    ) -> None:
        self.picture.paste(other.picture, corner, mask)
        self.labels.paste(other.labels, corner, mask and mask.point([0] * 128 + [255] * 128))


def read_labelled(folder: Path, files: Sequence[Path]) -> list[Labelled]:
    """Those of a folder's `files` that have labels, each cut to its labelled part."""
    found = []
    with np.load(LABELS) as maps:
        for path in files:
            if path.name in maps:
                picture = read_picture(path).on_white()
                known = Image.fromarray(maps[path.name])
                known = known.resize(picture.size, Image.Resampling.NEAREST)
                found.append(Labelled(picture, known).cropped(known.getbbox()))
    if not found:
        raise PictureError(
            f"cannot train on {folder}: none of its pictures has a file name that the labels know"
        )
    return found

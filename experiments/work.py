"""Training and scoring one trial. Each step's result is a file, so none is done twice."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageOps
from plan import HOLD, JOHNSON_PAINTING
from scores import drift, picture_scores, read_losses, wobble

import impasto
from impasto.files import Output
from impasto.losses.perceptual import PerceptualLoss
from impasto.media.pictures.tensors import to_image, to_tensor
from impasto.media.pictures.write import write_image
from impasto.options.painting import parse_options
from impasto.runtime.context import Runtime
from impasto.samples import PAINTINGS, PHOTOS
from impasto.scans import read_painting
from impasto.training.data import PictureSet, boldness, pictures_under
from impasto.training.launch import launch
from impasto.training.samples import StyleSamples

SIDE = 256
_UNSEEN = 8
# The sheets may be published, so they show only the bundled pictures.
SHOWN = [("coffee", "cafe-terrace"), ("astronaut", "harvest"), ("rocket", "church-at-auvers")]
REFERENCES = ("liu", "shen", "gatys")
"""Shipped methods, which need no training."""


def square(path):
    return ImageOps.fit(Image.open(path), (SIDE, SIDE))


@dataclass(frozen=True)
class Bench:
    photos: Path
    paintings: Path
    folder: Path
    device: str

    def weights(self, name):
        return self.folder / f"{name}.safetensors"

    def scores(self, name):
        return self.folder / f"{name}.json"

    def picture(self, name, index):
        return self.folder / f"{name}-shown-{index}.png"

    def run(self, trial):
        weights = self.weights(trial.name)
        if self.scores(trial.name).exists():
            return
        johnson = trial.trainer == "johnson"
        paintings = [JOHNSON_PAINTING if johnson else self.paintings]
        given = trial.settings | {"device": self.device, "steps": trial.steps}
        given["init"] = trial.after and str(self.weights(trial.after))
        launch(trial.trainer, given, self.photos, paintings, weights)

        def paint(photo, painting):
            if johnson:
                return impasto.paint(photo, weights, device=self.device)
            return impasto.paint(photo, painting, model=weights, patches=False, device=self.device)

        losses = read_losses(weights)
        known = {f"{name} wobble": wobble(losses[name], HOLD) for name in ("content", "style")}
        if johnson:
            self._score(trial.name, paint, [read_painting(JOHNSON_PAINTING, "cpu")] * 4, known)
        else:
            self._score(trial.name, paint, self._unseen(), known, self._last_style(trial))

    def run_reference(self, method):
        def paint(photo, painting):
            return impasto.paint(photo, painting, method=method, patches=False, device=self.device)

        if not self.scores(method).exists():
            self._score(method, paint, self._unseen(), {})

    def _vgg(self):
        return Runtime.of(parse_options({"device": self.device})).vgg()

    def _painting_set(self, device):
        return PictureSet(self.paintings, pictures_under(self.paintings), device, hold_out=True)

    def _unseen(self):
        """The boldest of the paintings that training holds out."""
        held = self._painting_set("cpu").held_out[:50]
        return sorted((read_painting(path, "cpu") for path in held), key=boldness)[-_UNSEEN:]

    def _last_style(self, trial):
        """The one that this seed's held runs end on. For the mixed runs it is a control."""
        recipe, vgg = trial.recipe(hold=HOLD), self._vgg()
        styles = StyleSamples(self._painting_set(vgg.device), PerceptualLoss(vgg, recipe))
        samples = trial.steps * recipe.batch
        return styles(range(samples - 1, samples))[0].cpu()

    @torch.no_grad()
    def _score(self, name, paint, paintings, known, last=None):
        vgg, photos = self._vgg(), [square(path) for path in sorted(PHOTOS.iterdir())]
        rows, results = [], []
        for index, painting in enumerate(paintings):
            photo = photos[index % len(photos)]
            results.append(to_tensor(paint(photo, to_image(painting))))
            pictures = (to_tensor(photo), painting, results[-1])
            rows.append(picture_scores(vgg, *(picture.to(vgg.device) for picture in pictures)))
        found = {key: float(np.mean([row[key] for row in rows])) for key in rows[0]} | known
        if last is not None:
            found["drift"] = drift(results, paintings, last)
            found["last"] = (255 * last.mean((0, 2, 3))).round().int().tolist()
        for index, (photo, painting) in enumerate(SHOWN):
            result = paint(square(PHOTOS / f"{photo}.jpg"), PAINTINGS / f"{painting}.jpg")
            write_image(result, Output(self.picture(name, index)))
        Output(self.scores(name)).write(json.dumps(found).encode())

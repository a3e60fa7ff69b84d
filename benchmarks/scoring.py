"""How far a result is from its painting, and how much it keeps of its photo.

Style and content use VGG-16, which Impasto optimises and which so flatters it. Look, subject and
close use DINOv2, which Impasto never sees.
"""

import os
from functools import cache

import torch
import torch.nn.functional as F
from PIL import Image

from impasto.losses.distances import (
    content_distance,
    grid_pattern,
    quantile_distance,
    relative_distance,
)
from impasto.media.pictures.read import read_picture
from impasto.media.pictures.tensors import to_tensor
from impasto.networks.vgg import CONTENT_LAYER, STYLE_LAYERS
from impasto.ops.colour import colour_quantiles
from impasto.ops.resample import halve, resize, size_of
from impasto.ops.statistics import gram
from impasto.runtime.context import Runtime
from impasto.size import scaled, with_area

SIDE, CLOSE_SIDE = 512, 224
# A painter's strokes may be shown at any of these shares of the result's area.
_AREAS = (1, 0.5, 0.25)
_MANNER_BLOCKS, _SUBJECT_BLOCKS = slice(4, 11), slice(5, 9)


class Scorer:
    def __init__(self):
        os.environ.setdefault("USE_HUB_KERNELS", "0")  # Weights are all that it should fetch.
        from transformers import Dinov2Model

        self._dino = Dinov2Model.from_pretrained("facebook/dinov2-small").eval()
        self._vgg, self._known = Runtime(torch.device("cpu")).vgg(), {}

    @torch.no_grad()
    def __call__(self, photo, painting, result):
        """`photo` and `painting` are paths, and `result` is an image."""
        whole = to_tensor(result.convert("RGB"))
        small = resize(whole, scaled(size_of(whole), min(1, SIDE / max(size_of(whole)))))
        size, area = size_of(small), small[0, 0].numel()
        tokens, (grams, features) = self._tokens(small), self._vgg_view(small)
        plain = self._of(photo, size, self._tokens)
        views = [with_area(_size(painting), area * share) for share in _AREAS]
        manners = [self._of(painting, view, self._manner) for view in views]
        styles = [self._of(painting, view, self._vgg_view)[0] for view in views]
        found = {
            "look": look(tokens[_MANNER_BLOCKS].mean(1), plain[_MANNER_BLOCKS].mean(1), manners),
            "subject": likeness(tokens[_SUBJECT_BLOCKS], plain[_SUBJECT_BLOCKS]),
            "style": min(
                torch.cat([*map(relative_distance, grams, s, strict=True)]).mean() for s in styles
            ),
            "content": 1 - content_distance(features, self._of(photo, size, self._vgg_view)[1]),
            "palette": 255 * quantile_distance(small, self._of(painting, views[0], _quantiles)),
            "grid": 255 * grid_pattern(small[..., : size[0] // 8 * 8, : size[1] // 8 * 8], 8),
        }
        if max(size_of(whole)) >= 2 * SIDE:
            views = [with_area(_size(painting), whole[0, 0].numel() * share) for share in _AREAS]
            manners = [self._of(painting, view, self._close_manner) for view in views]
            plain = self._of(photo, size_of(whole), self._close_manner)
            found["close"] = look(self._close_manner(whole), plain, manners)
        return {name: float(value) for name, value in found.items()}

    def _of(self, path, size, measure):
        if (key := (path, size, measure.__name__)) not in self._known:
            image = read_picture(path).on_white().resize(size[::-1], Image.Resampling.LANCZOS)
            self._known[key] = measure(to_tensor(image))
            if len(self._known) > 200:
                del self._known[next(iter(self._known))]
        return self._known[key]

    def _tokens(self, pictures):
        """Blocks × patches × channels."""
        mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[
            ..., None, None
        ]
        blocks = self._dino((pictures - mean) / deviation, output_hidden_states=True).hidden_states
        tokens = torch.stack(blocks)[:, :, 1:].flatten(1, 2)
        return F.layer_norm(tokens, tokens.shape[-1:])

    def _manner(self, pictures):
        return self._tokens(pictures)[_MANNER_BLOCKS].mean(1)

    def _close_manner(self, picture):
        """Of four squares at 100%."""
        side = min(CLOSE_SIDE, *size_of(picture))
        tops, lefts = ([(n - side) // 4, 3 * (n - side) // 4] for n in size_of(picture))
        squares = [picture[..., y : y + side, x : x + side] for y in tops for x in lefts]
        return self._manner(torch.cat(squares))

    def _vgg_view(self, picture):
        full, half = (self._vgg(p, STYLE_LAYERS) for p in (picture, halve(picture)))
        return [*map(gram, (*full.values(), *half.values()))], half[CONTENT_LAYER]


def look(result, photo, paintings):
    """Each is blocks × channels. 1 is as far from the nearest painting as the photo is."""
    ours, theirs = (min((x - p).norm(dim=1).mean() for p in paintings) for x in (result, photo))
    return ours / theirs


def likeness(result, photo):
    """The correlation of two pictures' tokens, place by place."""
    first, second = ((x - x.mean(1, keepdim=True)).flatten(1) for x in (result, photo))
    return F.cosine_similarity(first, second).mean()


def _quantiles(painting):
    return colour_quantiles(painting, 32)


@cache
def _size(path):
    return read_picture(path).rgb.size[::-1]

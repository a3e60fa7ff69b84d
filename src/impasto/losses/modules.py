"""The losses as torch modules, for someone's own training loop."""

import torch
from torch import Tensor, nn

from impasto.blend import StyleBlend
from impasto.errors import PictureError
from impasto.losses.distances import content_distance
from impasto.losses.terms import Term, style_terms
from impasto.media.pictures.read import Source, read_picture
from impasto.media.pictures.tensors import to_tensor
from impasto.networks.vgg import CONTENT_LAYER, STYLE_SHARES, Vgg
from impasto.ops.resample import resize, size_of
from impasto.options.declare import weighted_layers
from impasto.options.painting import FileName, Layers, StyleLossName, parse_options
from impasto.runtime.context import Runtime, torch_defaults
from impasto.samples import find_style
from impasto.scans import read_painting


class StyleLoss(nn.Module):
    """The mean distance of a batch's style from a painting's, as `-m gatys` measures it.

    The painting is scaled to the pictures' area, and then its sides by `style_scale`.
    """

    def __init__(
        self,
        painting: Source,
        *,
        style_loss: StyleLossName = "gram",
        style_layers: Layers = STYLE_SHARES,
        style_scale: float = 1.0,
        backbone: FileName = "vgg16",
    ) -> None:
        super().__init__()
        given = {"style_loss": style_loss, "style_layers": style_layers, "style_scale": style_scale}
        self._options = parse_options(given | {"method": "gatys", "backbone": backbone})
        with torch_defaults():
            self._painting = read_painting(find_style(painting), torch.device("cpu"))
        self._terms: dict[tuple[int, torch.device], list[Term]] = {}

    @torch_defaults()
    def forward(self, pictures: Tensor) -> Tensor:
        pictures, options = _batch(pictures), self._options
        vgg, layers = _vgg(pictures, options["backbone"]), weighted_layers(options["style_layers"])
        vgg.check(layers)
        if (key := (pictures[0, 0].numel(), pictures.device)) not in self._terms:
            with torch.inference_mode(False), torch.no_grad():
                styles = StyleBlend([self._painting.to(pictures.device)])
                styles = styles.at_area(key[0] * options["style_scale"] ** 2)
                self._terms = {key: style_terms(vgg, options["style_loss"][0], layers, styles)}
        maps = vgg(pictures, layers, "constant")
        losses = [term(one) for term in self._terms[key] for one in maps[term.layer].split(1)]
        return torch.stack(losses).sum() / len(pictures)


class ContentLoss(nn.Module):
    """One less the mean cosine between a batch's centred features and a photo's.

    The photo is scaled to the pictures' size. It may be a batch too, with one for each picture.
    """

    def __init__(
        self, photo: Source, *, layer: str = CONTENT_LAYER, backbone: FileName = "vgg16"
    ) -> None:
        super().__init__()
        self._layer, self._backbone = layer, backbone
        if isinstance(photo, Tensor) and photo.ndim == 4:
            self._photos = _batch(photo.detach())
        else:
            with torch_defaults():
                self._photos = to_tensor(read_picture(photo).on_white())

    @torch_defaults()
    def forward(self, pictures: Tensor) -> Tensor:
        pictures, layer = _batch(pictures), self._layer
        if len(self._photos) not in (1, len(pictures)):
            raise PictureError(f"{len(self._photos)} photos do not fit {len(pictures)} pictures")
        vgg = _vgg(pictures, self._backbone)
        vgg.check([layer])
        photos = resize(self._photos.to(pictures.device), size_of(pictures))
        found, wanted = (vgg(p, [layer], "constant")[layer] for p in (pictures, photos))
        return content_distance(found, wanted).mean()


def _batch(pictures: Tensor) -> Tensor:
    if pictures.ndim not in (3, 4) or pictures.shape[-3] != 3 or not pictures.is_floating_point():
        found = f"{pictures.dtype} {tuple(pictures.shape)}"
        raise PictureError(f"a loss takes N × 3 × H × W floats from 0 to 1, not {found}")
    return pictures.reshape(-1, *pictures.shape[-3:]).float()


def _vgg(pictures: Tensor, backbone: FileName) -> Vgg:
    return Runtime(pictures.device, backbone=str(backbone)).vgg()

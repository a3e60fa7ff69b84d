"""What each VGG layer holds: a picture rebuilt from its features, and from its Gram matrices."""

import torch
from PIL import Image

from impasto.blend import StyleBlend
from impasto.losses.distances import roughness
from impasto.losses.terms import Term, content_relative, style_terms
from impasto.media.pictures.read import Source, read_picture
from impasto.media.pictures.sheets import draw_sheet
from impasto.media.pictures.tensors import to_image, to_tensor
from impasto.optimiser.loop import Schedule, optimise
from impasto.optimiser.objective import Objective
from impasto.options.painting import ReconstructOptions
from impasto.progress import OnProgress, Progress, ignore
from impasto.runtime.blocks import features_of
from impasto.runtime.context import Runtime

_RATE = 0.08
_SMOOTHING = 2.0


def reconstruct(
    source: Source, options: ReconstructOptions, on_progress: OnProgress = ignore
) -> Image.Image:
    """A sheet: content from one layer in the top row, style from the first k in the bottom."""
    picture = read_picture(source)
    image = picture.with_long_side(options["size"]).on_white()
    vgg = Runtime.of(options, on_progress).vgg()
    vgg.check(options["layers"])
    original = to_tensor(image).to(vgg.device)
    generator = torch.Generator().manual_seed(options["seed"])
    noise = (0.5 + 0.05 * torch.randn(original.shape, generator=generator)).to(vgg.device)

    def rebuild(label: str, terms: list[Term]) -> tuple[str, Image.Image]:
        objective = Objective(vgg, terms, lambda pixels: _SMOOTHING * roughness(pixels)[0])
        rebuilt = optimise(
            noise,
            objective,
            Schedule(options["steps"], _RATE),
            lambda step, _: on_progress(Progress(label, step, options["steps"])),
        )
        return label, to_image(rebuilt)

    maps = features_of(vgg, original, options["layers"])
    content = [
        rebuild(f"content: {name}", [content_relative(name, 1, maps[name])])
        for name in options["layers"]
    ]
    style = [
        rebuild(
            f"style: up to {name}",
            style_terms(
                vgg, "gram", dict.fromkeys(options["layers"][:count], 1.0), StyleBlend([original])
            ),
        )
        for count, name in enumerate(options["layers"], 1)
    ]
    return draw_sheet(
        [("original", image), *content, ("start", to_image(noise)), *style], len(content) + 1
    )

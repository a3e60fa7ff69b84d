"""One picture's mask, by name."""

from PIL import Image

from impasto.media.pictures.read import Picture
from impasto.options.masks import MaskName
from impasto.options.painting import SeeingOptions
from impasto.painting.selections import mask_by_name
from impasto.progress import OnProgress
from impasto.runtime.context import Runtime


def find_mask(
    picture: Picture, name: MaskName, options: SeeingOptions, on_progress: OnProgress
) -> Image.Image:
    runtime = Runtime.of(options, on_progress)
    with runtime.turn():
        return mask_by_name(name, picture, runtime)

"""What tells one run's files from another's, wherever they have been moved to."""

import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path

from impasto.files import reading
from impasto.media.pictures.read import read_picture
from impasto.media.pictures.tensors import to_array, to_tensor
from impasto.networks.style_model import at_style_size
from impasto.size import scaled
from impasto.weights.file import Stored


def by_contents(paths: Sequence[Path]) -> str:
    total = 0
    for path in paths:
        with reading(path):
            total = zlib.crc32(path.read_bytes(), total)
    return f"{len(paths)} files ({total:08x})"


def migrate(
    checkpoint: Stored, settings: Mapping[str, object], paintings: Sequence[Path], model: str | None
) -> None:
    """0.4.0 named a run's paintings by their pixels, and its --model by its path. It had no edge
    loss for Johnson's and Dumoulin's networks."""
    if checkpoint.record["version"] == "0.4.0":
        checkpoint.config.setdefault("edge_weight", 0.0)
        former = {
            "paintings": _by_pixels(paintings, settings["task"] == "dumoulin"),
            "model": model,
        }
        for name in former.keys() & settings.keys():
            if checkpoint.config.get(name) == former[name]:
                checkpoint.config[name] = settings[name]


def _by_pixels(paths: Sequence[Path], at_style_area: bool) -> str:
    total = 0
    for path in paths:
        image = read_picture(path).on_white()
        shrink = min(1.0, (1024**2 / (image.width * image.height)) ** 0.5)
        pixels = to_tensor(image.resize(scaled(image.size, shrink), reducing_gap=3))
        levels = to_array(at_style_size(pixels) if at_style_area else pixels)
        total = zlib.crc32(levels.transpose(2, 0, 1).tobytes(), total)
    return f"{len(paths)} ({total:08x})"

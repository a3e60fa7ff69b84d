"""Every method and its options. Importing this does not import torch."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from impasto.errors import OptionError
from impasto.options import FLAG, LAYERS, Options, choice, number, option, several, text, whole

Layers = tuple[tuple[str, float], ...]
STYLE_LOSSES = ("gram", "histogram", "mrf", "meanvar", "coral")
MAX_SIDE = 65_535
FILE_OPTIONS = ("model", "init", "backbone")


@dataclass(frozen=True)
class Finish(Options):
    """What may change from one photo to the next with the same painter."""

    size: int | None = option(
        None, whole(1, MAX_SIDE), "Long side of the result; the photo's by default."
    )
    strength: float = option(1.0, number(0, 1), "0 is the photo, 1 the painting.")
    feather: float = option(
        0.0, number(0, MAX_SIDE), "Fade the paint in over this many pixels of a mask."
    )
    bits: int = option(8, choice(8, 16), "Bits per channel; 16 needs PNG or TIFF.")


@dataclass(frozen=True)
class Hardware(Options):
    device: str = option("auto", text("D"), "auto, cpu, cuda, cuda:N or mps.")
    precision: str = option(
        "auto", choice("auto", "float32", "bfloat16"), "auto takes what the hardware is fastest at."
    )
    backbone: str = option(
        "vgg16", text("vgg16|vgg19|FILE"), "VGG by name, or a local safetensors file."
    )


@dataclass(frozen=True)
class Common(Hardware):
    blend: tuple[float, ...] | None = option(
        None, several(number(0)), "Each style's share; equal by default."
    )
    keep_color: str | None = option(
        None, choice("luminance", "cholesky", "sqrt"), "Keep the photo's colours."
    )
    brush: float = option(1.0, number(0.125, 8), "Scales the strokes.")
    seed: int = option(0, whole(0, 2**32 - 1), "The same seed gives the same picture.")
    tile: int | None = option(
        None, whole(64), "Side of the pieces that a large picture is worked in."
    )

    @property
    def recolours(self) -> bool:
        """Whether the painting takes each photo's colours, and so is encoded again for each."""
        return self.keep_color in ("cholesky", "sqrt")


@dataclass(frozen=True)
class Trained(Common):
    model: str | None = option(
        None, text("FILE"), "Weights from 'impasto train' instead of the shipped ones."
    )


@dataclass(frozen=True)
class Optimised(Common):
    steps: int | None = option(None, whole(1, 100_000), "Steps in all, shared among the scales.")
    optimizer: str = option("adam", choice("adam", "lbfgs"), "The step rule.")
    rate: float | None = option(None, number(1e-6), "Step size.")
    init: str | None = option(None, text("photo|noise|FILE"), "The picture to start from.")
    smoothing: float | None = option(None, number(0), "Weight of the penalty on rough pixels.")
    style_scale: float = option(
        1.0, number(0.1, 4), "Stroke scale: the painting's size against the picture's."
    )


@dataclass(frozen=True)
class Layered(Optimised):
    content_layers: Layers | None = option(
        None, LAYERS, "Layers that match the photo, with weights."
    )
    style_layers: Layers | None = option(
        None, LAYERS, "Layers that match the painting, with weights."
    )
    content_weight: float | None = option(None, number(0), "The content-to-style ratio, α/β.")
    style_loss: tuple[str, ...] = option(
        ("gram",), several(choice(*STYLE_LOSSES)), "One or several style losses."
    )
    scales: int | None = option(None, whole(1, 5), "Sizes to work through, each twice the last.")


@dataclass(frozen=True)
class Gatys(Layered):
    preset: str = option(
        "default", choice("default", "paper"), "paper is the survey's objective and settings."
    )


@dataclass(frozen=True)
class Swap(Optimised, Trained):
    layer: str = option("relu3_1", text("LAYER"), "Where patches are swapped: a VGG layer, or rgb.")
    patch_size: int = option(3, whole(1, 31), "Side of a patch, in positions of that layer.")
    stride: int = option(1, whole(1, 31), "Positions from one of the photo's patches to the next.")
    inverse: bool = option(False, FLAG, "Decode in one pass with the inverse network.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.stride > self.patch_size:
            raise OptionError("--stride must not be more than --patch-size")
        unused = (
            ("steps", "optimizer", "rate", "init", "smoothing", "layer")
            if self.inverse
            else ("model",)
        )
        self.refuse(unused, f"-m swap {'with' if self.inverse else 'without'} --inverse")


@dataclass(frozen=True)
class Method:
    """The module of the same name has `prepare(styles, shares, options, on_progress)`."""

    options: type[Common]
    summary: str
    styles: Literal["paintings", "paintings or models", "names"] = "paintings"


METHODS: Mapping[str, Method] = {
    "meta": Method(Trained, "Instant, for any painting.", "paintings or models"),
    "gatys": Method(Gatys, "The best pictures, by optimisation."),
    "partial": Method(Layered, "The painting's shapes in the photo's colours and detail."),
    "swap": Method(Swap, "A mosaic of the painting's own patches."),
    "adain": Method(Trained, "One pass through VGG and a decoder."),
    "dumoulin": Method(Trained, "Named styles of a network that you trained.", "names"),
}


def parse_options(method: str, given: Mapping[str, object]) -> Common:
    if method not in METHODS:
        raise OptionError(f"--method must be one of {', '.join(METHODS)}, not {method!r}")
    return METHODS[method].options.parse(given, f"-m {method}")


@dataclass(frozen=True)
class Reconstruction(Hardware):
    layers: tuple[str, ...] = option(
        tuple(f"relu{block}_1" for block in range(1, 6)),
        several(text("LAYER")),
        "From low to high.",
    )
    size: int = option(256, whole(16, 2048), "Long side of each picture.")
    steps: int = option(100, whole(1, 100_000), "Steps for each picture.")
    seed: int = option(0, whole(0, 2**32 - 1), "Seed of the starting noise.")

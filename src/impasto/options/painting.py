"""The methods, and every option of painting."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike, fspath
from typing import Annotated, Any, Literal, TypedDict

from impasto.errors import OptionError
from impasto.options.declare import (
    FLAG,
    LAYERS,
    TIME,
    Option,
    choice,
    declared,
    given_only,
    number,
    parse,
    refuse,
    several,
    text,
    whole,
)
from impasto.options.paper import MAX_SIDE, SIZE, Paper

MethodName = Literal["meta", "gatys", "partial", "swap", "adain", "liu", "shen", "dumoulin"]
METHODS: Mapping[MethodName, str] = {
    "meta": "Quick, for any painting.",
    "gatys": "The best pictures, by optimisation.",
    "partial": "The painting's shapes in the photo's colours and detail.",
    "swap": "A mosaic of the painting's own patches.",
    "adain": "One pass through VGG and a decoder.",
    "liu": "Liu's meta network, as published.",
    "shen": "Shen's meta network, as published.",
    "dumoulin": "Named styles of a network that you trained.",
}
StyleLossName = Literal["gram", "histogram", "mrf", "meanvar", "coral", "nearest"]
KeepColor = Literal["luminance", "cholesky", "sqrt"]
Layers = Mapping[str, float] | Sequence[str]
FileName = str | PathLike[str]

FILE_OPTIONS = ("model", "init", "backbone", "dino")
OF_PATCHES = ("abstraction", "likeness")
META_NETWORKS = ("meta", "liu", "shen")
OPTIMISING = ("gatys", "partial", "swap")
_TRAINED, _LAYERED, _SWAP = (
    (*META_NETWORKS, "swap", "adain", "dumoulin"),
    ("gatys", "partial"),
    ("swap",),
)

_STRENGTH = Option(1.0, "Lower is a gentler painting; 0 is the photo.", number(0, 1))


class HardwareOptions(TypedDict, total=False):
    device: Annotated[str, Option("auto", "auto, cpu, cuda, cuda:N or mps.", text("D"))]
    precision: Annotated[
        Literal["auto", "float32", "bfloat16"],
        Option("auto", "auto takes what the hardware is fastest at."),
    ]
    backbone: Annotated[
        FileName, Option("vgg16", "VGG, by name or file.", text("vgg16|vgg19|FILE"))
    ]


class SeeingOptions(HardwareOptions, total=False):
    dino: Annotated[
        FileName, Option("dinov2-small", "DINOv2, by name or file.", text("dinov2-small|FILE"))
    ]


class SeedOptions(TypedDict, total=False):
    seed: Annotated[int, Option(0, "The same seed gives the same picture.", whole(0))]


class NetworkOptions(HardwareOptions, SeedOptions, total=False):
    """What makes a style's network."""

    method: Annotated[MethodName, Option("meta", "How to paint.")]
    blend: Annotated[
        Sequence[float] | None,
        Option(None, "Each style's share; equal by default.", several(number(0))),
    ]
    keep_color: Annotated[
        KeepColor | None, Option(None, "Keep the photo's colours.", choice(KeepColor))
    ]
    brush: Annotated[float, Option(1.0, "Scales the strokes.", number(0.125, 8))]
    model: Annotated[FileName | None, Option(None, "Your own weights.", text("FILE"), _TRAINED)]


class ExportOptions(NetworkOptions, total=False):
    strength: Annotated[float, _STRENGTH]


class VariationOptions(SeedOptions, total=False):
    """What makes another picture of the same photo and painting."""

    abstraction: Annotated[
        float, Option(0.5, "How far shapes are redrawn in the painter's manner.", number(0, 1))
    ]
    likeness: Annotated[
        float, Option(0.8, "How firmly people and animals keep their looks.", number(0, 1))
    ]


class StyleOptions(NetworkOptions, SeeingOptions, VariationOptions, total=False):
    """What is settled when a style is prepared."""

    patches: Annotated[
        bool | None,
        Option(None, "Redraw, and lay the painting's own strokes. On for meta and gatys.", FLAG),
    ]
    tile: Annotated[int | None, Option(None, "Side of a large picture's pieces.", whole(64))]
    steps: Annotated[
        int | None,
        Option(None, "Steps in all, shared among the scales.", whole(1, 100_000), OPTIMISING),
    ]
    optimizer: Annotated[Literal["adam", "lbfgs"], Option("adam", "Step rule.", only=OPTIMISING)]
    rate: Annotated[float | None, Option(None, "Step size.", number(1e-6), OPTIMISING)]
    init: Annotated[
        FileName | None,
        Option(None, "The picture to start from.", text("photo|noise|FILE"), OPTIMISING),
    ]
    smoothing: Annotated[float | None, Option(None, "Penalty on roughness.", number(0), OPTIMISING)]
    style_scale: Annotated[float, Option(1.0, "Scales the painting.", number(0.1, 4), OPTIMISING)]
    content_layers: Annotated[
        Layers | None, Option(None, "Layers that match the photo, with weights.", LAYERS, _LAYERED)
    ]
    style_layers: Annotated[Layers | None, Option(None, "Layers for the style.", LAYERS, _LAYERED)]
    content_weight: Annotated[float | None, Option(None, "The ratio α/β.", number(0), _LAYERED)]
    style_loss: Annotated[
        StyleLossName | Sequence[StyleLossName] | str,
        Option(("gram",), "One or several style losses.", several(choice(StyleLossName)), _LAYERED),
    ]
    scales: Annotated[
        int | None,
        Option(None, "Sizes to work through, each twice the last.", whole(1, 5), _LAYERED),
    ]
    preset: Annotated[
        Literal["default", "paper"],
        Option("default", "paper is the survey's objective and settings.", only=("gatys",)),
    ]
    layer: Annotated[str, Option("relu3_1", "Where to swap, or rgb.", text("LAYER"), _SWAP)]
    patch_size: Annotated[int, Option(3, "A swapped patch's side.", whole(1, 31), _SWAP)]
    stride: Annotated[int, Option(1, "From one patch to the next.", whole(1, 31), _SWAP)]
    inverse: Annotated[bool, Option(False, "Decode in one pass.", only=_SWAP)]


class ResultOptions(TypedDict, total=False):
    """What may change from one photo to the next."""

    size: Annotated[
        int | str | Paper | None,
        Option(None, "The long side in pixels, or a print's size; the photo's by default.", SIZE),
    ]
    dpi: Annotated[
        float | None,
        Option(None, "Print resolution: the photo's, or 300 for a paper size.", number(2, 65_000)),
    ]
    strength: Annotated[float, _STRENGTH]
    invert_mask: Annotated[bool, Option(False, "Paint where each mask is black.")]
    feather: Annotated[float, Option(0.0, "A mask's fade, in pixels.", number(0, MAX_SIDE))]


class CallOptions(ResultOptions, VariationOptions, total=False):
    """What a prepared painter takes with each photo."""


class PaintOptions(StyleOptions, ResultOptions, total=False):
    pass


class FileOptions(PaintOptions, total=False):
    """With those that only a file can hold."""

    bits: Annotated[Literal[8, 16], Option(8, "Bits per channel; 16 needs PNG or TIFF.")]
    quality: Annotated[
        int | None, Option(None, "For JPEG and WebP (95), and AVIF and HEIC (90).", whole(1, 100))
    ]


class TimeOptions(TypedDict, total=False):
    start: Annotated[
        float | str | None,
        Option(None, "In seconds or m:ss. With a picture as OUT, paint that one frame.", TIME),
    ]
    end: Annotated[float | str | None, Option(None, "Where the video stops.", TIME)]
    fps: Annotated[
        float | None,
        Option(None, "Frames a second, for numbered pictures; 24 by default.", number(0.01, 1000)),
    ]


class VideoOptions(PaintOptions, TimeOptions, total=False):
    pass


class ReconstructOptions(HardwareOptions, total=False):
    layers: Annotated[
        Sequence[str],
        Option(tuple(f"relu{n}_1" for n in range(1, 6)), "Low to high.", several(text("LAYER"))),
    ]
    size: Annotated[int, Option(256, "Long side of each picture.", whole(16, 2048))]
    steps: Annotated[int, Option(100, "Steps for each picture.", whole(1, 100_000))]
    seed: Annotated[int, Option(0, "Seed of the starting noise.", whole(0))]


def parse_options(given: Mapping[str, object], allowed: type = FileOptions) -> FileOptions:
    """A value for every option, from those given, which must be among the `allowed`."""
    given = given_only(given)
    method = parse(NetworkOptions, {"method": given.get("method")}, "")["method"]
    options: FileOptions = parse(FileOptions, {}, "") | parse(
        allowed, given, f"-m {method}", method
    )
    if method == "swap":
        if options["stride"] > options["patch_size"]:
            raise OptionError("--stride must not be more than --patch-size")
        inverse, changed = options["inverse"], changed_options(options)
        idle = (
            ("steps", "optimizer", "rate", "init", "smoothing", "layer") if inverse else ["model"]
        )
        owner = f"-m swap {'with' if inverse else 'without'} --inverse"
        refuse((name for name in idle if name in changed), owner)
    check_patches(options, has_patches(options))
    return options


def parse_keyframes(given: Iterable[tuple[object, Any]]) -> dict[float, Any]:
    """Pictures by their times in seconds. Paths become text."""
    found = {}
    for time, picture in given:
        try:
            seconds = TIME.parse(time)
        except TypeError, ValueError:
            raise OptionError(
                f"a --keyframe's time must be {TIME.expected}, not {time!r}"
            ) from None
        if seconds in found:
            raise OptionError(f"--keyframe {seconds:g} is given twice")
        found[seconds] = fspath(picture) if isinstance(picture, PathLike) else picture
    return found


def check_patches(options: StyleOptions, patches: bool) -> None:
    if not patches:
        changed = changed_options(options)
        refuse((n for n in OF_PATCHES if n in changed), "a picture without --patches")


def has_patches(options: StyleOptions) -> bool:
    by_default = options["method"] in ("meta", "gatys") and options["preset"] == "default"
    return by_default if options["patches"] is None else options["patches"]


def changed_options(options: Mapping[str, object]) -> dict[str, object]:
    return {k: value for k, value in options.items() if value != declared(FileOptions)[k].default}


def named_files(options: Mapping[str, object]) -> list[object]:
    """Values that may name an input file, which no output may replace."""
    return [options.get(name) for name in FILE_OPTIONS]

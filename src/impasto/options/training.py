"""What can be set for a training run, and the presets."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Literal

from impasto.errors import OptionError
from impasto.options.declare import (
    Option,
    choice,
    declared,
    given_only,
    number,
    parse,
    refuse,
    text,
    whole,
)
from impasto.options.painting import HardwareOptions, SeeingOptions

MANY_STYLES = ("meta", "adain", "inverse")
"""The trainers that learn from a whole folder of paintings."""
_META, _WIDE = ("meta",), ("meta", "johnson", "dumoulin")
_EDGED = (*_WIDE, "tune")
EVERYDAY = ("seed", "batch", "crop", "rate", "content_weight", "width", "method", "model")
"""The rest of a recipe is for experiments: presets set it, and only the manual lists it."""


class RunOptions(HardwareOptions, total=False):
    """How long and where. These may change when a run is resumed."""

    steps: Annotated[int | None, Option(None, "Train for this many steps.", whole(1))]
    minutes: Annotated[float | None, Option(None, "Train for this long in all.", number(0.001))]
    init: Annotated[str | None, Option(None, "Go on from these weights.", text("FILE|shipped"))]
    workdir: Annotated[str | None, Option(None, "Instead of FILE.run.", text("DIR"))]
    save_every: Annotated[float, Option(120.0, "Seconds between checkpoints.", number(0))]
    overwrite: Annotated[bool, Option(False, "Replace another run's weights or checkpoint.")]


class ThinOptions(HardwareOptions, total=False):
    crops: Annotated[int, Option(6000, "Pieces of pictures to learn from.", whole(1, 100_000))]
    steps: Annotated[int, Option(12_000, "Steps of fitting.", whole(1, 1_000_000))]
    seed: Annotated[int, Option(0, "The same seed gives the same weights.", whole(0))]
    overwrite: Annotated[bool, Option(False, "Replace the file if it exists.")]


class ProbeOptions(SeeingOptions, total=False):
    """The defaults made the shipped probes."""

    scenes: Annotated[int, Option(950, "Pictures to make from the labelled ones.", whole(1, 20000))]
    steps: Annotated[int, Option(4000, "Train for this many steps.", whole(1, 10**5))]
    seed: Annotated[int, Option(0, "Seed of the first weights and of every scene.", whole(0))]
    overwrite: Annotated[bool, Option(False, "Replace FILE if it exists.")]


@dataclass(frozen=True)
class Recipe:
    """What is learned. A checkpoint resumes only under the recipe that made it."""

    seed: Annotated[int, Option(0, "Seed of the first weights and of every sample.", whole(0))]
    batch: Annotated[int, Option(2, "Photos in a step, over all workers.", whole(1, 4096))]
    crop: Annotated[
        int, Option(160, "Side of a training photo, a multiple of 16.", whole(32, 1024))
    ]
    rate: Annotated[float, Option(1e-3, "Adam's rate. Muon's is 16 times this.", number(0, 1))]
    content_weight: Annotated[float, Option(0.35, "The content-to-style ratio, α/β.", number(0))]
    width: Annotated[
        int | None, Option(None, "The papers' b: the first channels.", whole(1, 64), _WIDE)
    ]
    method: Annotated[
        str | None,
        Option(
            None,
            "The shipped network to start from.",
            choice(Literal["meta", "liu", "shen"]),
            ("tune",),
        ),
    ]
    model: Annotated[str | None, Option(None, "Your own meta network.", text("FILE"), ("tune",))]
    patch: Annotated[int, Option(80, "VGG judges two patches of this side; 0 is all.", whole(0))]
    trust: Annotated[
        float, Option(0.8, "Share of the patches' sampling error taken out.", number(0, 1))
    ]
    optimizer: Annotated[Literal["muon", "adam"], Option("muon", "Muon's rate falls, not Adam's.")]
    objective: Annotated[
        Literal["relative", "paper"], Option("relative", "paper's are squared errors.")
    ]
    style_loss: Annotated[
        Literal["gram", "meanvar"], Option("gram", "What the style loss compares.")
    ]
    evenness: Annotated[float, Option(0.2, "How far loud channels are turned down.", number(0.001))]
    palette_weight: Annotated[float, Option(2.0, "Weight of the colours.", number(0))]
    edge_weight: Annotated[float, Option(0.0, "Against a band along the edges.", number(0), _EDGED)]
    style_crop: Annotated[
        int, Option(176, "Side of a piece of a painting.", whole(32, 1024), MANY_STYLES)
    ]
    half_size: Annotated[
        Literal["patches", "whole"],
        Option("patches", "What VGG judges at half size.", only=MANY_STYLES),
    ]
    window: Annotated[int, Option(256, "Styles held, at 2 MB each.", whole(1, 4096), MANY_STYLES)]
    reuse: Annotated[int, Option(8, "Samples for each new style.", whole(1), MANY_STYLES)]
    hold: Annotated[int, Option(0, "Steps that one style serves; 0 mixes.", whole(0), MANY_STYLES)]
    network: Annotated[
        Literal["compact", "factored", "published"],
        Option("compact", "The small layout, or the papers' in two forms.", only=_META),
    ]
    style_input: Annotated[
        Literal["gram", "meanvar"], Option("gram", "What the network reads.", only=_META)
    ]


@dataclass(frozen=True)
class Trainer:
    """`presets` are named changes to the recipe's defaults; the first is the default."""

    summary: str
    presets: Mapping[str, Mapping[str, object]]


def parse_run(given: Mapping[str, object]) -> RunOptions:
    mine = {name: given.get(name) for name in declared(RunOptions)}
    run: RunOptions = parse(RunOptions, mine, "")
    if (run["steps"] is None) == (run["minutes"] is None):
        raise OptionError("give one budget: --steps or --minutes")
    return run


def parse_recipe(
    trainer: str, given: Mapping[str, object], start: Mapping[str, object] | None = None
) -> Recipe:
    """Options lie over the preset given, or else the settings to `start` from, or else the
    first preset."""
    given = {k: value for k, value in given_only(given).items() if k not in declared(RunOptions)}
    presets, preset = TRAINERS[trainer].presets, given.pop("preset", None)
    if preset not in (None, *presets):
        raise OptionError(f"--preset must be one of {', '.join(presets)}, not {preset!r}")
    base = presets[preset] if preset else start or next(iter(presets.values()))
    base = {key: value for key, value in base.items() if key in declared(Recipe, trainer)}
    before, values = (parse(Recipe, chosen, trainer, trainer) for chosen in (base, base | given))
    recipe = Recipe(**values)
    if recipe.crop % 16:
        raise OptionError(f"--crop must be a multiple of 16, not {recipe.crop}")
    if recipe.patch and not 16 <= recipe.patch <= recipe.crop:
        raise OptionError(
            f"--patch must be 0, or from 16 to --crop ({recipe.crop}), not {recipe.patch}"
        )
    paper = ("patch", "trust", "evenness", "palette_weight", "half_size")
    for applies, reason, idle in (
        (recipe.objective == "paper", "--objective paper", paper),
        (recipe.objective == "paper" and trainer == "tune", "--objective paper", ["edge_weight"]),
        (recipe.style_loss == "meanvar", "--style-loss meanvar", ["evenness"]),
        (not recipe.patch and trainer != "tune", "--patch 0", ["trust"]),
        (recipe.hold, "--hold", ["reuse"]),
        # The other layouts fit their input's scale on the window.
        (
            recipe.hold and (trainer != "meta" or recipe.network == "published"),
            "--hold",
            ["window"],
        ),
        (trainer == "meta" and recipe.network == "compact", "--network compact", ["width"]),
    ):
        refuse((name for name in idle if applies and values[name] != before[name]), reason)
    return recipe


_GPU = {"batch": 32, "crop": 256, "patch": 0}
_GPU_STYLES = {**_GPU, "style_crop": 256, "window": 2048, "reuse": 16}
_LARGE = {
    "batch": 8,
    "crop": 272,
    "patch": 112,
    "half_size": "whole",
    "style_crop": 192,
    "window": 128,
    "reuse": 2,
    "evenness": 0.02,
    "palette_weight": 1.0,
    "rate": 2.4e-4,
}
_PUBLISHED = {
    "network": "published",
    "objective": "paper",
    "optimizer": "adam",
    "rate": 1e-3,
    "batch": 2,
    "crop": 256,
    "patch": 0,
    "style_crop": 256,
    "hold": 20,
}
_STATISTICS = {
    "liu": {"style_input": "gram", "style_loss": "gram"},
    "shen": {"style_input": "meanvar", "style_loss": "meanvar"},
}
_FACTORED = {
    "network": "factored",
    "batch": 4,
    "crop": 96,
    "patch": 0,
    "trust": 0.0,
    "style_crop": 128,
    "reuse": 6,
    "evenness": 0.05,
    "content_weight": 0.45,
    "palette_weight": 4.0,
    "rate": 1.5e-3,
}
_META_PRESETS: Mapping[str, Mapping[str, object]] = {
    "compact": {"trust": 0.3, "content_weight": 0.47, "edge_weight": 1.0},
    "compact-large": {**_LARGE, "trust": 0.7, "content_weight": 0.27, "edge_weight": 1.0},
    "compact-gpu": {**_GPU_STYLES, "content_weight": 0.47, "edge_weight": 1.0},
    **{
        f"{name}-{width}": {**_FACTORED, **_STATISTICS[name], "width": width}
        for name in _STATISTICS
        for width in (8, 16, 32)
    },
    **{
        f"paper-{name}-{width}": {**_PUBLISHED, **_STATISTICS[name], **ratio, "width": width}
        for name, ratio in (("liu", {"content_weight": 5e-6}), ("shen", {"content_weight": 4e-3}))
        for width in (8, 32)
    },
}
_DECODER = {"crop": 112, "patch": 72, "style_crop": 144, "window": 128, "reuse": 12, "trust": 0.6}
_TUNE = {
    "crop": 176,
    "patch": 64,
    "content_weight": 0.6,
    "palette_weight": 1.0,
    "rate": 2e-3,
    "edge_weight": 1.0,
}
_NAMED: Mapping[str, Mapping[str, object]] = {
    "cpu": {"width": 16, "trust": 0.4, "edge_weight": 1.0},
    "gpu": _GPU | {"width": 16, "edge_weight": 1.0},
}
TRAINERS: Mapping[str, Trainer] = {
    "meta": Trainer("A meta network, for any painting.", _META_PRESETS),
    "adain": Trainer("The decoder of -m adain.", {"cpu": _DECODER, "gpu": _GPU_STYLES}),
    "inverse": Trainer(
        "The decoder of -m swap --inverse.",
        # A swap keeps less of the photo than AdaIN does.
        {"cpu": _DECODER | {"content_weight": 0.6}, "gpu": _GPU_STYLES | {"content_weight": 0.6}},
    ),
    "johnson": Trainer("A network for one painting.", _NAMED),
    "dumoulin": Trainer("One network for several named paintings.", _NAMED),
    "tune": Trainer(
        "Specialise the generated network to one painting.", {"cpu": _TUNE, "gpu": _TUNE | _GPU}
    ),
}

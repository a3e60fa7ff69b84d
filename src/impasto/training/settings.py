"""What can be set for a training run. Importing this does not import torch."""

from collections.abc import Mapping
from dataclasses import dataclass

from impasto.errors import OptionError
from impasto.methods.table import Hardware
from impasto.options import FLAG, Options, choice, flag_name, number, option, text, whole

_EDGE_HELP = "Weight of the term against a band painted along the picture's edges."


@dataclass(frozen=True)
class Run(Hardware):
    """How long and where. These may change when a run is resumed."""

    steps: int | None = option(None, whole(1), "Train for this many steps.")
    minutes: float | None = option(None, number(0.001), "Train for this long, over all stretches.")
    init: str | None = option(None, text("FILE"), "Start from these weights, or from 'shipped'.")
    workdir: str | None = option(
        None, text("DIR"), "For the checkpoint, previews and loss curve; FILE.run by default."
    )
    save_every: float = option(120.0, number(0), "Seconds between checkpoints.")
    overwrite: bool = option(False, FLAG, "Replace a weights file or checkpoint from another run.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.steps is None) == (self.minutes is None):
            raise OptionError("give one budget: --steps or --minutes")


@dataclass(frozen=True)
class Recipe(Options):
    """What is learned. A checkpoint resumes only under the recipe that made it."""

    seed: int = option(0, whole(0, 2**32 - 1), "Seed of the first weights and of every sample.")
    batch: int = option(2, whole(1), "Photos in a step, over all workers.")
    crop: int = option(160, whole(32, 1024), "Side of a training photo, a multiple of 16.")
    patch: int = option(
        80, whole(0), "VGG judges two patches of this side; 0 judges the whole crop."
    )
    trust: float = option(
        0.8, number(0, 1), "Share of the patches' sampling error taken out of the style loss."
    )
    optimizer: str = option(
        "muon",
        choice("muon", "adam"),
        "Muon on kernels with a falling rate, or Adam at a fixed rate.",
    )
    rate: float = option(1e-3, number(0, 1), "Adam's rate. Muon's is sixteen times this.")
    objective: str = option(
        "relative",
        choice("relative", "paper"),
        "Relative distances with a palette term, or the papers' squared ones.",
    )
    style_loss: str = option("gram", choice("gram", "meanvar"), "What the style loss compares.")
    evenness: float = option(
        0.2, number(0.001), "How far loud channels are turned down in the relative Gram distance."
    )
    content_weight: float = option(
        0.35, number(0), "The content-to-style ratio, α/β; tune only starts from it."
    )
    palette_weight: float = option(2.0, number(0), "Weight of the relative objective's colours.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.crop % 16:
            raise OptionError(f"--crop must be a multiple of 16, not {self.crop}")
        if self.patch and not 16 <= self.patch <= self.crop:
            raise OptionError(
                f"--patch must be 0, or from 16 to --crop ({self.crop}), not {self.patch}"
            )

    def ignored(self) -> dict[str, str]:
        """The options that others leave without effect, and those others."""
        if self.objective == "paper":
            names = ["patch", "trust", "evenness", "palette_weight", "half_size"]
            return dict.fromkeys(names, "--objective paper")
        found = {"evenness": "--style-loss meanvar"} if self.style_loss == "meanvar" else {}
        return found if self.patch else found | {"trust": "--patch 0"}


@dataclass(frozen=True)
class ManyStylesRecipe(Recipe):
    """For networks that learn from a folder of paintings."""

    style_crop: int = option(
        176, whole(32, 1024), "Side of the piece of a painting that makes a style."
    )
    half_size: str = option(
        "patches",
        choice("patches", "whole"),
        "At half size VGG judges two patches, or the whole crop and one block deeper.",
    )
    window: int = option(256, whole(1, 4096), "Styles held in memory, at about 2 MB each.")
    reuse: int = option(8, whole(1), "Samples drawn for each new style that enters the window.")
    hold: int = option(
        0, whole(0), "Steps that one style serves the whole batch; 0 gives each sample its own."
    )

    def ignored(self) -> dict[str, str]:
        return super().ignored() | dict.fromkeys(("reuse", "window") if self.hold else (), "--hold")


@dataclass(frozen=True)
class MetaRecipe(ManyStylesRecipe):
    network: str = option(
        "compact",
        choice("compact", "factored", "published"),
        "The small layout, or the papers' with factored or plain dense layers.",
    )
    width: int | None = option(None, whole(1, 64), "b, for the published network.")
    style_input: str = option("gram", choice("gram", "meanvar"), "What the meta network reads.")
    edge_weight: float = option(0.0, number(0), _EDGE_HELP)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.width and self.network == "compact":
            raise OptionError("--width does not apply to --network compact")

    def ignored(self) -> dict[str, str]:
        # The other layouts fit their input's scale on the window.
        fitted = () if self.network == "published" else ("window",)
        return {name: why for name, why in super().ignored().items() if name not in fitted}


@dataclass(frozen=True)
class FixedStylesRecipe(Recipe):
    width: int = option(16, whole(1, 64), "b: channels after the first convolution.")


@dataclass(frozen=True)
class TuneRecipe(Recipe):
    model: str | None = option(
        None, text("FILE"), "The meta network to start from, instead of the shipped one."
    )
    edge_weight: float = option(0.0, number(0), _EDGE_HELP)

    def ignored(self) -> dict[str, str]:
        if self.objective == "paper":
            return super().ignored() | {"edge_weight": "--objective paper"}
        # Its --trust is in earlier crops, not in two patches.
        return {name: why for name, why in super().ignored().items() if name != "trust"}


@dataclass(frozen=True)
class Trainer:
    """`presets` are named changes to the recipe's defaults; the first is the default."""

    recipe: type[Recipe]
    summary: str
    presets: Mapping[str, Mapping[str, object]]

    def parse(
        self, given: Mapping[str, object], owner: str, start: Mapping[str, object] | None = None
    ) -> Recipe:
        """`given` may name a preset. Its options lie over that, or else over the settings that
        training `start`s from, or else over the first preset."""
        chosen = {key: value for key, value in given.items() if value is not None}
        preset = chosen.pop("preset", None)
        if preset not in (None, *self.presets):
            raise OptionError(f"--preset must be one of {', '.join(self.presets)}, not {preset!r}")
        base = self.presets[str(preset)] if preset else start or next(iter(self.presets.values()))
        base = {key: value for key, value in base.items() if key in self.recipe.declared()}
        recipe = self.recipe.parse(base | chosen, owner)
        before = {key: field.default for key, field in recipe.declared().items()} | base
        for name, reason in recipe.ignored().items():
            if name in chosen and getattr(recipe, name) != before[name]:
                raise OptionError(f"{flag_name(name)} does not apply to {reason}")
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
_SHEN = {**_PUBLISHED, "style_input": "meanvar", "style_loss": "meanvar", "content_weight": 1 / 250}
_LIU = {**_PUBLISHED, "style_input": "gram", "style_loss": "gram", "content_weight": 5e-6}
_META_PRESETS: Mapping[str, Mapping[str, object]] = {
    "compact": {"trust": 0.3, "content_weight": 0.47, "edge_weight": 1.0},
    "compact-large": {**_LARGE, "trust": 0.7, "content_weight": 0.27, "edge_weight": 1.0},
    "compact-gpu": {**_GPU_STYLES, "content_weight": 0.47, "edge_weight": 1.0},
    "shen-8": {**_SHEN, "width": 8},
    "shen-32": {**_SHEN, "width": 32},
    "liu-8": {**_LIU, "width": 8},
    "liu-32": {**_LIU, "width": 32},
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
TRAINERS: Mapping[str, Trainer] = {
    "meta": Trainer(MetaRecipe, "A meta network, for any painting.", _META_PRESETS),
    "adain": Trainer(
        ManyStylesRecipe, "The decoder of -m adain.", {"cpu": _DECODER, "gpu": _GPU_STYLES}
    ),
    "inverse": Trainer(
        ManyStylesRecipe,
        "The decoder of -m swap --inverse.",
        # A swap keeps less of the photo than AdaIN does.
        {"cpu": _DECODER | {"content_weight": 0.6}, "gpu": _GPU_STYLES | {"content_weight": 0.6}},
    ),
    "johnson": Trainer(FixedStylesRecipe, "A network for one painting.", {"cpu": {}, "gpu": _GPU}),
    "dumoulin": Trainer(
        FixedStylesRecipe, "One network for several named paintings.", {"cpu": {}, "gpu": _GPU}
    ),
    "tune": Trainer(
        TuneRecipe,
        "Specialise the generated network to one painting.",
        {"cpu": _TUNE, "gpu": _TUNE | _GPU},
    ),
}

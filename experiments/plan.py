"""Which runs test Liu's claims, and at what size."""

from dataclasses import dataclass, replace

from impasto.options.training import parse_recipe
from impasto.samples import PAINTINGS

SEEDS = (0, 1)
HOLD = 20
JOHNSON_PAINTING = PAINTINGS / "cafe-terrace.jpg"
# Style input, style loss, and steps for each style. The middle three each differ from Liu's in one.
ARMS = {
    "liu": ("gram", "gram", HOLD),
    "meanvar-input": ("meanvar", "gram", HOLD),
    "meanvar-loss": ("gram", "meanvar", HOLD),
    "liu-mixed": ("gram", "gram", 0),
    "shen": ("meanvar", "meanvar", HOLD),
    "shen-mixed": ("meanvar", "meanvar", 0),
}
RATIO = 0.3
OTHER_RATIOS = (0.1, 1.0)
# Without the palette term, colour is left to the style loss under test.
_RELATIVE = {"content_weight": RATIO, "palette_weight": 0}


@dataclass(frozen=True)
class Size:
    """Steps and settings for each kind of network."""

    width: int
    published: tuple[int, dict]
    compact: tuple[int, dict]
    johnson: tuple[int, dict]


_SMALL = {"batch": 2, "crop": 96, "patch": 0}
_FEW_STYLES = {**_SMALL, "window": 48, "reuse": 12}
_WHOLE = {"batch": 8, "crop": 256, "patch": 0}
SIZES = {
    "cpu": Size(8, (300, {**_FEW_STYLES, "crop": 64}), (380, _FEW_STYLES), (300, _SMALL)),
    # 160,000 steps are four passes over 80,000 photos.
    "gpu": Size(32, (160_000, {}), (40_000, {**_WHOLE, "style_crop": 256}), (40_000, _WHOLE)),
}


@dataclass(frozen=True)
class Trial:
    network: str
    arm: str
    seed: int
    steps: int
    preset: str
    settings: dict

    @property
    def name(self):
        return f"{self.network}-{self.arm}-{self.seed}"

    @property
    def trainer(self):
        return "johnson" if self.network == "johnson" else "meta"

    def given(self):
        given = {"preset": self.preset, **self.settings, "seed": self.seed}
        unused = ("window", "reuse") if self.network == "published" else ("reuse",)
        return {k: v for k, v in given.items() if not (given.get("hold") and k in unused)}

    def recipe(self, **changes):
        return replace(parse_recipe(self.trainer, self.given()), **changes)


def trials(size):
    def meta(network, arm, seed, factors, **more):
        steps, settings = getattr(size, network)
        settings = settings | dict(zip(("style_input", "style_loss", "hold"), factors, strict=True))
        if network == "compact":
            settings |= _RELATIVE | {"edge_weight": 0} | more
            return Trial(network, arm, seed, steps, "compact", settings)
        # Each paper's α/β belongs to its loss.
        paper = "liu" if settings["style_loss"] == "gram" else "shen"
        return Trial(network, arm, seed, steps, f"{paper}-{size.width}", settings)

    steps, settings = size.johnson
    return [
        *(
            meta(network, arm, seed, factors)
            for network in ("published", "compact")
            for arm, factors in ARMS.items()
            for seed in SEEDS
        ),
        *(
            Trial("johnson", loss, seed, steps, "cpu", settings | _RELATIVE | {"style_loss": loss})
            for loss in ("gram", "meanvar")
            for seed in SEEDS
        ),
        *(
            meta("compact", f"ratio-{ratio}", SEEDS[0], ARMS["liu-mixed"], content_weight=ratio)
            for ratio in OTHER_RATIOS
        ),
    ]

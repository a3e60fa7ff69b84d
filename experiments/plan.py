"""Which runs test Liu's claims.

Two networks that differ only in their input first learn to paint. Each then goes on with every
loss and style schedule, under the papers' optimiser.
"""

from dataclasses import dataclass, replace
from itertools import product

from impasto.options.training import parse_recipe
from impasto.samples import PAINTINGS

STATISTICS = ("gram", "meanvar")
HOLD = 20
SCHEDULES = {"mixed": 0, "held": HOLD}
JOHNSON_PAINTING = PAINTINGS / "cafe-terrace.jpg"
_FIRST = {"preset": "liu-8", "seed": 0}
# Without the palette term, colour is left to the style loss under test.
_SECOND = {"seed": 1, "optimizer": "adam", "rate": 1e-3, "batch": 2, "palette_weight": 0}
_JOHNSON = {"seed": 0, "crop": 96, "patch": 0, "content_weight": 0.3, "palette_weight": 0}
_JOHNSON |= {"edge_weight": 0}


@dataclass(frozen=True)
class Trial:
    name: str
    trainer: str
    steps: int
    settings: dict
    after: str | None = None
    """The trial whose weights it starts from."""

    def recipe(self, **changes):
        return replace(parse_recipe(self.trainer, self.settings), **changes)


def arm(style_input, loss, schedule):
    return f"{style_input}-{loss}-{schedule}"


def trials(scale=1.0):
    """Each stands after the one that it starts from."""
    found = []
    for style_input in STATISTICS:
        settings = _FIRST | {"style_input": style_input}
        found.append(first := Trial(f"{style_input}-start", "meta", round(1200 * scale), settings))
        for loss, (schedule, hold) in product(STATISTICS, SCHEDULES.items()):
            own = settings | _SECOND | {"style_loss": loss, "hold": hold}
            steps = max(1, round(20 * scale)) * HOLD
            found.append(Trial(arm(style_input, loss, schedule), "meta", steps, own, first.name))
    return found + [
        Trial(f"johnson-{loss}", "johnson", round(600 * scale), _JOHNSON | {"style_loss": loss})
        for loss in STATISTICS
    ]

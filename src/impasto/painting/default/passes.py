"""How many steps are taken at each size: by the default, and by `-m gatys`."""

from dataclasses import dataclass, replace

from impasto.methods.gatys import DEFAULT
from impasto.methods.optimising import Plan
from impasto.optimiser.loop import Schedule
from impasto.options.painting import StyleOptions

# Each ends at twice the composed size, where the default takes no steps.
_QUICK = Plan(steps=(3, 10, 18, 0), rate=0.019, smoothing=0.1, palette_weight=0)
_FINE = replace(_QUICK, steps=(3, 12, 22, 8))
_FALL = 0.17


@dataclass(frozen=True)
class Pass:
    zoom: float
    """Its size, as a share of the composed picture's."""
    schedule: Schedule
    smoothing: float
    content: float
    """The photo's weight, as a multiple of the usual one."""

    @property
    def cost(self) -> float:
        return self.schedule.steps * self.zoom**2


def passes_for(options: StyleOptions, fine: bool) -> list[Pass]:
    """Coarsest first. Steps at a smaller size draw larger shapes, so abstraction adds those."""
    plan, bold = _FINE.with_options(options) if fine else _QUICK, 2 * options["abstraction"]
    rule = options["optimizer"] if fine and options["optimizer"] != "adam" else "local"
    weight = options["content_weight"] if fine else None
    content = 3 ** (1 - bold) * (1 if weight is None else weight / DEFAULT.content_weight)
    passes: list[Pass] = []
    for halvings, steps in enumerate(reversed(plan.steps), -1):
        if count := round(steps * bold ** max(0, halvings)):
            # The last doubling's patches are nearly right as they are.
            schedule = Schedule(count, plan.rate / (2 if halvings < 0 else 1), rule, fall=_FALL)
            passes.insert(0, Pass(0.5**halvings, schedule, plan.smoothing, content))
    return passes

"""The one optimisation loop."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from impasto.errors import DivergedError
from impasto.ops.colour import affine
from impasto.ops.filters import energy, gaussian
from impasto.ops.resample import blur, halve, resize, size_of
from impasto.optimiser.objective import Objective

_LBFGS_HISTORY = 10
_NEARBY = 4

OnStep = Callable[[float, Tensor], None]
"""Hears the steps done, in fractions for a large picture, and sees the picture so far."""


@dataclass(frozen=True)
class AdamSettings:
    betas: tuple[float, float] = (0.8, 0.98)
    broad: float = 0.0
    """How much of a blurred copy joins the gradient, whose finest grain otherwise rules a step."""


@dataclass(frozen=True)
class Schedule:
    steps: int
    rate: float
    optimizer: str = "adam"
    colours: Tensor | None = None
    """A 3 × 3 matrix that shapes each step, so that a grey painting breeds no colour noise."""
    adam: AdamSettings = AdamSettings()
    freedom: Tensor | float = 1.0
    """For the `local` rule: a map by which the rate is multiplied."""
    fall: Tensor | float = 0.15
    """For the same: the most that one step may promise to take off the loss, at any place."""


def optimise(start: Tensor, objective: Objective, schedule: Schedule, on_step: OnStep) -> Tensor:
    picture, losses = start.clone(), []
    shaping = schedule.colours

    def shaped(values: Tensor) -> Tensor:
        return values if shaping is None else affine(values, shaping, values.new_zeros(1, 3))

    def gradient(step: int) -> Tensor:
        loss, found = objective(picture, lambda share: on_step(step + share, picture))
        losses.append(loss)
        if not (math.isfinite(loss) and found.sum().isfinite()):
            raise _diverged(step)
        return shaped(found)

    rule = _RULES[schedule.optimizer](schedule)
    for step in range(schedule.steps):
        rule.move(picture, gradient(step), shaped)
        on_step(step + 1, picture)
    if losses and (losses[-1] > 3 * (losses[0] + 0.05) or not picture.sum().isfinite()):
        raise _diverged(schedule.steps)
    return picture


def _diverged(step: int) -> DivergedError:
    return DivergedError(
        f"the optimisation diverged by step {step + 1}; try a lower --rate or smaller weights"
    )


def _settling(schedule: Schedule, step: int) -> float:
    """The rate falls to zero over the second half, so the picture settles."""
    return schedule.rate * min(1, 2 * (1 - step / schedule.steps))


class _Local:
    """For a handful of steps on a loss that is a mean over places. The gradient is evened out
    across places and scales, and each place takes a step of its own length, after Polyak. Where
    the picture is smooth the loss is steep, and a full step would overshoot and leave lumps."""

    def __init__(self, schedule: Schedule) -> None:
        self._schedule, self._step = schedule, 0

    def move(self, picture: Tensor, gradient: Tensor, shaped: Callable[[Tensor], Tensor]) -> None:
        size, half = size_of(picture), halve(gradient)
        direction = torch.zeros_like(gradient)
        for level in (gradient, half, halve(half)):
            direction += resize(level / (energy(level, _NEARBY) + 1e-24).sqrt_(), size)
        slope = gaussian((direction * gradient).sum(1, keepdim=True), _NEARBY) * math.prod(size)
        longest = self._schedule.fall / slope.clamp_min_(1e-6)
        direction *= longest.clamp_(
            max=_settling(self._schedule, self._step) * self._schedule.freedom
        )
        self._mean: Tensor = self._mean.lerp_(direction, 0.6) if self._step else direction
        self._step += 1
        picture.sub_(shaped(self._mean)).clamp_(0, 1)


class _Adam:
    def __init__(self, schedule: Schedule) -> None:
        self._schedule, self._step = schedule, 0

    def move(self, picture: Tensor, gradient: Tensor, shaped: Callable[[Tensor], Tensor]) -> None:
        if not self._step:
            self._mean, self._square = torch.zeros_like(gradient), torch.zeros_like(gradient)
        rate = _settling(self._schedule, self._step)
        self._step += 1
        (first, second), broad = self._schedule.adam.betas, self._schedule.adam.broad
        if broad:
            gradient.add_(blur(gradient), alpha=broad)
        self._mean.lerp_(gradient, 1 - first)
        self._square.lerp_(gradient.square_(), 1 - second)
        rate *= (1 - second**self._step) ** 0.5 / (1 - first**self._step)
        direction = self._mean / self._square.sqrt().add_(1e-14)
        picture.sub_(shaped(direction), alpha=rate).clamp_(0, 1)


class _Lbfgs:
    """Limited-memory BFGS without a line search, as Gatys ran it, but kept inside 0 to 1.

    torch.optim.LBFGS cannot clamp, and its fixed tolerances stop it on losses this small.
    """

    def __init__(self, schedule: Schedule) -> None:
        self._rate = schedule.rate
        self._history: list[tuple[Tensor, Tensor, Tensor]] = []
        self._last: tuple[Tensor, Tensor] | None = None

    def move(self, picture: Tensor, gradient: Tensor, shaped: Callable[[Tensor], Tensor]) -> None:
        if self._last:
            moved, change = self._last[0], gradient - self._last[1]
            if (curvature := (moved * change).sum()) > 0:
                self._history = [*self._history, (moved, change, curvature)][-_LBFGS_HISTORY:]
        direction, shares = -gradient, []
        for moved, change, curvature in reversed(self._history):
            shares.append((moved * direction).sum() / curvature)
            direction -= shares[-1] * change
        if self._history:
            _, change, curvature = self._history[-1]
            direction *= curvature / change.square().sum()
        for (moved, change, curvature), share in zip(self._history, reversed(shares), strict=True):
            direction += (share - (change * direction).sum() / curvature) * moved
        # The rate bounds a step's RMS, which stands in for a line search.
        length = direction.square().mean().sqrt() + 1e-30
        direction *= (
            (self._rate / length).clamp(max=1) if self._history else self._rate / 4 / length
        )
        self._last = direction, gradient
        picture.add_(shaped(direction)).clamp_(0, 1)


_RULES: dict[str, type[_Adam | _Lbfgs | _Local]] = {"adam": _Adam, "lbfgs": _Lbfgs, "local": _Local}

"""The one training loop."""

import math
import time
from typing import Any

import torch
from torch import Tensor, nn

from impasto.errors import DivergedError
from impasto.media.sheets import draw_sheet
from impasto.progress import OnProgress, Progress
from impasto.training.checkpoint import RunState, checkpoint_of, restore
from impasto.training.folder import RunFolder
from impasto.training.muon import Muon
from impasto.training.settings import Recipe, Run
from impasto.training.task import Task
from impasto.training.workers import Workers
from impasto.weights.shipped import resolve_init


def make_optimisers(network: nn.Module, recipe: Recipe) -> list[torch.optim.Optimizer]:
    if recipe.optimizer == "adam":
        return [torch.optim.Adam(network.parameters(), recipe.rate, fused=True)]
    kernels: list[Tensor] = []
    dense: list[Tensor] = []
    rest: list[Tensor] = []
    for name, parameter in network.named_parameters():
        (kernels if "kernel" in name else dense if name.endswith(".weight") else rest).append(
            parameter
        )
    # Adam moves all of a dense layer's weights at once, so their sum needs a gentler rate.
    groups: list[dict[str, Any]] = [{"params": rest}, {"params": dense, "lr": recipe.rate / 3}]
    adam = torch.optim.Adam(groups, recipe.rate, (0.9, 0.99), fused=True)
    return [Muon(kernels, 16 * recipe.rate, decay=0.01), adam]


def rate_factor(recipe: Recipe, step: int, done: float) -> float:
    """A short warm-up, then level, then straight down to zero over the last 70%."""
    if recipe.optimizer == "adam":
        return 1.0
    return min(1.0, (step + 1) / 20, (1 - done) / 0.7)


def train(
    task: Task,
    settings: dict[str, Any],
    run: Run,
    folder: RunFolder,
    workers: Workers,
    on_progress: OnProgress,
) -> None:
    recipe, optimisers = task.recipe, make_optimisers(task.network, task.recipe)
    if folder.checkpoint:
        state = restore(folder.checkpoint_path, folder.checkpoint, task, optimisers)
    else:
        state = RunState()
        task.start(resolve_init(run.init, task.name))
    model = workers.wrap(task)
    groups = [group for optimiser in optimisers for group in optimiser.param_groups]
    rates = [group["lr"] for group in groups]

    def share_done() -> float:
        return state.step / run.steps if run.steps else state.seconds / 60 / (run.minutes or 1)

    @torch.no_grad()
    def save() -> None:
        if workers.rank == 0:
            checkpoint = checkpoint_of(settings, state, task, optimisers)
            folder.save(checkpoint, task.stored(), state.losses, draw_sheet(task.preview(), 4))

    last_saved, clock = state.seconds, time.monotonic()
    while share_done() < 1:
        for group, rate in zip(groups, rates, strict=True):
            group["lr"] = rate * rate_factor(recipe, state.step, share_done())
        losses = model(workers.share(state.step, recipe.batch))
        torch.stack([*losses.values()]).sum().backward()
        limit = 1.0 if recipe.optimizer == "muon" else math.inf
        norm = nn.utils.clip_grad_norm_(task.network.parameters(), limit)

        # Time is averaged too, so that all workers stop at the same step.
        elapsed, clock = time.monotonic() - clock, time.monotonic()
        measured = torch.stack([norm.new_tensor(elapsed), norm, *losses.values()]).detach()
        elapsed, *values = workers.average(measured)
        if not all(map(math.isfinite, values)):
            raise DivergedError(
                f"training diverged at step {state.step + 1}; saved files are kept; "
                "try a lower --rate"
            )
        for optimiser in optimisers:
            optimiser.step()
            optimiser.zero_grad()

        state.seconds += elapsed
        state.log(dict(zip(losses, values[1:], strict=True)))
        if share_done() < 1 and state.seconds - last_saved >= run.save_every:
            last_saved, state.finished = state.seconds, False
            save()
        recent = {name: sum(row[-50:]) / len(row[-50:]) for name, row in state.losses.items()}
        note = "  ".join([f"step {state.step}", *(f"{k} {v:.3g}" for k, v in recent.items())])
        on_progress(Progress("Training", min(share_done(), 1), 1, note))

    state.finished = True
    save()

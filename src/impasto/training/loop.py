"""The one training loop."""

import math
import time
from typing import Any

import torch
from PIL import Image
from torch import nn

from impasto.errors import DivergedError
from impasto.media.pictures.sheets import draw_sheet, with_inset
from impasto.media.pictures.tensors import to_image
from impasto.options.training import RunOptions
from impasto.progress import OnProgress, Progress
from impasto.training.checkpoint import RunState, checkpoint_of, restore
from impasto.training.folder import RunFolder
from impasto.training.optimisers import make_optimisers, rate_factor
from impasto.training.task import Task
from impasto.training.workers import Workers


def train(
    task: Task,
    settings: dict[str, Any],
    run: RunOptions,
    folder: RunFolder,
    workers: Workers,
    on_progress: OnProgress,
) -> None:
    recipe, optimisers = task.recipe, make_optimisers(task.network, task.recipe)
    stored = folder.checkpoint
    state = restore(folder.checkpoint_path, stored, task, optimisers) if stored else RunState()
    model = workers.wrap(task)
    groups = [group for optimiser in optimisers for group in optimiser.param_groups]
    rates = [group["lr"] for group in groups]

    def share_done() -> float:
        return (
            state.step / run["steps"]
            if run["steps"]
            else state.seconds / 60 / (run["minutes"] or 1)
        )

    @torch.no_grad()
    def save() -> None:
        if workers.rank == 0:
            checkpoint = checkpoint_of(settings, state, task, optimisers)
            folder.save(checkpoint, task.stored(), state.losses, _previews(task))

    last_saved, clock = state.seconds, time.monotonic()
    while share_done() < 1:
        for group, rate in zip(groups, rates, strict=True):
            group["lr"] = rate * rate_factor(recipe, state.step, share_done())
        terms = model(workers.share(state.step, recipe.batch))
        losses = {name: term.mean() for name, term in terms.items()}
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
        if share_done() < 1 and state.seconds - last_saved >= run["save_every"]:
            last_saved, state.finished = state.seconds, False
            save()
        recent = {name: sum(row[-50:]) / len(row[-50:]) for name, row in state.losses.items()}
        note = "  ".join([f"step {state.step}", *(f"{k} {v:.3g}" for k, v in recent.items())])
        on_progress(Progress("Training", min(share_done(), 1), 1, note))

    state.finished = True
    save()


def _previews(task: Task) -> Image.Image:
    """Four results, each with its painting in the corner."""
    cells = []
    for index in range(4):
        painting, painted = task.preview(*task.photos.for_preview(index), index)
        cells.append(("", with_inset(to_image(painted), to_image(painting))))
    return draw_sheet(cells, 4)

"""The files of one run: its weights, checkpoint, previews and loss curve."""

import csv
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch

from impasto.errors import OutputError, WeightsError
from impasto.files import atomic, check_output, writing
from impasto.media.charts import draw_curves
from impasto.media.sheets import draw_sheet
from impasto.media.write import write_image
from impasto.training.checkpoint import RunState, read_checkpoint, save_checkpoint
from impasto.training.settings import Recipe, Run
from impasto.training.task import Task
from impasto.version import __version__
from impasto.weights.file import KINDS, Stored, read_weights, write_weights

_OVERWRITE = "choose another name, or pass --overwrite"


class RunFolder:
    def __init__(self, output: Path, run: Run, inputs: Sequence[Path] = ()) -> None:
        self.output, self._overwrite = output, run.overwrite
        self.path = Path(run.workdir or f"{output}.run")
        self.checkpoint = self.path / "checkpoint.safetensors"
        check_output(output, [*inputs, run.backbone, *filter(None, [run.init])])
        if not self.checkpoint.exists():
            self._guard_output(None)

    def recipe_to_resume(self, recipe: Recipe, defaults: Recipe) -> Recipe:
        """A run begun by another version keeps its settings where `recipe` has the defaults,
        which may have changed since."""
        # A missing or damaged checkpoint is left for `resumable` to deal with.
        with suppress(WeightsError):
            stored = read_checkpoint(self.checkpoint)
            anew = stored.record["finished"] and self._overwrite
            if stored.record["version"] != __version__ and not anew:
                unset = dict(asdict(recipe).items() & asdict(defaults).items())
                return replace(recipe, **{k: v for k, v in stored.config.items() if k in unset})
        return recipe

    def resumable(self, settings: dict[str, Any]) -> Stored | None:
        """The checkpoint to go on from, or None to start anew. Refuses to lose anything."""
        stored = None
        if self.checkpoint.exists():
            try:
                stored = self._matching_checkpoint(settings)
            except WeightsError:
                if not self._overwrite:
                    raise
        if stored and stored.record["finished"] and self._overwrite:
            stored = None
        self._guard_output(stored.record["run"] if stored else None)
        with writing(self.path):
            self.path.mkdir(parents=True, exist_ok=True)
        check_output(self.checkpoint)
        return stored

    def _matching_checkpoint(self, settings: dict[str, Any]) -> Stored:
        stored = read_checkpoint(self.checkpoint)
        for name, value in settings.items():
            if stored.config.get(name) != value:
                raise WeightsError(
                    f"cannot resume {self.checkpoint}: its {name} is "
                    f"{stored.config.get(name)}, not {value}; {_OVERWRITE}"
                )
        return stored

    def _guard_output(self, run: str | None) -> None:
        if self._overwrite or not self.output.exists():
            return
        if run is None or read_weights(self.output, *KINDS).record.get("run") != run:
            raise OutputError(f"cannot write {self.output}: it already exists; {_OVERWRITE}")

    def save(
        self,
        settings: dict[str, Any],
        state: RunState,
        task: Task,
        optimisers: Sequence[torch.optim.Optimizer],
    ) -> None:
        save_checkpoint(self.checkpoint, settings, state, task, optimisers)
        record = {"run": state.run, "steps": state.step, "seconds": round(state.seconds)}
        write_weights(replace(task.stored(), record=record | {"settings": settings}), self.output)
        with atomic(self.path / "losses.csv") as draft, draft.open("w", newline="") as file:
            csv.writer(file).writerows([state.losses, *zip(*state.losses.values(), strict=True)])
        write_image(draw_curves(state.losses), self.path / "losses.png")
        with torch.no_grad():
            write_image(draw_sheet(task.preview(), 4), self.path / f"preview-{state.step:07}.jpg")

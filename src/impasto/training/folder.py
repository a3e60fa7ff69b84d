"""The files of one run: its weights, checkpoint, previews and loss curve."""

import csv
import io
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from PIL import Image

from impasto.errors import OutputError, WeightsError
from impasto.files import Inputs, Output, once_made
from impasto.media.pictures.charts import draw_curves
from impasto.media.pictures.write import write_image
from impasto.options.training import RunOptions
from impasto.weights.file import KINDS, Stored, read_weights, write_weights

_OVERWRITE = "choose another name, or pass --overwrite"
_CHECKPOINT = "checkpoint.safetensors"
_REPORTS = re.compile(r"losses\.(csv|png)|preview-\d{7,}\.jpg")


def is_report(path: Path) -> bool:
    """Whether a run drew this picture, which is then nothing to train on."""
    return bool(_REPORTS.fullmatch(path.name)) and path.with_name(_CHECKPOINT).exists()


class RunFolder:
    """Refuses to lose anything. `checkpoint` is the one to go on from, if there is one."""

    def __init__(self, output: Path, run: RunOptions, inputs: Iterable[object]) -> None:
        self.path = once_made(Path(run["workdir"] or f"{output}.run"))
        self.checkpoint_path = self.path / _CHECKPOINT
        self._overwrite, self._inputs = run["overwrite"], Inputs(inputs)
        self._output = Output(output, self._inputs).check()
        if output.resolve() == self.checkpoint_path.resolve():
            raise OutputError(f"cannot write {output}: it is the run's checkpoint")
        if (real := output.resolve()).parent == self.path.resolve() and _REPORTS.fullmatch(
            real.name
        ):
            raise OutputError(f"cannot write {output}: it is one of the run's reports")
        self.checkpoint = self._read_checkpoint()
        if run["workdir"] and not self.checkpoint:
            for path in self.path.glob("*"):
                if _REPORTS.fullmatch(path.name):
                    raise OutputError(f"cannot write {path}: it exists; choose another --workdir")
        if self.checkpoint and self.checkpoint.record["finished"] and run["overwrite"]:
            self.checkpoint = None
        self._guard_output()

    def begin(self, settings: dict[str, Any]) -> None:
        """A checkpoint of other settings is an error, or with --overwrite is given up."""
        stored = self.checkpoint.config if self.checkpoint else settings
        for name, value in settings.items():
            if stored.get(name) != value:
                if not self._overwrite:
                    raise WeightsError(
                        f"cannot resume {self.checkpoint_path}: its {name} is "
                        f"{stored.get(name)}, not {value}; {_OVERWRITE}"
                    )
                self.checkpoint = None
        for name in (_CHECKPOINT, "losses.csv", "losses.png"):
            self._file(name).check()

    def save(
        self,
        checkpoint: Stored,
        weights: Stored,
        losses: dict[str, list[float]],
        preview: Image.Image,
    ) -> None:
        state = checkpoint.record
        write_weights(checkpoint, self._file(_CHECKPOINT))
        record = {"run": state["run"], "steps": state["step"], "seconds": round(state["seconds"])}
        write_weights(
            replace(weights, record=record | {"settings": checkpoint.config}), self._output
        )
        csv.writer(table := io.StringIO()).writerows([losses, *zip(*losses.values(), strict=True)])
        self._file("losses.csv").write(table.getvalue().encode())
        write_image(draw_curves(losses), self._file("losses.png"))
        write_image(preview, self._file(f"preview-{state['step']:07}.jpg"))

    def _file(self, name: str) -> Output:
        return Output(self.path / name, self._inputs, within=self.path)

    def _read_checkpoint(self) -> Stored | None:
        try:
            return read_weights(self.checkpoint_path, "checkpoint")
        except WeightsError:
            if self.checkpoint_path.exists() and not self._overwrite:
                raise
            return None

    def _guard_output(self) -> None:
        path = self._output.path
        if path.exists() and not self._overwrite:
            run = self.checkpoint and self.checkpoint.record["run"]
            if not run or read_weights(path, *KINDS).record.get("run") != run:
                raise OutputError(f"cannot write {path}: it already exists; {_OVERWRITE}")

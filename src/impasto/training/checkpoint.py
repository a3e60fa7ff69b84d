"""A run's whole state in one atomic safetensors file."""

import secrets
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import torch

from impasto.training.task import Task
from impasto.version import __version__
from impasto.weights.file import Stored, read_weights, rebuilding, write_weights


@dataclass
class RunState:
    """`run` is also written into the weights file, to tell it from somebody else's."""

    run: str = field(default_factory=lambda: secrets.token_hex(8))
    version: str = __version__
    """Of the Impasto that began the run."""
    step: int = 0
    seconds: float = 0.0
    finished: bool = False
    losses: dict[str, list[float]] = field(default_factory=dict)

    def log(self, losses: dict[str, float]) -> None:
        """Count a step. A term is zero in the steps of a version that did not have it."""
        for name in losses:
            if name not in self.losses:
                self.losses[name] = [0.0] * self.step
        for name, row in self.losses.items():
            row.append(losses.get(name, 0.0))
        self.step += 1


def save_checkpoint(
    path: Path,
    settings: dict[str, Any],
    state: RunState,
    task: Task,
    optimisers: Sequence[torch.optim.Optimizer],
) -> None:
    tensors = {f"network/{name}": tensor for name, tensor in task.network.state_dict().items()}
    tensors |= {f"memory/{name}": tensor for name, tensor in task.memory.items()}
    for number, optimiser in enumerate(optimisers):
        for index, entries in optimiser.state_dict()["state"].items():
            tensors |= {f"optimiser/{number}/{index}/{name}": t for name, t in entries.items()}
    record = asdict(state)
    tensors |= {f"loss/{name}": torch.tensor(row) for name, row in record.pop("losses").items()}
    write_weights(Stored("checkpoint", settings, tensors, record), path)


def read_checkpoint(path: Path) -> Stored:
    """Version 0.1 did not record itself and had one palette weight. The edge term came with
    0.3, and the settings of evenness and half size with 0.4."""
    stored = read_weights(path, "checkpoint")
    unrecorded = {
        "palette_weight": 2.0,
        "edge_weight": 0.0,
        "evenness": 0.2,
        "half_size": "patches",
    }
    config = unrecorded | stored.config
    return replace(stored, config=config, record={"version": "0.1.0"} | stored.record)


def restore(
    path: Path, stored: Stored, task: Task, optimisers: Sequence[torch.optim.Optimizer]
) -> RunState:
    with rebuilding(path):
        state = RunState(**stored.record)
        weights = {}
        memories: list[dict[int, dict[str, torch.Tensor]]] = [{} for _ in optimisers]
        for key, tensor in stored.tensors.items():
            match key.split("/"):
                case ["network", name]:
                    weights[name] = tensor
                case ["memory", name]:
                    task.memory[name] = tensor.to(task.device, copy=True)
                case ["loss", name]:
                    state.losses[name] = tensor.tolist()
                case ["optimiser", number, index, name]:
                    memories[int(number)].setdefault(int(index), {})[name] = tensor.clone()
        task.network.load_state_dict(weights)
        for optimiser, memory in zip(optimisers, memories, strict=True):
            optimiser.load_state_dict(optimiser.state_dict() | {"state": memory})
    return state

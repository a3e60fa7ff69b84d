"""A run's whole state in one atomic safetensors file."""

import secrets
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch

from impasto.training.task import Task
from impasto.version import __version__
from impasto.weights.file import Stored, rebuilding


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
        for name, value in losses.items():
            self.losses.setdefault(name, []).append(value)
        self.step += 1


def checkpoint_of(
    settings: dict[str, Any],
    state: RunState,
    task: Task,
    optimisers: Sequence[torch.optim.Optimizer],
) -> Stored:
    tensors = {f"network/{name}": tensor for name, tensor in task.network.state_dict().items()}
    tensors |= {f"memory/{name}": tensor for name, tensor in task.memory.items()}
    for number, optimiser in enumerate(optimisers):
        for index, entries in optimiser.state_dict()["state"].items():
            tensors |= {f"optimiser/{number}/{index}/{name}": t for name, t in entries.items()}
    record = asdict(state)
    tensors |= {f"loss/{name}": torch.tensor(row) for name, row in record.pop("losses").items()}
    return Stored("checkpoint", settings, tensors, record)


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
                    task.memory[name] = tensor.to(task.runtime.device, copy=True)
                case ["loss", name]:
                    state.losses[name] = tensor.tolist()
                case ["optimiser", number, index, name]:
                    memories[int(number)].setdefault(int(index), {})[name] = tensor.clone()
        task.network.load_state_dict(weights)
        for optimiser, memory in zip(optimisers, memories, strict=True):
            optimiser.load_state_dict(optimiser.state_dict() | {"state": memory})
    return state

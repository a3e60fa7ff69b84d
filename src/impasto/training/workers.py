"""This process's place among the workers that `torchrun` starts, or alone."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import torch
import torch.distributed as distributed
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from impasto.errors import OptionError
from impasto.runtime.context import Runtime


@dataclass(frozen=True)
class Workers:
    runtime: Runtime
    rank: int = 0
    count: int = 1

    def share(self, step: int, batch: int) -> range:
        """The indices of this worker's samples in a step."""
        if batch % self.count:
            raise OptionError(f"--batch {batch} cannot be shared among {self.count} workers")
        first = step * batch + self.rank * batch // self.count
        return range(first, first + batch // self.count)

    def wrap(self, module: nn.Module) -> nn.Module:
        return DistributedDataParallel(module) if self.count > 1 else module

    def average(self, values: Tensor) -> list[float]:
        if self.count > 1:
            distributed.all_reduce(values)
        return (values / self.count).tolist()


@contextmanager
def join_workers(runtime: Runtime) -> Iterator[Workers]:
    device = runtime.device
    if int(os.environ.get("WORLD_SIZE", "1")) == 1:
        yield Workers(runtime)
        return
    if device.type == "cuda":
        wanted, present = int(os.environ["LOCAL_WORLD_SIZE"]), torch.cuda.device_count()
        if wanted > present:
            raise OptionError(
                f"each worker needs its own GPU, and this machine has {present} for {wanted}; "
                "lower --nproc-per-node, or pass --device cpu"
            )
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield Workers(
            replace(runtime, device=device), distributed.get_rank(), distributed.get_world_size()
        )
    finally:
        distributed.destroy_process_group()

"""Muon (Jordan and others, 2024) for stacks of matrices, which torch.optim.Muon does not take."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

# A stack is a shared kernel and then its bases. Those are weighted by small coefficients, so at
# one rate for all, what differs between styles would be learned last.
_BASIS_PACE = 2.5


def orthogonalise(matrices: Tensor) -> Tensor:
    """Move every singular value close to 1 with five Newton–Schulz steps."""
    if matrices.shape[-2] > matrices.shape[-1]:
        return orthogonalise(matrices.mT).mT
    x: Tensor = matrices / (matrices.norm(dim=(-2, -1), keepdim=True) + 1e-12)
    # The steps need only X Xᵀ, so they run on that small square and touch X once.
    square = x @ x.mT
    identity = torch.eye(square.shape[-1], device=x.device)
    total = identity
    for _ in range(5):
        step = 3.4445 * identity - 4.775 * square + 2.0315 * square @ square
        total = step @ total
        square = step @ square @ step
    return total @ x


class Muon(torch.optim.Optimizer):
    """Takes kernels as N × outputs × fan-in stacks, or as outputs × inputs × H × W."""

    def __init__(self, kernels: Iterable[Tensor], rate: float, decay: float = 0.0) -> None:
        super().__init__(kernels, {"lr": rate, "decay": decay, "momentum": 0.9})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for kernel in group["params"]:
                velocity = self.state[kernel].setdefault("velocity", torch.zeros_like(kernel))
                velocity.lerp_(kernel.grad, 1 - group["momentum"])
                ahead = kernel.grad.lerp(velocity, group["momentum"])
                direction = orthogonalise(ahead.flatten(1) if ahead.ndim == 4 else ahead)
                if kernel.ndim == 3:
                    direction[1:] *= _BASIS_PACE
                kernel.mul_(1 - group["lr"] * group["decay"])
                kernel.add_(direction.reshape(kernel.shape), alpha=-group["lr"])

"""Training's step rules. Muon (Jordan and others, 2024) here takes stacks, unlike torch's."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from impasto.options.training import Recipe

# A stack is a shared kernel and then its bases. Those are weighted by small coefficients, so at
# one rate for all, what differs between styles would be learned last.
_BASIS_PACE = 2.5
_MEMORY, _REFRESH_STEPS = 0.995, 64


def orthogonalise(matrices: Tensor) -> Tensor:
    """Move every singular value close to 1 with five Newton–Schulz steps."""
    if matrices.shape[-2] > matrices.shape[-1]:
        return orthogonalise(matrices.mT).mT
    x = matrices / (_sizes(matrices) + 1e-12)
    # The steps need only X Xᵀ, so they run on that small square and touch X once.
    square = x @ x.mT
    identity = torch.eye(square.shape[-1], device=x.device)
    total = identity
    for _ in range(5):
        step = 3.4445 * identity - 4.775 * square + 2.0315 * square @ square
        total = step @ total
        square = step @ square @ step
    return total @ x


def whitener(covariance: Tensor, seen: int) -> Tensor:
    """C^−¼, damped more while only a few gradients have been seen."""
    scaled = covariance / (covariance.diagonal().mean() + 1e-30)
    # On the CPU, since Apple's MPS has no eigh.
    values, vectors = torch.linalg.eigh(scaled.cpu())
    root: Tensor = vectors * (values.clamp_min(0) + 0.02 + 2 / seen) ** -0.25 @ vectors.T
    return root.to(covariance.device)


class Muon(torch.optim.Optimizer):
    """Takes kernels as N × outputs × fan-in stacks, or as outputs × inputs × H × W.

    Neighbouring pixels are alike, so plain Muon spends its steps on a few smooth patterns. Here
    it works on inputs whitened by the gradients' covariance, as in one side of Shampoo.
    """

    def __init__(self, kernels: Iterable[Tensor], rate: float, decay: float = 0.0) -> None:
        super().__init__(kernels, {"lr": rate, "decay": decay, "momentum": 0.9})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for kernel in group["params"]:
                state = self.state[kernel]
                velocity = state.setdefault("velocity", torch.zeros_like(kernel))
                velocity.lerp_(kernel.grad, 1 - group["momentum"])
                ahead = kernel.grad.lerp(velocity, group["momentum"])
                white = _updated_whitener(state, _stacked(kernel.grad)[0])
                even = orthogonalise(_stacked(ahead) @ white)
                direction = even @ white
                direction *= _sizes(even) / (_sizes(direction) + 1e-12)
                direction[1:] *= _BASIS_PACE
                kernel.mul_(1 - group["lr"] * group["decay"])
                kernel.add_(direction.reshape(kernel.shape), alpha=-group["lr"])


def _stacked(kernel: Tensor) -> Tensor:
    return kernel.flatten(1)[None] if kernel.ndim == 4 else kernel


def _sizes(matrices: Tensor) -> Tensor:
    sizes: Tensor = matrices.norm(dim=(-2, -1), keepdim=True)
    return sizes


def _updated_whitener(state: dict[str, Tensor], gradient: Tensor) -> Tensor:
    if "step" not in state:
        state["step"] = torch.zeros(())
        state["covariance"] = gradient.new_zeros(gradient.shape[1], gradient.shape[1])
    state["covariance"].addmm_(gradient.T, gradient, beta=_MEMORY)
    seen = int(state["step"].add_(1))
    if seen in (1, 4, 16) or seen % _REFRESH_STEPS == 0:
        state["whitener"] = whitener(state["covariance"], seen)
    return state["whitener"]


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

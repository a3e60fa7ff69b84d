"""A small network that reads, from each DINOv2 token, what its cell of the picture shows."""

import torch.nn.functional as F
from torch import Tensor, nn

from impasto.networks.dino import WIDTH


class Probes(nn.Module):
    """A token also knows where in its cell an outline runs, so it answers for `split` × `split`
    sub-cells."""

    def __init__(self, names: list[str], hidden: int, split: int) -> None:
        super().__init__()
        self.names, self.split = names, split
        self.hidden = nn.Linear(2 * WIDTH, hidden)
        self.output = nn.Linear(hidden, len(names) * split**2)

    def forward(self, tokens: Tensor) -> Tensor:
        """Logits, one channel for each name, on a grid `split` times as fine as the tokens'."""
        logits = self.output(F.gelu(self.hidden(tokens.movedim(1, 3))))
        return F.pixel_shuffle(logits.movedim(3, 1), self.split).contiguous()

"""A sum of loss terms and its gradient, computed block by block when the picture is large.

After Galerne, Raad, Lezama and Morel (2024): one pass gathers each term's sums, and a second
sends the loss's gradient in those sums back through each block.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from impasto.losses.terms import Term
from impasto.ops.resample import halve, size_of
from impasto.ops.tiles import Span
from impasto.runtime.blocks import Extractor, blocks_of, owned_features


@dataclass(frozen=True)
class Objective:
    network: Extractor
    terms: Sequence[Term]
    pixel_loss: Callable[[Tensor], Tensor]
    block: int | None = None
    half_scale: Objective | None = None
    """Added on the picture at half size, so that fine steps do not undo the broad strokes."""

    def __call__(
        self, picture: Tensor, on_block: Callable[[float], None] = lambda _: None
    ) -> tuple[float, Tensor]:
        """The loss and its gradient. `on_block` hears the share of the work that is done."""
        loss, gradient = self._at_full_size(picture, on_block)
        if self.half_scale:
            pixels = picture.detach().requires_grad_()
            with torch.enable_grad():
                small = halve(pixels)
            more, coarse = self.half_scale(small.detach())
            loss, gradient = loss + more, gradient + torch.autograd.grad(small, pixels, coarse)[0]
        return loss, gradient

    def _at_full_size(
        self, picture: Tensor, on_block: Callable[[float], None]
    ) -> tuple[float, Tensor]:
        pixels = picture.detach().requires_grad_()
        with torch.enable_grad():
            extra = self.pixel_loss(pixels)
            blocks = blocks_of(self.network, pixels, self._layers, self.block)
            if len(blocks) == 1:
                loss = self._loss(pixels, self._sums(pixels, *blocks[0])) + extra
                return loss.item(), torch.autograd.grad(loss, pixels)[0]

            (gradient,) = torch.autograd.grad(extra, pixels)
            totals = [picture.new_zeros(()) for _ in self.terms]
            for index, (rows, columns) in enumerate(blocks):
                sums = self._sums(picture.detach()[..., rows.read, columns.read], rows, columns)
                totals = [total + part for total, part in zip(totals, sums, strict=True)]
                on_block((index + 1) / len(blocks) / 3)
            loss = self._loss(pixels, [total.requires_grad_() for total in totals])
            upstream = torch.autograd.grad(loss, totals)
            for index, (rows, columns) in enumerate(blocks):
                block = picture.detach()[..., rows.read, columns.read].requires_grad_()
                sums = self._sums(block, rows, columns)
                (part,) = torch.autograd.grad(sums, block, upstream)
                gradient[..., rows.read, columns.read] += part
                on_block((1 + 2 * (index + 1) / len(blocks)) / 3)
            return (loss + extra).item(), gradient

    @property
    def _layers(self) -> list[str]:
        return [term.layer for term in self.terms]

    def _sums(self, block: Tensor, rows: Span, columns: Span) -> list[Tensor]:
        found = owned_features(self.network, block, rows, columns, self._layers)
        places = [
            (rows.overall(n), columns.overall(n)) for n in map(self.network.stride, self._layers)
        ]
        return [t.sums(found[t.layer], place) for t, place in zip(self.terms, places, strict=True)]

    def _loss(self, picture: Tensor, totals: Sequence[Tensor]) -> Tensor:
        height, width = size_of(picture)
        losses = []
        for term, total in zip(self.terms, totals, strict=True):
            step = self.network.stride(term.layer)
            losses.append(term.weight * term.loss(total, -(-height // step) * -(-width // step)))
        return torch.stack(losses).sum()

"""A sum of loss terms and its gradient, computed block by block when the picture is large.

After Galerne, Raad, Lezama and Morel (2024): one pass gathers each term's sums, and a second
sends the loss's slope in those sums back through each block.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from impasto.networks.vgg import Vgg, stride
from impasto.ops.resample import halve, size_of
from impasto.ops.tiles import Span, spans
from impasto.optimiser.terms import Term

BLOCK = 640


def _blocks(
    vgg: Vgg, picture: Tensor, layers: Sequence[str], block: int | None
) -> list[tuple[Span, Span]]:
    height, width = size_of(picture)
    side = block or (max(height, width) if height * width <= BLOCK**2 else BLOCK)
    down, across = (
        spans(n, side, vgg.reach(layers), max(map(stride, layers))) for n in (height, width)
    )
    return [(rows, columns) for rows in down for columns in across]


def _owned(
    vgg: Vgg, block: Tensor, rows: Span, columns: Span, layers: Sequence[str]
) -> dict[str, Tensor]:
    found = vgg(block, layers, "constant")
    if (rows.own, columns.own) == (rows.read, columns.read):
        return found
    return {
        name: f[..., rows.inside(stride(name)), columns.inside(stride(name))]
        for name, f in found.items()
    }


@torch.no_grad()
def features_of(vgg: Vgg, picture: Tensor, layers: Sequence[str]) -> dict[str, Tensor]:
    """VGG's maps of a picture of any size, without holding its early layers whole."""
    maps: dict[str, Tensor] = {}
    for rows, columns in _blocks(vgg, picture, layers, None):
        block = picture[..., rows.read, columns.read]
        for name, part in _owned(vgg, block, rows, columns, layers).items():
            step = stride(name)
            if name not in maps:
                height, width = (-(-side // step) for side in size_of(picture))
                maps[name] = part.new_empty(1, height, width, part.shape[1]).permute(0, 3, 1, 2)
            maps[name][..., rows.overall(step), columns.overall(step)] = part
    return maps


@dataclass(frozen=True)
class Objective:
    vgg: Vgg
    terms: Sequence[Term]
    pixel_loss: Callable[[Tensor], Tensor]
    block: int | None = None
    halved: "Objective | None" = None
    """Added on the picture at half size, so that fine steps do not undo the broad strokes."""

    def __call__(
        self, picture: Tensor, on_block: Callable[[float], None] = lambda _: None
    ) -> tuple[float, Tensor]:
        """The loss and its gradient. `on_block` hears the share of the work that is done."""
        loss, gradient = self._at_full_size(picture, on_block)
        if self.halved:
            pixels = picture.detach().requires_grad_()
            with torch.enable_grad():
                small = halve(pixels)
            more, slope = self.halved(small.detach())
            loss, gradient = loss + more, gradient + torch.autograd.grad(small, pixels, slope)[0]
        return loss, gradient

    def _at_full_size(
        self, picture: Tensor, on_block: Callable[[float], None]
    ) -> tuple[float, Tensor]:
        pixels = picture.detach().requires_grad_()
        with torch.enable_grad():
            extra = self.pixel_loss(pixels)
            blocks = _blocks(self.vgg, pixels, self._layers, self.block)
            if len(blocks) == 1:
                loss = self._loss(pixels, self._sums(pixels, *blocks[0])) + extra
                return loss.item(), torch.autograd.grad(loss, pixels)[0]

            (gradient,) = torch.autograd.grad(extra, pixels)
            totals = self._totals(picture.detach(), blocks, on_block)
            loss = self._loss(pixels, totals)
            slopes = torch.autograd.grad(loss, totals)
            for index, (rows, columns) in enumerate(blocks):
                block = picture.detach()[..., rows.read, columns.read].requires_grad_()
                sums = self._sums(block, rows, columns)
                gradient[..., rows.read, columns.read] += torch.autograd.grad(sums, block, slopes)[
                    0
                ]
                on_block((1 + 2 * (index + 1) / len(blocks)) / 3)
            return (loss + extra).item(), gradient

    @property
    def _layers(self) -> list[str]:
        return [term.layer for term in self.terms]

    def _totals(
        self,
        picture: Tensor,
        blocks: Sequence[tuple[Span, Span]],
        on_block: Callable[[float], None],
    ) -> list[Tensor]:
        totals = [picture.new_zeros(()) for _ in self.terms]
        for index, (rows, columns) in enumerate(blocks):
            sums = self._sums(picture[..., rows.read, columns.read], rows, columns)
            totals = [total + part for total, part in zip(totals, sums, strict=True)]
            on_block((index + 1) / len(blocks) / 3)
        return [total.requires_grad_() for total in totals]

    def _sums(self, block: Tensor, rows: Span, columns: Span) -> list[Tensor]:
        found = _owned(self.vgg, block, rows, columns, self._layers)
        return [
            term.sums(
                found[term.layer],
                (rows.overall(stride(term.layer)), columns.overall(stride(term.layer))),
            )
            for term in self.terms
        ]

    def _loss(self, picture: Tensor, totals: Sequence[Tensor]) -> Tensor:
        height, width = size_of(picture)
        losses = []
        for term, total in zip(self.terms, totals, strict=True):
            step = stride(term.layer)
            losses.append(term.weight * term.loss(total, -(-height // step) * -(-width // step)))
        return torch.stack(losses).sum()

"""DINOv2-small (Oquab and others, 2023), whose tokens say what each part of a picture shows."""

from collections.abc import Mapping

import torch
import torch.nn.functional as F
from torch import Tensor

from impasto.networks.vgg import standardised

CELL, WIDTH = 14, 384
# Later blocks describe the whole picture more than its parts.
_BLOCKS, _TAKEN = 10, (7, 9)
_HEADS, _TRAINED_CELLS = 6, 37
_PATCHES = "embeddings.patch_embeddings.projection"
_QKV = [f"attention.attention.{name}" for name in ("query", "key", "value")]


def tensor_shapes() -> dict[str, tuple[int, ...]]:
    """Of the weights that are used, by their names on Hugging Face."""
    layers: dict[str, tuple[int, ...]] = {_PATCHES: (WIDTH, 3, CELL, CELL)}
    shapes: dict[str, tuple[int, ...]] = {
        "embeddings.cls_token": (1, 1, WIDTH),
        "embeddings.position_embeddings": (1, 1 + _TRAINED_CELLS**2, WIDTH),
    }
    for block in (f"encoder.layer.{n}" for n in range(_BLOCKS)):
        layers |= {f"{block}.{name}": (WIDTH, WIDTH) for name in (*_QKV, "attention.output.dense")}
        layers |= {f"{block}.mlp.fc1": (4 * WIDTH, WIDTH), f"{block}.mlp.fc2": (WIDTH, 4 * WIDTH)}
        layers |= {f"{block}.norm{n}": (WIDTH,) for n in (1, 2)}
        shapes |= {f"{block}.layer_scale{n}.lambda1": (WIDTH,) for n in (1, 2)}
    for name, shape in layers.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    return shapes


class Dino:
    def __init__(
        self, weights: Mapping[str, Tensor], device: torch.device, dtype: torch.dtype
    ) -> None:
        self._weights = {name: weight.to(device, dtype) for name, weight in weights.items()}
        self._dtype = dtype

    @torch.no_grad()
    def __call__(self, pictures: Tensor) -> Tensor:
        """N × 768 × rows × columns: two blocks' tokens, for cells of 14 px."""
        cells = F.conv2d(standardised(pictures).to(self._dtype), *self._pair(_PATCHES), CELL)
        places = self._weights["embeddings.position_embeddings"].float()
        grid = places[:, 1:].unflatten(1, (_TRAINED_CELLS, -1)).permute(0, 3, 1, 2)
        cells = cells + F.interpolate(grid, cells.shape[2:], mode="bicubic")
        first = (self._weights["embeddings.cls_token"] + places[:, :1]).expand(len(cells), -1, -1)
        tokens, taken = torch.cat([first, cells.flatten(2).mT], 1), []
        for number in range(_BLOCKS):
            tokens = self._block(f"encoder.layer.{number}", tokens)
            if number in _TAKEN:
                taken.append(F.layer_norm(tokens[:, 1:], (WIDTH,)))
        return torch.cat(taken, 2).view(len(cells), *cells.shape[2:], -1).permute(0, 3, 1, 2)

    def _block(self, block: str, tokens: Tensor) -> Tensor:
        """The tokens stay in float32, and only what is added to them is rounded."""

        def normed(number: int) -> Tensor:
            return F.layer_norm(
                tokens.to(self._dtype), (WIDTH,), *self._pair(f"{block}.norm{number}"), 1e-6
            )

        def dense(name: str, values: Tensor) -> Tensor:
            return F.linear(values, *self._pair(f"{block}.{name}"))

        before = normed(1)
        query, key, value = (
            dense(name, before).unflatten(2, (_HEADS, -1)).transpose(1, 2) for name in _QKV
        )
        seen = F.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
        scales = [self._weights[f"{block}.layer_scale{n}.lambda1"] for n in (1, 2)]
        tokens.addcmul_(dense("attention.output.dense", seen), scales[0])
        return tokens.addcmul_(dense("mlp.fc2", F.gelu(dense("mlp.fc1", normed(2)))), scales[1])

    def _pair(self, name: str) -> tuple[Tensor, Tensor]:
        return self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]

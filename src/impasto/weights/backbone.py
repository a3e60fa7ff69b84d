"""VGG and DINOv2, each loaded once."""

from functools import lru_cache
from pathlib import Path

import torch

from impasto.errors import WeightsError
from impasto.networks import dino, vgg
from impasto.progress import OnProgress, ignore
from impasto.weights.file import last_changed
from impasto.weights.hub import HOSTED, fetched, read_pretrained

DINO = "dinov2-small"


def load_vgg(
    backbone: str,
    device: torch.device,
    dtype: torch.dtype,
    integers: bool = False,
    on_progress: OnProgress = ignore,
) -> vgg.Vgg:
    """`backbone` is vgg16, vgg19, or a safetensors file in torchvision's convention."""
    hosted = backbone in vgg.DEPTHS
    path = fetched(backbone, vgg.tensor_shapes(backbone), on_progress) if hosted else Path(backbone)
    return _vgg(path, last_changed(path), hosted, device, dtype, integers)


def load_dino(
    source: str, device: torch.device, dtype: torch.dtype, on_progress: OnProgress = ignore
) -> dino.Dino:
    """`source` is dinov2-small, or that model's safetensors file from Hugging Face."""
    path = fetched(DINO, dino.tensor_shapes(), on_progress) if source == DINO else Path(source)
    return _dino(path, last_changed(path), source == DINO, device, dtype)


@lru_cache(maxsize=2)
def _vgg(
    path: Path,
    changed: int | None,
    cached: bool,
    device: torch.device,
    dtype: torch.dtype,
    integers: bool,
) -> vgg.Vgg:
    with torch.inference_mode(False):
        found = read_pretrained(path, cached, "vgg")
        tensors = {name: t for name, t in found.items() if name.startswith("features.")}
        shapes = {name: tuple(tensor.shape) for name, tensor in tensors.items()}
        for name in vgg.DEPTHS:
            if shapes == vgg.tensor_shapes(name):
                return vgg.Vgg(name, tensors, device, dtype, integers)
    raise WeightsError(f"cannot use {path}: it is not VGG-16 or VGG-19 with torchvision's names")


@lru_cache(maxsize=2)
def _dino(
    path: Path, changed: int | None, cached: bool, device: torch.device, dtype: torch.dtype
) -> dino.Dino:
    with torch.inference_mode(False):
        found, shapes = read_pretrained(path, cached, "dino"), dino.tensor_shapes()
        if any(name not in found or found[name].shape != shapes[name] for name in shapes):
            raise WeightsError(f"cannot use {path}: it is not DINOv2-small with the hub's names")
        # Rounded as the cache is, so that a local file gives the same picture.
        return dino.Dino(
            {name: found[name].to(HOSTED[DINO].dtype) for name in shapes}, device, dtype
        )

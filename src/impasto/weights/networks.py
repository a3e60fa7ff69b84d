"""Networks to and from their files."""

from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path

import torch
from torch import Tensor, nn

from impasto.networks.decoder import Decoder
from impasto.networks.meta import MetaConfig, MetaNetwork
from impasto.networks.probes import Probes
from impasto.networks.style_model import ARCHITECTURES, StyleModel
from impasto.networks.thin import Thin
from impasto.networks.transformation import Learned, layers
from impasto.ops.colour import Palette
from impasto.options.painting import FileName
from impasto.weights.file import Stored, last_changed, read_weights, rebuilding


def shipped(name: str) -> Path:
    return Path(__file__).parent / "data" / f"{name}.safetensors"


def in_float16(network: nn.Module) -> dict[str, Tensor]:
    """Float16 halves the file, and its rounding does not show in a picture."""
    return {name: tensor.half() for name, tensor in network.state_dict().items()}


def fill(network: nn.Module, stored: Stored, path: Path) -> None:
    with rebuilding(path):
        if not all(tensor.isfinite().all() for tensor in stored.tensors.values()):
            raise ValueError("not finite")
        network.load_state_dict(stored.tensors)


def read_meta(path: Path, device: torch.device) -> MetaNetwork:
    return _read_meta(path, last_changed(path), device)


@lru_cache(maxsize=1)
def _read_meta(path: Path, changed: int | None, device: torch.device) -> MetaNetwork:
    stored = read_weights(path, "meta")
    # Building draws random weights, which must not disturb the caller's generator.
    with rebuilding(path), torch.random.fork_rng([]):
        network = MetaConfig(**stored.config).build()
    fill(network, stored, path)
    return network.to(device).requires_grad_(False)


def read_decoder(own: FileName | None, kind: str, device: torch.device) -> Decoder:
    path = Path(own or shipped(kind))
    stored = read_weights(path, kind)
    with torch.random.fork_rng([]):
        decoder = Decoder()
    fill(decoder, stored, path)
    return decoder.to(device).requires_grad_(False)


@cache
def read_probes(path: Path, device: torch.device) -> Probes:
    stored = read_weights(path, "probes")
    # The network is kept, so it must not be made of inference tensors.
    with rebuilding(path), torch.random.fork_rng([]), torch.inference_mode(False):
        probes = Probes(**stored.config)
        fill(probes, stored, path)
        return probes.to(device).requires_grad_(False)


@cache
def read_thin(path: Path, device: torch.device, dtype: torch.dtype) -> Thin:
    with torch.random.fork_rng([]), torch.inference_mode(False):
        fill(thin := Thin(), read_weights(path, "thin"), path)
        return thin.to(device, dtype).requires_grad_(False)


def store_style(model: StyleModel) -> Stored:
    palette = {"palette.mean": model.palette.mean, "palette.covariance": model.palette.covariance}
    return Stored("style", {"architecture": model.architecture.name}, {**model.weights, **palette})


def read_style_file(path: Path) -> StyleModel:
    stored = read_weights(path, "style")
    with rebuilding(path):
        weights = {name: tensor.float() for name, tensor in stored.tensors.items()}
        palette = Palette(weights.pop("palette.mean"), weights.pop("palette.covariance"))
        model = StyleModel(ARCHITECTURES[stored.config["architecture"]], weights, palette)
        # A trial run finds missing tensors and wrong shapes while the file can still be named.
        blank = torch.zeros(1, 3, 16, 16)
        if not model(blank, Palette.of(blank), blank[:, :1]).isfinite().all():
            raise ValueError("not finite")
    return model


def store_named_styles(network: Learned, names: Sequence[str]) -> Stored:
    width = len(network.kernels["first"])
    return Stored("styles", {"width": width, "names": list(names)}, network.state_dict())


def read_named_styles(path: Path) -> tuple[Learned, list[str]]:
    stored = read_weights(path, "styles")
    with rebuilding(path), torch.random.fork_rng([]):
        names = list(stored.config["names"])
        network = Learned(layers(stored.config["width"]), len(names))
    fill(network, stored, path)
    return network.requires_grad_(False), names

"""Which device to run on, and the number type that is fastest there."""

import torch

from impasto.errors import OptionError


def pick_device(name: str = "auto") -> torch.device:
    if name == "auto":
        found = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
        name = next((kind for kind, present in found.items() if present), "cpu")
    kind, _, index = name.partition(":")
    counts = {"cpu": lambda: 1, "cuda": torch.cuda.device_count, "mps": torch.mps.device_count}
    if kind not in counts or not (index.isdecimal() or name == kind):
        raise OptionError(f"--device must be auto, cpu, cuda, cuda:N or mps, not {name!r}")
    if int(index or 0) >= counts[kind]():
        raise OptionError(f"--device {name} is not available on this machine")
    return torch.device(name)


def has_fast_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    features = torch.cpu.get_capabilities()
    return device.type == "cpu" and any(features.get(name) for name in ("avx512_bf16", "amx_bf16"))


def has_fast_int8(device: torch.device) -> bool:
    vectors = torch.cpu.get_capabilities().get("avx2", False)
    return device.type == "cpu" and bool(vectors) and torch.backends.mkldnn.is_available()


def float_type(device: torch.device, precision: str = "auto") -> torch.dtype:
    """The type that painting networks and decoders run in."""
    wanted = has_fast_bfloat16(device) if precision == "auto" else precision == "bfloat16"
    return torch.bfloat16 if wanted else torch.float32


def takes_int8(device: torch.device, precision: str) -> bool:
    return precision == "auto" and has_fast_int8(device)


def vgg_type(device: torch.device, precision: str = "auto") -> torch.dtype:
    """The type that VGG runs in when it is asked for many gradients."""
    return torch.int8 if takes_int8(device, precision) else float_type(device, precision)

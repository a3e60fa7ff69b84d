"""Which device to run on, and the number type that is fastest there."""

import logging
import re

import torch

from impasto.errors import OptionError


def pick_device(name: str = "auto") -> torch.device:
    """`auto` takes only what is known to work, which Apple's MPS is not."""
    if name == "auto":
        if not torch.cuda.is_available():
            return torch.device("cpu")
        if problem := _missing_kernels(0):
            logging.getLogger("impasto").warning("using the CPU: %s", problem)
        return torch.device("cpu" if problem else "cuda")
    parts = re.fullmatch(r"(cpu|cuda|mps)(?::([0-9]{1,3}))?", name)
    if not parts:
        raise OptionError(f"--device must be auto, cpu, cuda, cuda:N or mps, not {name!r}")
    kind, index = parts[1], int(parts[2] or 0)
    counts = {"cpu": lambda: 1, "cuda": torch.cuda.device_count, "mps": torch.mps.device_count}
    if index >= counts[kind]():
        raise OptionError(f"--device {name} is not available on this machine")
    if kind == "cuda" and (problem := _missing_kernels(index)):
        raise OptionError(f"--device {name} cannot be used: {problem}")
    return torch.device(kind, index) if kind == "cuda" and parts[2] else torch.device(kind)


def _missing_kernels(index: int) -> str | None:
    """Machine code (sm) runs on later cards of its own generation, and PTX on any later card."""
    major, minor = torch.cuda.get_device_capability(index)
    built = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))
    if not built or any(
        (int(a), int(b)) <= (major, minor) and (kind == "compute" or int(a) == major)
        for kind, a, b in built
    ):
        return None
    return f"this build of torch has no kernels for a GPU of compute capability {major}.{minor}"


def has_fast_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    features = torch.cpu.get_capabilities()
    built_in = any(features.get(name) for name in ("avx512_bf16", "amx_bf16"))
    # oneDNN may have been told to leave them alone, and is then fifty times as slow.
    return device.type == "cpu" and built_in and torch.ops.mkldnn._is_mkldnn_bf16_supported()


def has_fast_int8(device: torch.device) -> bool:
    vectors = torch.cpu.get_capabilities().get("avx2", False)
    return device.type == "cpu" and bool(vectors) and torch.backends.mkldnn.is_available()

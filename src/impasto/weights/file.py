"""Impasto's one file format: safetensors, with a JSON header under the metadata key `impasto`."""

import json
import os
import stat
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from impasto.errors import OptionError, WeightsError, cause
from impasto.files import Output, reading

FORMAT_VERSION = 1
KINDS = {
    "meta": "a meta network",
    "style": "a single style's network",
    "styles": "a network of named styles",
    "adain": "an AdaIN decoder",
    "inverse": "an inverse network for style swap",
    "checkpoint": "a training checkpoint",
    "vgg": "a VGG backbone",
    "dino": "DINOv2",
    "probes": "probes on DINOv2",
    "thin": "a thin imitation of VGG",
}


@dataclass(frozen=True)
class Stored:
    """`config` is what it takes to rebuild the network; `record` says how it was made."""

    kind: str
    config: dict[str, Any]
    tensors: Mapping[str, Tensor]
    record: dict[str, Any] = field(default_factory=dict)


def _checksum(tensors: Mapping[str, Tensor]) -> int:
    total = 0
    for name in sorted(tensors):
        total = zlib.crc32(tensors[name].reshape(-1).view(torch.uint8).numpy().data, total)
    return total


def write_weights(stored: Stored, output: Output) -> None:
    tensors = {name: t.detach().cpu().contiguous() for name, t in stored.tensors.items()}
    header = {
        "format": FORMAT_VERSION,
        "kind": stored.kind,
        "config": stored.config,
        "record": stored.record,
        "crc32": _checksum(tensors),
    }
    output.write(save(tensors, {"impasto": json.dumps(header, sort_keys=True)}))


def read_safetensors(path: Path) -> tuple[dict[str, Tensor], dict[str, str]]:
    """Tensors and metadata. Read and not mapped, since Windows cannot replace a mapped file."""
    with reading(path, WeightsError):
        if not stat.S_ISREG(path.stat().st_mode):
            raise WeightsError(f"cannot read {path}: it is not an ordinary file")
        path.open("rb").close()  # The library takes a file that it may not read for a missing one.
        try:
            with safe_open(path, "pt", backend="pread") as file:
                return file.get_tensors(), file.metadata() or {}
        except SafetensorError as error:
            raise WeightsError(f"cannot read {path}: damaged, or not a safetensors file") from error


@contextmanager
def rebuilding(path: Path) -> Iterator[None]:
    """Around code that trusts a file's header and the shapes of its tensors."""
    try:
        yield
    except (KeyError, IndexError, TypeError, ValueError, RuntimeError, OptionError) as error:
        raise WeightsError(
            f"cannot read {path}: its contents are damaged ({cause(error)})"
        ) from error


def read_weights(path: Path, *kinds: str) -> Stored:
    tensors, metadata = read_safetensors(path)
    with rebuilding(path):
        if "impasto" not in metadata:
            raise WeightsError(f"cannot use {path}: it was not made by Impasto")
        header = json.loads(metadata["impasto"])
        if header["format"] > FORMAT_VERSION:
            raise WeightsError(
                f"cannot read {path}: it has format version {header['format']}, and this "
                f"Impasto reads up to {FORMAT_VERSION}; upgrade Impasto"
            )
        if header["kind"] not in kinds:
            wanted = " or ".join(KINDS[kind] for kind in kinds)
            found = KINDS.get(header["kind"], "something unknown")
            raise WeightsError(f"cannot use {path}: it holds {found}, not {wanted}")
        if _checksum(tensors) != header["crc32"]:
            raise WeightsError(f"cannot read {path}: its contents are damaged (wrong checksum)")
        return Stored(header["kind"], header["config"], tensors, header["record"])


def is_weights_file(path: Path) -> bool:
    """By its name, or by the JSON header that safetensors begins with."""
    if os.path.isfile(path):  # A pipe can be read only once.
        with suppress(OSError), path.open("rb") as file:
            if file.read(10)[4:] == b'\0\0\0\0{"':
                return True
    return path.suffix.lower() == ".safetensors"


def last_changed(path: Path) -> int | None:
    """Part of a cache key, so that a file written again is read again."""
    return path.stat().st_mtime_ns if os.path.isfile(path) else None

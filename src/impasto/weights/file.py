"""Impasto's one file format: safetensors, with a JSON header under the metadata key `impasto`."""

import json
import os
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

from impasto.errors import OptionError, WeightsError
from impasto.files import atomic, cause, reading

FORMAT_VERSION = 1
KINDS = {
    "meta": "a meta network",
    "style": "a single style's network",
    "styles": "a network of named styles",
    "adain": "an AdaIN decoder",
    "inverse": "an inverse network for style swap",
    "checkpoint": "a training checkpoint",
    "vgg": "a VGG backbone",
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


def write_weights(stored: Stored, path: Path) -> None:
    tensors = {name: t.detach().cpu().contiguous() for name, t in stored.tensors.items()}
    header = {
        "format": FORMAT_VERSION,
        "kind": stored.kind,
        "config": stored.config,
        "record": stored.record,
        "crc32": _checksum(tensors),
    }
    with atomic(path) as draft:
        draft.write_bytes(save(tensors, {"impasto": json.dumps(header, sort_keys=True)}))


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    try:
        with reading(path, WeightsError):
            path.open("rb").close()  # Python's error names the cause; the library's does not.
            with safe_open(path, "pt") as file:
                yield file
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
    with opened(path) as file, rebuilding(path):
        if "impasto" not in (file.metadata() or {}):
            raise WeightsError(f"cannot use {path}: it was not made by Impasto")
        header = json.loads(file.metadata()["impasto"])
        if header["format"] > FORMAT_VERSION:
            raise WeightsError(
                f"cannot read {path}: it has format version {header['format']}, and this "
                f"Impasto reads up to {FORMAT_VERSION}; upgrade Impasto"
            )
        if header["kind"] not in kinds:
            wanted = " or ".join(KINDS[kind] for kind in kinds)
            found = KINDS.get(header["kind"], "something unknown")
            raise WeightsError(f"cannot use {path}: it holds {found}, not {wanted}")
        tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if _checksum(tensors) != header["crc32"]:
            raise WeightsError(f"cannot read {path}: its contents are damaged (wrong checksum)")
        return Stored(header["kind"], header["config"], tensors, header["record"])


def is_weights_file(path: Path) -> bool:
    """By its name, or by the JSON header that safetensors begins with."""
    with suppress(OSError), path.open("rb") as file:
        if file.read(10)[4:] == b'\0\0\0\0{"':
            return True
    return path.suffix.lower() == ".safetensors"


def last_changed(path: Path) -> int | None:
    """Part of a cache key, so that a file written again is read again."""
    return path.stat().st_mtime_ns if os.path.isfile(path) else None

"""Pretrained weights: from a local file, or from Hugging Face once and the cache after that."""

import hashlib
import json
import os
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import torch
from torch import Tensor

from impasto.errors import WeightsError
from impasto.files import Output, writing
from impasto.progress import OnProgress, Progress
from impasto.weights.file import Stored, read_safetensors, read_weights, write_weights

_FILE = "model.safetensors"
_LENGTH_BYTES = 8
_LONGEST_HEADER = 1 << 20


class _DamagedError(Exception):
    """The bytes are not those of the hosted model."""


@dataclass(frozen=True)
class Hosted:
    repository: str
    revision: str
    sha256: str | None
    """Of the bytes from the first tensor that is used to the last."""
    kind: str = "vgg"
    option: str = "--backbone"
    """The one that names a local file instead."""
    dtype: torch.dtype = torch.float32


HOSTED = {
    "vgg16": Hosted(
        "timm/vgg16.tv_in1k",
        "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f",
        "d649de3c8126095cbd4ddf98051ee4c6eb54127548e4623473d5a202c46418fe",
    ),
    "vgg19": Hosted("timm/vgg19.tv_in1k", "main", None),
    "dinov2-small": Hosted(
        "facebook/dinov2-small",
        "ed25f3a31f01632728cabb09d1542f84ab7b0056",
        "0faed0ccd9f56917df2669fabf77c0becab5a07a38fe0568cbe1b4de8b60feb8",
        "dino",
        "--dino",
        torch.float16,
    ),
}


def cache_folder() -> Path:
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("IMPASTO_CACHE") or caches / "impasto")


def fetched(name: str, keys: Collection[str], on_progress: OnProgress) -> Path:
    """The cached file with those tensors of a hosted model."""
    path = cache_folder() / f"{name}.safetensors"
    if path.exists():
        return path
    from filelock import FileLock

    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        # Of several processes, one downloads and the others wait for it.
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                output, part = Output(path).check(), path.with_suffix(".part")
                tensors = _from_hubs_cache(name, keys) or _download(name, keys, part, on_progress)
                write_weights(Stored(HOSTED[name].kind, {}, tensors), output)
                part.unlink(missing_ok=True)
    return path


def read_pretrained(path: Path, cached: bool, kind: str) -> dict[str, Tensor]:
    if cached:
        try:
            return dict(read_weights(path, kind).tensors)
        except WeightsError as error:
            raise WeightsError(f"{error.message}; delete it to download it again") from error
    tensors = read_safetensors(path)[0]
    if not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise WeightsError(f"cannot read {path}: its contents are damaged (not finite)")
    return tensors


def _from_hubs_cache(name: str, keys: Collection[str]) -> dict[str, Tensor] | None:
    """Where timm, transformers and `hf download` put it. Any revision with the same hash serves."""
    from huggingface_hub import try_to_load_from_cache

    hosted = HOSTED[name]
    for revision in (hosted.revision, "main"):
        found = try_to_load_from_cache(hosted.repository, _FILE, revision=revision)
        if isinstance(found, str):
            with suppress(OSError, _DamagedError), open(found, "rb") as file:
                return _tensors(file, hosted, keys)
    return None


def _download(
    name: str, keys: Collection[str], part: Path, on_progress: OnProgress
) -> dict[str, Tensor]:
    """`part` holds the start of the hosted file, and is kept for the next run if this one fails."""
    from huggingface_hub import hf_hub_url

    from impasto.weights.download import DownloadError, stream

    hosted = HOSTED[name]
    url = hf_hub_url(hosted.repository, _FILE, revision=hosted.revision)
    try:
        with part.open("a+b") as file:
            while (have := file.seek(0, os.SEEK_END)) < (need := _bytes_needed(file, keys)):
                for piece in stream(url, have, need):
                    have += file.write(piece)
                    if need > _LONGEST_HEADER:
                        on_progress(Progress(f"Downloading {name}", have, need))
            return _tensors(file, hosted, keys)
    except DownloadError as error:
        raise WeightsError(
            f"cannot download {name} from Hugging Face ({error}); "
            f"connect and try again, or pass {hosted.option} FILE"
        ) from error
    except _DamagedError as error:
        part.unlink()
        raise WeightsError(f"the download of {name} is damaged ({error}); try again") from error


def _bytes_needed(file: IO[bytes], keys: Collection[str]) -> int:
    """As far as the start of a safetensors file tells: its header's length, its header, and then
    its tensors up to the last of `keys`."""
    size = file.seek(0, os.SEEK_END)
    if size < _LENGTH_BYTES:
        return _LENGTH_BYTES
    if size < (header_end := _header_end(file)):
        return header_end
    return max(end for _, end, _ in _places(file, keys).values())


def _header_end(file: IO[bytes]) -> int:
    file.seek(0)
    end = _LENGTH_BYTES + int.from_bytes(file.read(_LENGTH_BYTES), "little")
    if end > _LONGEST_HEADER:
        raise _DamagedError("not a safetensors file")
    return end


def _places(file: IO[bytes], keys: Collection[str]) -> dict[str, tuple[int, int, list[int]]]:
    """Each tensor's start and end in the file, and its shape."""
    base = _header_end(file)
    try:
        header = json.loads(file.read(base - _LENGTH_BYTES))
        spans = {key: (*header[key]["data_offsets"], header[key]["shape"]) for key in keys}
        return {
            key: (base + start, base + end, shape) for key, (start, end, shape) in spans.items()
        }
    except (ValueError, KeyError, TypeError) as error:
        raise _DamagedError("not that model's file") from error


def _tensors(file: IO[bytes], hosted: Hosted, keys: Collection[str]) -> dict[str, Tensor]:
    """The library cannot read them, since the file may end after the last."""
    places = _places(file, keys)
    first, last = min(places.values())[0], max(places.values())[1]
    file.seek(first)
    data = bytearray(file.read(last - first))
    if len(data) < last - first or hosted.sha256 not in (None, hashlib.sha256(data).hexdigest()):
        raise _DamagedError("wrong hash")
    return {
        key: torch.frombuffer(data[start - first : end - first], dtype=torch.float32)
        .view(shape)
        .to(hosted.dtype)
        for key, (start, end, shape) in places.items()
    }

"""Pretrained weights: from a local file, or from Hugging Face once and the cache after that."""

import hashlib
import json
import os
from collections.abc import Collection
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path

import torch
from torch import Tensor

from impasto.errors import WeightsError, cause
from impasto.files import Output, writing
from impasto.progress import OnProgress, Progress
from impasto.weights.file import Stored, read_safetensors, read_weights, write_weights

_CHUNK, _RETRIES = 4 << 20, 3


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
    if not path.exists():
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
        output = Output(path).check()
        write_weights(Stored(HOSTED[name].kind, {}, _download(name, keys, on_progress)), output)
    return path


def read_pretrained(path: Path, cached: bool, kind: str) -> dict[str, Tensor]:
    if cached:
        try:
            return dict(read_weights(path, kind, mapped=True).tensors)
        except WeightsError as error:
            raise WeightsError(f"{error.message}; delete it to download it again") from error
    tensors = read_safetensors(path)[0]
    if not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise WeightsError(f"cannot read {path}: its contents are damaged (not finite)")
    return tensors


def _download(name: str, keys: Collection[str], on_progress: OnProgress) -> dict[str, Tensor]:
    from huggingface_hub import constants, hf_hub_url
    from huggingface_hub.utils import http_backoff  # type: ignore[attr-defined]

    hosted, data = HOSTED[name], bytearray()
    url = hf_hub_url(hosted.repository, "model.safetensors", revision=hosted.revision)

    def fetch(first: int, count: int) -> bytes:
        """The file is public, so the user's token stays at home."""
        headers = {"Range": f"bytes={first}-{first + count - 1}"}
        timeout = constants.HF_HUB_DOWNLOAD_TIMEOUT
        response = http_backoff(
            "GET",
            url,
            headers=headers,
            timeout=timeout,
            max_retries=_RETRIES,
            follow_redirects=True,
        )
        if response.status_code != HTTPStatus.PARTIAL_CONTENT:
            raise OSError(f"the server answered {response.status_code} {response.reason_phrase}")
        return response.content

    try:
        length = int.from_bytes(fetch(0, 8), "little")
        header = json.loads(fetch(8, length))
        spans = {key: header[key]["data_offsets"] for key in keys}
        start, end = min(spans.values())[0], max(spans.values())[1]
        for first in range(start, end, _CHUNK):
            data += fetch(8 + length + first, min(_CHUNK, end - first))
            on_progress(Progress(f"Downloading {name}", len(data), end - start))
    except Exception as error:  # The hub's client raises errors of several unrelated families.
        raise WeightsError(
            f"cannot download {name} from Hugging Face ({cause(error)}); "
            f"connect once, or pass {hosted.option} FILE"
        ) from error
    if len(data) != end - start or hosted.sha256 not in (None, hashlib.sha256(data).hexdigest()):
        raise WeightsError(f"the download of {name} is damaged (wrong hash); try again")
    values = torch.frombuffer(data, dtype=torch.float32)
    return {
        key: values[(first - start) // 4 : (last - start) // 4]
        .view(header[key]["shape"])
        .to(hosted.dtype, copy=True)
        for key, (first, last) in spans.items()
    }

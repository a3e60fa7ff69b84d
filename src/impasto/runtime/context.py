"""The device, the number types and VGG, settled once for a painter or a training run."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass

import torch

from impasto.errors import WeightsError, enough_memory
from impasto.networks.dino import Dino
from impasto.networks.thin import Thin
from impasto.networks.vgg import Vgg
from impasto.options.painting import HardwareOptions
from impasto.progress import OnProgress, ignore
from impasto.runtime.devices import has_fast_bfloat16, has_fast_int8, pick_device
from impasto.runtime.forks import inherited_torch
from impasto.weights.backbone import DINO, load_dino, load_vgg
from impasto.weights.networks import read_thin, shipped

_ONE_THREAD = threading.RLock()


class _Float32:
    """Torch's default type is the whole process's, so the last thread to leave puts it back."""

    def __init__(self) -> None:
        self._lock, self._users, self._hosts = threading.Lock(), 0, torch.float32

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._hosts = torch.get_default_dtype()
            self._users += 1
            torch.set_default_dtype(torch.float32)

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users and self._hosts != torch.float32:
                torch.set_default_dtype(self._hosts)


_FLOAT32 = _Float32()


@contextmanager
def torch_defaults() -> Iterator[None]:
    """Torch as it starts, whatever type, device or autocast the host program has chosen."""
    if inherited_torch():
        torch.set_num_threads(1)  # A fork has none of OpenMP's threads, and would wait for them.
    with _FLOAT32, ExitStack() as stack:
        for kind in filter(torch.is_autocast_enabled, ("cpu", "cuda", "mps")):
            stack.enter_context(torch.autocast(kind, enabled=False))
        if torch.get_default_device().type != "cpu":  # This slows every call a little.
            stack.enter_context(torch.device("cpu"))
        yield


@dataclass(frozen=True)
class Runtime:
    device: torch.device
    dtype: torch.dtype = torch.float32
    """The floats that networks run in."""
    integers: bool = False
    """Whether work that bears the rounding runs in 8 bits."""
    backbone: str = "vgg16"
    on_download: OnProgress = ignore
    dino_source: str = DINO

    @staticmethod
    def of(options: HardwareOptions, on_download: OnProgress = ignore) -> Runtime:
        device, precision = pick_device(options["device"]), options["precision"]
        half = has_fast_bfloat16(device) if precision == "auto" else precision == "bfloat16"
        integers = precision == "auto" and has_fast_int8(device)
        dtype = torch.bfloat16 if half else torch.float32
        return Runtime(
            device,
            dtype,
            integers,
            str(options["backbone"]),
            on_download,
            str(options.get("dino", DINO)),
        )

    def vgg(self, floats: bool = False) -> Vgg:
        integers = self.integers and not floats
        return load_vgg(self.backbone, self.device, self.dtype, integers, self.on_download)

    def vgg16(self, floats: bool = False) -> Vgg:
        """For trained networks, which know only VGG-16's features."""
        if self.backbone == "vgg19" or (vgg := self.vgg(floats)).name != "vgg16":
            raise WeightsError(f"cannot use {self.backbone}: trained networks need VGG-16")
        return vgg

    def thin(self) -> Thin:
        return read_thin(shipped("thin"), self.device, self.dtype)

    def dino(self) -> Dino:
        return load_dino(self.dino_source, self.device, self.dtype, self.on_download)

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Held around work on the device. Two threads at once on MPS end the process."""
        with _ONE_THREAD if self.device.type == "mps" else nullcontext(), torch_defaults():
            yield

    @contextmanager
    def working(self) -> Iterator[None]:
        """A turn without gradients, whatever the caller's modes. An optimiser asks for its own."""
        with enough_memory(), self.turn(), torch.inference_mode(False), torch.no_grad():
            yield

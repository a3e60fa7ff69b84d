"""The device, the number types and VGG, settled once for a painter or a training run."""

import threading
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

import numpy as np
import torch

from impasto.errors import WeightsError
from impasto.networks.dino import Dino
from impasto.networks.vgg import Vgg
from impasto.options.painting import HardwareOptions
from impasto.progress import OnProgress, ignore
from impasto.runtime.devices import has_fast_bfloat16, has_fast_int8, pick_device
from impasto.weights.backbone import DINO, load_dino, load_vgg

_ONE_THREAD = threading.RLock()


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
    def of(options: HardwareOptions, on_download: OnProgress = ignore) -> "Runtime":
        # glibc reuses blocks up to the largest that it has seen freed, and otherwise gets fresh
        # pages for each tensor, which costs a third of a picture's time.
        np.empty(33_000_000, np.uint8)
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

    def dino(self) -> Dino:
        return load_dino(self.dino_source, self.device, self.dtype, self.on_download)

    def turn(self) -> AbstractContextManager[object]:
        """Held around work on the device: two threads at once on MPS end the process."""
        return _ONE_THREAD if self.device.type == "mps" else nullcontext()

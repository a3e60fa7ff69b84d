"""Neural style transfer: a photo and any painting in, the photo repainted out."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

from impasto.errors import ImpastoError
from impasto.progress import Progress
from impasto.version import __version__

if TYPE_CHECKING:
    from impasto.api import Painter, paint, prepare

# Torch then asks Linux for huge pages. Page faults otherwise cost a third of a large picture.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")

__all__ = ["ImpastoError", "Painter", "Progress", "__version__", "paint", "prepare"]


def __getattr__(name: str) -> object:
    # On first use, so that `impasto --help` need not wait for torch.
    if name in __all__:
        return getattr(import_module("impasto.api"), name)
    raise AttributeError(f"module 'impasto' has no attribute '{name}'")

"""Neural style transfer: a photo and any painting in, the photo repainted out."""

from importlib import import_module
from typing import TYPE_CHECKING

from impasto.errors import ImpastoError
from impasto.progress import Progress
from impasto.version import __version__

if TYPE_CHECKING:
    from impasto.api import Painter, paint, prepare

__all__ = ["ImpastoError", "Painter", "Progress", "__version__", "paint", "prepare"]


def __getattr__(name: str) -> object:
    # On first use, so that `impasto --help` need not wait for torch.
    if name in __all__:
        return getattr(import_module("impasto.api"), name)
    raise AttributeError(f"module 'impasto' has no attribute '{name}'")

"""Neural style transfer: a photo and any painting in, the photo repainted out."""

from impasto.api import Painter, export_onnx, mask, paint, paint_folder, paint_video, prepare
from impasto.errors import ImpastoError
from impasto.progress import Progress
from impasto.version import __version__

__all__ = [
    "ImpastoError",
    "Painter",
    "Progress",
    "__version__",
    "export_onnx",
    "mask",
    "paint",
    "paint_folder",
    "paint_video",
    "prepare",
]

"""Every error that Impasto raises on purpose. Each message is one line that names the cause."""

from importlib.util import find_spec


class ImpastoError(Exception):
    """The base of all Impasto's errors."""


class PictureError(ImpastoError):
    """A picture or video cannot be read."""


class OutputError(ImpastoError):
    """A result cannot be written, or writing it would destroy something."""


class OptionError(ImpastoError):
    """An option is unknown, out of range or does not apply."""


class WeightsError(ImpastoError):
    """A weights file or checkpoint is missing, damaged or of the wrong kind."""


class DivergedError(ImpastoError):
    """An optimisation or a training run stopped giving finite numbers."""


class ClusterError(ImpastoError):
    """A Dask cluster cannot be reached, or failed."""


class MissingExtraError(ImpastoError):
    """An optional dependency is not installed."""


def require(purpose: str, extra: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise MissingExtraError(
            f"{purpose} needs the '{extra}' extra: in Impasto's source folder, "
            f'run pip install ".[{extra}]"'
        )

"""Every error that Impasto raises on purpose. Each message is one line that names the cause."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

_NO_MEMORY = re.compile("(allocate|out of|not enough) memory|bad_alloc|not create a primitive$")


class ImpastoError(Exception):
    """The base of all Impasto's errors. `message` spells options as the command does."""

    @property
    def message(self) -> str:
        return super().__str__()

    def __str__(self) -> str:
        """With options spelled as Python's keywords."""
        words = re.sub(r"(?<!\S)-m (\w+)", r'method="\1"', self.message)
        return re.sub(r"(?<!\S)--([a-z-]+)(?![\w.])", lambda m: m[1].replace("-", "_"), words)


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


class OutOfMemoryError(ImpastoError):
    """The work needs more memory than the machine or the device has."""


def cause(error: BaseException) -> str:
    """An exception as a few words on one line."""
    words = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return str(words).strip().splitlines()[0]


@contextmanager
def enough_memory() -> Iterator[None]:
    """Torch says that memory ran out only in words, which differ from one allocator to the next."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and not _NO_MEMORY.search(str(error)):
            raise
        raise OutOfMemoryError("out of memory; try a smaller --size or --tile") from error


def require(purpose: str, extra: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise MissingExtraError(
            f"{purpose} needs the '{extra}' extra: in Impasto's source folder, "
            f'run pip install ".[{extra}]"'
        )

"""How long work reports on itself."""

from collections.abc import Callable
from dataclasses import dataclass

from PIL import Image


@dataclass(frozen=True)
class Progress:
    """`done` of `total` units of one `stage`. Units are of even cost, so they predict time."""

    stage: str
    done: float
    total: float
    note: str = ""
    preview: Callable[[], Image.Image] | None = None
    """Renders the picture so far, where there is one."""


OnProgress = Callable[[Progress], None]
"""A callback may raise an exception to stop the work."""


def ignore(progress: Progress) -> None:
    """The callback for callers who pass none."""

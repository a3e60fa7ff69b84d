"""What each stage's result depends on, and the one way in which results are kept and reused."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from impasto.store import Store


@dataclass(frozen=True)
class Stage:
    name: str
    reads: tuple[str, ...] = ()
    """The options that can change its result, given the same photo and the same style."""
    reads_photo: bool = True


Kept = Mapping[Stage, Store[Any]]
"""The stages whose results a caller wants to reuse, each with room for so many."""

SEE = Stage("see", ("dino", "device", "precision"))
RECOLOUR = Stage("recolour the painting", ("brush", "size", "dpi"))
MATCH = Stage("match", SEE.reads)
SKETCH = Stage("sketch", (*MATCH.reads, "brush", "seed", "abstraction", "likeness"))
ENLARGE = Stage("enlarge", (*SKETCH.reads, "size", "dpi"))
ATLAS = Stage("gather a painting's patches", reads_photo=False)

"""What steers the search for patches."""

from dataclasses import dataclass

SIDE = 8
"""Of the square that is compared. A larger one cannot follow an outline."""


@dataclass(frozen=True)
class Settings:
    """Costs are squared differences of values from 0 to 1, relative to that of the pattern."""

    stride: int = 2
    """From one cell to the next: 2 or 4. A patch is laid two strides wide."""
    sweeps: int = 2
    colour: float = 0.15
    """Low, since a patch is tinted to fit. It still keeps foliage out of a blue sky."""
    contrast: float = 1.5
    """High, or each level would be smoother than the last."""
    coherence: float = 0.9
    """The surcharge for a patch that continues none of its neighbours. It keeps strokes whole."""
    occupancy: float = 0.15
    """The surcharge for each fair share that a spot has given already. It prevents repeats."""
    keys: int = 1024
    """Places, from all over the source, that a block of cells may jump to."""
    block: int = 2
    """That block's side, in cells."""

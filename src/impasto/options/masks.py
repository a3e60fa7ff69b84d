"""The masks that are asked for by name."""

from typing import Literal, get_args

from impasto.errors import OptionError

MaskName = Literal["people", "faces", "subject", "background", "sky"]
MASK_NAMES: tuple[MaskName, ...] = get_args(MaskName)


def mask_name(name: object) -> MaskName:
    for known in MASK_NAMES:
        if name == known:
            return known
    raise OptionError(f"a mask's name is one of {', '.join(MASK_NAMES)}, not {name!r}")

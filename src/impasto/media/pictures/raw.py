"""Camera raw files, which hold no finished picture but a preview."""

import re
from pathlib import PurePath

from impasto.errors import PictureError

ADVICE = "export a JPEG or TIFF from a raw developer, such as darktable, and paint that"
_SUFFIX = re.compile(
    r"\.(3fr|arq|arw|cr2|cr3|crw|dcr|dng|erf|fff|gpr|iiq|k25|kdc|mdc|mef|mos|mrw|nef|nrw|orf|ori"
    r"|pef|raf|raw|rw2|rwl|sr2|srf|srw|x3f)",
    re.IGNORECASE,
)
# The others begin as any TIFF does.
RAW_START = re.compile(
    rb"II\*\0....(CR\x02|IIII)|....ftypcrx |II....HEAPCCDR|IIR[OS]|MMOR|IIU\0|FUJIFILM|FOVb|\0MRM",
    re.DOTALL,
)


def has_raw_name(name: object) -> bool:
    return bool(_SUFFIX.fullmatch(PurePath(str(name)).suffix))


def raw_error(name: object) -> PictureError:
    return PictureError(f"cannot read {name}: it is a camera raw file; {ADVICE}")

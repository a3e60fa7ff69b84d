"""Bundled pictures, and the paintings among them by name. CREDITS.md gives their sources."""

import os
import re
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from pathlib import Path

from impasto.errors import PictureError

PHOTOS = Path(__file__).parent / "photos"
"""What `impasto tune` trains on by default. Stored checkpoints count on these very files."""
EXAMPLES = Path(__file__).parent / "examples"
"""Larger photos to show results with. Quality is measured on them, so nothing trains on them."""
PAINTINGS = Path(__file__).parent / "paintings"
_ROW = re.compile(r"\| `paintings/(.+)\.jpg` \| (.+), \*(.+)\*, (.+) \| (.+) \| (.+) \| (.+) \|")


@dataclass(frozen=True)
class NamedStyle:
    name: str
    artist: str
    title: str
    year: str
    medium: str
    terms: str
    source: str

    @property
    def path(self) -> Path:
        return PAINTINGS / f"{self.name}.jpg"


@cache
def named_styles() -> dict[str, NamedStyle]:
    credits = (Path(__file__).parent / "CREDITS.md").read_text("utf-8")
    return {row[0]: NamedStyle(*row) for row in _ROW.findall(credits)}


def find_style[T](style: T, folders: bool = False) -> T | str:
    """A bundled painting's path for its name, unless a file has that name, or a folder where
    `folders` are styles. Anything else stays as it is."""
    if not isinstance(style, str | os.PathLike):
        return style
    name, known = str(style), named_styles()
    if os.path.dirname(name) or (os.path.exists(name) and (folders or not os.path.isdir(name))):
        return style
    if name in known:
        return str(known[name].path)
    stem = Path(name).stem.lower()
    near = [n for n in known if stem in n.split("-")] or get_close_matches(stem, known, 1)
    if near and not os.path.exists(name):
        raise PictureError(f"no file or bundled style is named {name}; did you mean {near[0]}?")
    return style

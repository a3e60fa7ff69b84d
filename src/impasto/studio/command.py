"""The line that repeats a work."""

import os
import re
import shlex
from pathlib import Path
from typing import Literal, get_args

from impasto.options.declare import flag_name
from impasto.options.painting import changed_options
from impasto.options.paper import Paper
from impasto.samples import named_styles
from impasto.studio.library import bundled
from impasto.studio.work import Chosen, Place, Work

Target = Literal["photo", "folder", "clip"]

_FLAGS = {"where": "--mask", "part": "--style-mask"}
_STAND_INS = {"folder": ("photos", "painted"), "clip": ("clip.mp4", "painted.mp4")}
_NOT_FOR = {"photo": (), "folder": ("quality",), "clip": ("quality", "dpi")}


def describe(work: Work, target: Target) -> dict[str, object]:
    """The line, the brushed masks that it names, and the settings that it must leave out."""
    options = changed_options(work.options())
    left_out = [name for name in _NOT_FOR[target] if name in options]
    if target == "clip" and isinstance(options.get("size"), Paper):
        left_out.append("size")
    source, output = _STAND_INS.get(target) or (_path(work.photo), _safe(result_name(work)))
    words = ["impasto", "paint", source, *map(_path, work.paintings)]
    for name, value in options.items():
        words += [] if name in left_out else _option(name, value)
    files = {}
    for place in get_args(Place):
        if not (selection := work.selection(place)):
            continue
        if work.is_brushed(place):
            files[place] = _mask_name(work, place)
        base = _path(selection.base) if isinstance(selection.base, Chosen) else selection.base
        words += [_FLAGS[place], _safe(files[place]) if place in files else str(base)]
        words += [_FLAGS[place], "auto"] if place == "part" and work.second else []
    words += ["-o", output]
    line = " ".join(map(powershell_quoted if os.name == "nt" else shlex.quote, words))
    return {"line": line, "files": files, "left_out": left_out}


def result_name(work: Work) -> str:
    return _named([work.photo, work.painting], f".{work.format}")


def network_name(work: Work) -> str:
    return _named([work.painting], ".onnx")


def powershell_quoted(word: str) -> str:
    """PowerShell also ends a string at a curly quote."""
    if re.fullmatch(r"[\w./-]+", word, re.ASCII):
        return word
    return "'" + re.sub("(['‘’‚‛])", r"\1\1", word) + "'"


def _mask_name(work: Work, place: Place) -> str:
    if place == "where":
        return _named([work.photo], "-mask.png")
    return _named([work.painting], "-part.png")


def _named(pictures: list[Chosen], ending: str) -> str:
    """In letters that every browser saves as they are, so that the line finds the file."""
    stems = (Path(p.id if p.id in bundled() else p.name).stem for p in pictures)
    plain = (re.sub(r"[^\w-]+", "-", stem).strip("-") or "picture" for stem in stems)
    return "-".join(stem[:40] for stem in plain) + ending


def _path(picture: Chosen) -> str:
    if picture.id in named_styles():
        return picture.id
    return str(bundled()[picture.id]) if picture.id in bundled() else _safe(picture.name)


def _safe(name: str) -> str:
    """Neither an option, nor a code that a terminal would obey as it is pasted."""
    name = re.sub(r"[\x00-\x1f\x7f-\x9f]", "?", name)
    return f"./{name}" if name.startswith("-") else name


def _option(name: str, value: object) -> list[str]:
    if isinstance(value, bool):
        return [flag_name(name if value else f"no_{name}")]
    return [flag_name(name), _spelled(value)]


def _spelled(value: object) -> str:
    if isinstance(value, Paper):
        return f"{_spelled(value.long)}x{_spelled(value.short)}{value.unit}"
    if isinstance(value, tuple):
        return ",".join(map(_spelled, value))
    return str(value).removesuffix(".0")

"""One photo in several styles, methods or settings, side by side."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from PIL import Image

from impasto.errors import OptionError, PictureError
from impasto.jobs.spec import JobSpec
from impasto.media.pictures.folders import find_pictures
from impasto.media.pictures.prints import long_side
from impasto.media.pictures.read import Picture, read_picture
from impasto.media.pictures.sheets import draw_sheet, with_inset
from impasto.options.declare import declared, flag_name, given_only, refuse
from impasto.options.painting import FileOptions, PaintOptions, parse_options
from impasto.progress import OnProgress, Progress, ignore
from impasto.samples import find_style

DEFAULT_METHODS = ("meta", "gatys", "partial", "swap", "adain")
_SIZE, _COLUMNS, _LABEL_LENGTH = 384, 4, 44
Variant = tuple[str, FileOptions]


def variants(
    methods: Sequence[str], vary: str | None, given: Mapping[str, object]
) -> list[Variant]:
    """`vary` is OPTION=A,B,C, or OPTION=A;B where the values hold commas themselves.

    Each given option goes to the methods that have it.
    """
    methods, given = methods or (["meta"] if vary else DEFAULT_METHODS), given_only(given)
    changes: list[dict[str, object]] = [{}]
    if vary:
        name, _, values = vary.lstrip("-").partition("=")
        if not values:
            raise OptionError(f"--vary must be like content-weight=0.1,0.5,2, not {vary!r}")
        changes = [{name.replace("-", "_"): v} for v in values.split(";" if ";" in values else ",")]
    found, unused = [], set(given)
    for method in methods:
        own = {
            name: value for name, value in given.items() if name in declared(PaintOptions, method)
        }
        unused -= own.keys()
        for change in changes:
            label = " ".join([method, *(f"{flag_name(k)} {v}" for k, v in change.items())])
            found.append((label, parse_options({"method": method, "size": _SIZE} | own | change)))
    refuse(sorted(unused), " or ".join(methods))
    return found


def style_files(styles: Sequence[str]) -> list[Path]:
    """A folder stands for the pictures under it."""
    found = []
    for path in (Path(find_style(style, folders=True)) for style in styles):
        found += (files := find_pictures(path) if path.is_dir() else [path])
        if not files:
            raise PictureError(f"cannot use {path}: it holds no picture")
    return found


def compare(
    photo: Picture,
    styles: Sequence[Path],
    chosen: Sequence[Variant],
    on_progress: OnProgress = ignore,
) -> Image.Image:
    """One style across settings, styles under one setting, or else a row for each style."""
    from impasto.weights.file import is_weights_file

    def shown(picture: Picture) -> Image.Image:
        return picture.with_long_side(long_side(chosen[0][1])).on_white()

    cells, blank = [("photo", shown(photo))], Image.new("RGB", (1, 1), "white")
    for path in styles:
        # Read once, since it may be a pipe. A tuned file has no painting to show.
        style = path if is_weights_file(path) else read_picture(path)
        painting = shown(style) if isinstance(style, Picture) else None
        name = path.stem[:_LABEL_LENGTH]
        if len(styles) > 1 and len(chosen) == 1:
            result, _ = _paint(photo, style, name, chosen[0][1], on_progress)
            cells.append((name, with_inset(result, painting) if painting else result))
            continue
        if len(cells) > 1:
            cells.append(("", blank))
        cells.append((name, painting or blank))
        for label, options in chosen:
            if path == styles[0]:  # Untimed: the first painter of a kind loads its weights.
                JobSpec([style], options).prepare(on_progress)
            result, seconds = _paint(photo, style, label, options, on_progress)
            cells.append((f"{label}, {seconds:.1f} s", result))
    in_rows = len(styles) > 1 and len(chosen) > 1
    return draw_sheet(cells, len(chosen) + 2 if in_rows else min(_COLUMNS, len(cells)))


def _paint(
    photo: Picture, style: Picture | Path, label: str, options: FileOptions, on_progress: OnProgress
) -> tuple[Image.Image, float]:
    """The time covers encoding the style and painting."""

    def report(progress: Progress) -> None:
        on_progress(replace(progress, stage=f"{label}: {progress.stage}"))

    start = time.perf_counter()
    result = JobSpec([style], options).prepare(report).paint(photo, [], report)
    return result.image(), time.perf_counter() - start

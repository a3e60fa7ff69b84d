"""One photo in several styles, methods or settings, side by side."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby, product
from pathlib import Path
from typing import TYPE_CHECKING, cast

from PIL import Image

from impasto.errors import OptionError, PictureError
from impasto.jobs.spec import JobSpec
from impasto.media.pictures.folders import find_pictures
from impasto.media.pictures.prints import long_side
from impasto.media.pictures.read import Picture, read_picture
from impasto.media.pictures.sheets import columns_for, draw_sheet, printable
from impasto.options.declare import declared, flag_name, given_only, refuse
from impasto.options.painting import (
    OF_PATCHES,
    CallOptions,
    FileOptions,
    PaintOptions,
    has_patches,
    parse_options,
)
from impasto.painting.stages import SEE, Kept
from impasto.progress import OnProgress, Progress, ignore
from impasto.samples import find_style, named_styles
from impasto.store import Store

if TYPE_CHECKING:
    from impasto.painting.photo import Photo

DEFAULT_METHODS = ("meta", "gatys", "partial", "swap", "adain")
_SIZE, _ONE_ROW, _LABEL_LENGTH = 384, 5, 44
_STAGE = "Comparing"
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
    for method, change in product(methods, changes):
        own = {k: value for k, value in given.items() if k in declared(PaintOptions, method)}
        plain = {k: value for k, value in own.items() if k not in OF_PATCHES}
        usual = {"method": method, "size": _SIZE}
        if not has_patches(parse_options(usual | plain | change)):
            own = plain
        unused -= own.keys()
        label = " ".join([method, *(f"{flag_name(k)} {v}" for k, v in change.items())])
        found.append((label, parse_options(usual | own | change)))
    refuse(sorted(unused.intersection(OF_PATCHES)), "a picture without --patches")
    refuse(sorted(unused), " or ".join(methods))
    return found


def style_files(styles: Sequence[str]) -> list[Path]:
    """A folder stands for the pictures under it, and no style for all the bundled paintings."""
    if not styles:
        return [style.path for style in named_styles().values()]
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
    side = long_side(chosen[0][1])
    by_style = len(styles) > 1 and len(chosen) == 1
    # A variant that finds its painting prepared would seem quicker than it is.
    timed = not by_style and len(_by_preparation(chosen)) == len(chosen)
    easel = _Easel(photo, len(styles) * len(chosen), timed, on_progress)
    shown = photo.with_long_side(side).on_white()
    rows = [easel.row(path, chosen, side) for path in styles]
    if by_style:
        cells = [("photo", shown), *((row.name, row.results[0][1]) for row in rows)]
        swatches = [None, *(row.painting for row in rows)]
        return draw_sheet(cells, _columns(len(cells), shown), swatches)
    cells, blank = [], Image.new("RGB", (1, 1), "white")
    for row in rows:
        first = ("", blank) if cells else ("photo", shown)
        cells += [first, (row.name, row.painting or blank), *row.results]
    return draw_sheet(cells, len(chosen) + 2 if len(rows) > 1 else _columns(len(cells), shown))


def _columns(count: int, cell: Image.Image) -> int:
    return count if count <= _ONE_ROW else columns_for(count, cell)


def _by_preparation(chosen: Sequence[Variant]) -> list[list[Variant]]:
    """Runs of variants that differ only in what a prepared painter takes at each call."""

    def settled(variant: Variant) -> dict[str, object]:
        return {k: value for k, value in variant[1].items() if k not in declared(CallOptions)}

    return [list(run) for _, run in groupby(chosen, settled)]


@dataclass(frozen=True)
class _Row:
    name: str
    painting: Image.Image | None
    """A tuned file has none to show."""
    results: list[tuple[str, Image.Image]]


@dataclass
class _Easel:
    """Paints a sheet's cells in turn, and keeps nothing of a style but its small pictures."""

    photo: Picture
    total: int
    timed: bool
    on_progress: OnProgress
    done: int = 0
    seeing: float = 0.0
    """The seconds that it took to see the photo, which is done once."""
    kept: Kept = field(default_factory=lambda: {SEE: Store(1)})

    def row(self, path: Path, chosen: Sequence[Variant], side: int | None) -> _Row:
        from impasto.weights.file import is_weights_file

        # Read once, since it may be a pipe.
        style = path if is_weights_file(path) else read_picture(path)
        name, warm_up = path.stem[:_LABEL_LENGTH], self.timed and not self.done
        results = [
            cell for run in _by_preparation(chosen) for cell in self._run(style, name, run, warm_up)
        ]
        painting = style.with_long_side(side).on_white() if isinstance(style, Picture) else None
        return _Row(name, painting, results)

    def _run(
        self, style: Picture | Path, name: str, run: Sequence[Variant], warm_up: bool
    ) -> Iterator[tuple[str, Image.Image]]:
        """A time covers preparing the style, seeing the photo and painting."""
        spec, report = JobSpec([style], run[0][1]), partial(self._report, f"{name}, {run[0][0]}")
        report(Progress("Preparing", 0, 1))
        if warm_up:  # The first painter of a kind loads its weights.
            spec.prepare(report)
        pipeline, preparing = _timed(partial(spec.prepare, report))
        for label, options in run:
            report = partial(self._report, f"{name}, {label}")
            changes = cast(CallOptions, {k: options.get(k) for k in declared(CallOptions)})
            photo = pipeline.read(self.photo, changes)
            photo = replace(photo, kept={**photo.kept, **self.kept}, name=_STAGE)
            seeing = self._seeing(photo) if pipeline.has_patches else 0.0
            result, painting = _timed(partial(pipeline.paint, photo, [], report))
            self.done += 1
            self.on_progress(Progress(_STAGE, self.done, self.total))
            seconds = f", {preparing + seeing + painting:.1f} s" if self.timed else ""
            yield label + seconds, result.image()

    def _seeing(self, photo: Photo) -> float:
        with photo.runtime.working():
            self.seeing = max(self.seeing, _timed(lambda: photo.sight)[1])
        return self.seeing

    def _report(self, label: str, step: Progress) -> None:
        note = printable(f"{label}: {step.stage} {step.done / step.total:.0%}")
        self.on_progress(Progress(_STAGE, self.done, self.total, note))


def _timed[T](work: Callable[[], T]) -> tuple[T, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start

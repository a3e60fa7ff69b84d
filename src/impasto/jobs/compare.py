"""One photo and style under several methods or settings, side by side with their times."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace

from PIL import Image

from impasto.errors import OptionError
from impasto.jobs.spec import JobSpec
from impasto.media.read import Picture, result_size
from impasto.media.sheets import draw_sheet
from impasto.options.declare import declared, flag_name, given_only, refuse
from impasto.options.painting import FileOptions, PaintOptions, parse_options
from impasto.progress import OnProgress, Progress, ignore

DEFAULT_METHODS = ("meta", "gatys", "partial", "swap", "adain")
_SIZE, _COLUMNS = 384, 4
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


def compare(
    photo: Picture, style: Picture, chosen: Sequence[Variant], on_progress: OnProgress = ignore
) -> Image.Image:
    """Each time covers encoding the style and painting, but not loading VGG."""
    cells = [
        (name, p.resized(result_size(p.rgb.size, chosen[0][1]["size"])).on_white())
        for name, p in (("photo", photo), ("style", style))
    ]
    for label, options in chosen:

        def report(progress: Progress, label: str = label) -> None:
            on_progress(replace(progress, stage=f"{label}: {progress.stage}"))

        spec = JobSpec([style], options)
        spec.prepare(report)  # Untimed: the first painter of a kind loads its weights.
        start = time.perf_counter()
        result = spec.prepare(report).paint(photo, [], report)
        cells.append((f"{label}, {time.perf_counter() - start:.1f} s", result.image()))
    return draw_sheet(cells, min(_COLUMNS, len(cells)))

"""One photo and style under several methods or settings, side by side with their times."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from PIL import Image

from impasto.api import Painter
from impasto.errors import OptionError
from impasto.media.read import Source, read_picture, result_size
from impasto.media.sheets import draw_sheet
from impasto.methods.table import METHODS, Common, Finish, parse_options
from impasto.options import flag_name
from impasto.progress import OnProgress, Progress, ignore

DEFAULT_METHODS = ("meta", "gatys", "partial", "swap", "adain")
_SIZE, _COLUMNS = 384, 4


@dataclass(frozen=True)
class Variant:
    label: str
    method: str
    options: Common
    finish: Finish


def variants(
    methods: Sequence[str], vary: str | None, given: Mapping[str, object]
) -> list[Variant]:
    """`vary` is OPTION=A,B,C, or OPTION=A;B where the values hold commas themselves.

    Each given option goes to the methods that have it.
    """
    methods = methods or (["meta"] if vary else DEFAULT_METHODS)
    for method in methods:
        parse_options(method, {})
    for name in given:
        if name not in Finish.declared() and not any(
            name in METHODS[m].options.declared() for m in methods
        ):
            raise OptionError(f"{flag_name(name)} does not apply to {' or '.join(methods)}")
    changes: list[dict[str, object]] = [{}]
    if vary:
        name, _, values = vary.lstrip("-").partition("=")
        if not values:
            raise OptionError(f"--vary must be like content-weight=0.1,0.5,2, not {vary!r}")
        changes = [
            {name.replace("-", "_"): value} for value in values.split(";" if ";" in values else ",")
        ]
    found = []
    for method in methods:
        known = METHODS[method].options.declared() | Finish.declared()
        for change in changes:
            chosen = {"size": _SIZE, **{k: v for k, v in given.items() if k in known}, **change}
            finish, rest = Finish.take(chosen)
            label = " ".join([method, *(f"{flag_name(k)} {v}" for k, v in change.items())])
            found.append(Variant(label, method, parse_options(method, rest), finish))
    return found


def compare(
    photo: Source, style: Source, chosen: Sequence[Variant], on_progress: OnProgress = ignore
) -> Image.Image:
    """Each time covers encoding the style and painting, but not loading VGG."""
    picture, painting = read_picture(photo), read_picture(style)
    size = chosen[0].finish.size
    cells = [
        (name, p.resized(result_size(p.rgb.size, size)).on_white())
        for name, p in (("photo", picture), ("style", painting))
    ]
    for variant in chosen:

        def report(progress: Progress, label: str = variant.label) -> None:
            on_progress(replace(progress, stage=f"{label}: {progress.stage}"))

        # Untimed: the first painter of a kind loads its weights.
        Painter([painting], variant.method, variant.options, report)
        start = time.perf_counter()
        result = Painter([painting], variant.method, variant.options, report).render(
            picture, variant.finish
        )
        cells.append((f"{variant.label}, {time.perf_counter() - start:.1f} s", result.image()))
    return draw_sheet(cells, min(_COLUMNS, len(cells)))

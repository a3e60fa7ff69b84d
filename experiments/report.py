"""The trials' tables, loss curves and sheets."""

import json
from itertools import groupby

from PIL import Image
from plan import ARMS, OTHER_RATIOS, RATIO, SEEDS
from scores import read_losses
from work import SHOWN, square

from impasto.files import Output
from impasto.media.charts import draw_curves
from impasto.media.sheets import draw_sheet
from impasto.media.write import write_image
from impasto.samples import PAINTINGS

_DECIMALS = {
    "gram": 2,
    "meanvar": 2,
    "content": 2,
    "colour": 1,
    "blobs": 1,
    "drift": 1,
    "content wobble": 0,
    "style wobble": 0,
}
_CELL = 192


def _table(heads, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in [heads, ["---"] * len(heads), *rows])


def _score_table(bench, rows):
    """`rows` maps a label to the runs whose scores stand side by side in its cells."""
    found = {
        label: [json.loads(bench.scores(name).read_text()) for name in names]
        for label, names in rows.items()
    }
    keys = [key for key in _DECIMALS if any(key in runs[0] for runs in found.values())]

    def cell(runs, key):
        return " / ".join(f"{run[key]:z.{_DECIMALS[key]}f}" for run in runs if key in run)

    body = [[label, *(cell(runs, key) for key in keys)] for label, runs in found.items()]
    return _table(["", *(key.capitalize() for key in keys)], body)


def _shown(bench, runs, index):
    painting = square(PAINTINGS / f"{SHOWN[index][1]}.jpg")
    cells = [(label, Image.open(bench.picture(name, index))) for label, name in runs.items()]
    return [(label, p.resize((_CELL, _CELL))) for label, p in [("painting", painting), *cells]]


def write_report(bench, trials, times):
    arms = {RATIO: "liu-mixed"} | {ratio: f"ratio-{ratio}" for ratio in OTHER_RATIOS}
    sweep = {f"ratio {ratio}": f"compact-{arms[ratio]}-{SEEDS[0]}" for ratio in sorted(arms)}
    tables = {}
    compared = [trial for trial in trials if not trial.arm.startswith("ratio")]
    for network, group in groupby(compared, lambda trial: trial.network):
        rows = {arm: [t.name for t in runs] for arm, runs in groupby(group, lambda t: t.arm)}
        tables[network] = _score_table(bench, rows)
    tables["gatys"] = _score_table(bench, {"`-m gatys`": ["gatys"]})
    tables["ratio"] = _score_table(bench, {label: [name] for label, name in sweep.items()})
    tables["time"] = _table(["", "ms"], [[name, f"{1000 * t:,.0f}"] for name, t in times.items()])
    text = "\n\n".join(f"## {title}\n\n{table}" for title, table in tables.items())
    Output(bench.folder / "tables.md").write(f"{text}\n".encode())

    curves, cells = [], []
    for network in ("published", "compact"):
        runs = {arm: f"{network}-{arm}-{SEEDS[0]}" for arm in ARMS}
        losses = {arm: read_losses(bench.weights(name)) for arm, name in runs.items()}
        for term in ("content", "style"):
            chart = draw_curves({arm: row[term] for arm, row in losses.items()})
            curves.append((f"{network}: {term} loss", chart))
        cells += [cell for index in range(len(SHOWN)) for cell in _shown(bench, runs, index)]
    johnson = {f"johnson, {loss}": f"johnson-{loss}-{SEEDS[0]}" for loss in ("gram", "meanvar")}
    write_image(draw_sheet(curves, 2), Output(bench.folder / "claims-curves.png"))
    write_image(draw_sheet(cells, len(ARMS) + 1), Output(bench.folder / "claims-arms.jpg"))
    others = _shown(bench, sweep | johnson | {"gatys": "gatys"}, 0)
    write_image(draw_sheet(others, len(others)), Output(bench.folder / "claims-others.jpg"))
    return text

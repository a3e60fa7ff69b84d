"""Time and peak memory of every feature, through the command, Python and the studio.

With --against, an earlier commit takes turns with this one on the same inputs.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import inputs
from measure import IMPASTO, PAINTING, FailedError, describe_machine, run

HERE = Path(__file__).resolve().parent
SIZES = {"512 px": (512, 341), "540p": (960, 540), "1080p": (1920, 1080), "12 MP": (4000, 3000)}
SIZES["120 MP"] = (12_650, 9_488)
PLAIN = {"patches": False}


@dataclass(frozen=True)
class Case:
    interface: str
    feature: str
    size: str = "512 px"
    options: dict = field(default_factory=dict)
    verb: str = "paint"
    files: int = 0
    frames: int = 0
    style: str | None = None
    """Instead of the usual one: "large" is made at 3,000 px, and "" is none."""

    def __str__(self):
        count = f"{self.files:,} × " * bool(self.files) + f"{self.frames:,} × " * bool(self.frames)
        return f"{self.interface} | {self.feature} | {count}{self.size}"


def method(name, size="512 px", interface="command", **options):
    flags = "".join(f" --{flag}" for flag in options)
    return Case(interface, f"`-m {name}{flags}`", size, {"method": name, **options})


USUAL = [
    *(Case("command", "default", size) for size in ("512 px", "1080p", "12 MP")),
    *(Case("command", "`--no-patches`", size, PLAIN) for size in ("512 px", "12 MP")),
    Case("command", "a 3,000 px painting", "12 MP", style="large"),
    Case("command", "`--abstraction 1`", "1080p", {"abstraction": 1}),
    Case("command", "`--mask background`", "12 MP", {"mask": "background"}),
    Case("command", "`--style-mask sky`", "1080p", {"style-mask": "sky"}, style="wheat-field"),
    Case("command", "`--size 60x40cm`", "12 MP", {"size": "60x40cm"}, style="wheat-field"),
    Case("command", "`mask subject`", "12 MP", verb="mask"),
    Case("command", "`compare`, all bundled", "1080p", verb="compare", style=""),
    Case("command", "`--no-patches`, mask on 7%", "12 MP", PLAIN | {"mask": "mask.png"}),
    Case("command", "`--no-patches`, folder", "12 MP", PLAIN, files=6),
    Case("command", "folder", files=10),
    Case("command", "video", "1080p", frames=150),
    method("gatys", "1080p"),
    *map(method, ("partial", "swap", "liu")),
    method("swap", inverse=True),
    method("adain", "1080p"),
    Case("command", "`export`", verb="export"),
    Case("command", "`tune --steps 10`", options={"steps": 10}, verb="tune"),
    Case("command", "`compare -m meta,adain`", options={"method": "meta,adain"}, verb="compare"),
    Case("command", "`reconstruct --steps 5`", options={"steps": 5}, verb="reconstruct"),
    *(Case("python", "default", size) for size in ("512 px", "1080p", "12 MP")),
    *(Case("python", "`--no-patches`", size, PLAIN) for size in ("512 px", "1080p", "12 MP")),
    Case("python", "`abstraction=0`", options={"abstraction": 0}),
    Case("python", "`--mask subject`", "1080p", {"mask": "subject"}),
    Case("python", "`--strength 0.5`", "1080p", {"strength": 0.5}),
    Case("studio", "the rough picture", "12 MP", {"kind": "paint"}),
    Case("studio", "the finished picture", "12 MP", {"kind": "paint", "sharp": True}),
    Case("studio", "Download", "12 MP", {"kind": "full"}),
    Case("studio", "Refine", "1080p", {"kind": "preview", "method": "gatys"}),
    Case("studio", "Download, refined", "1080p", {"kind": "full", "method": "gatys", "refined": 1}),
    Case("studio", "Style as ONNX", "1080p", {"kind": "onnx"}),
]
TENFOLD = [
    Case("command", "default", "120 MP"),
    *(Case("command", "folder", files=n) for n in (10, 100)),
    *(Case("command", "video", "540p", frames=n) for n in (180, 1800)),
]


@cache
def source(folder, size, files, frames, photo):
    path = Path(folder, f"{size}-{files}-{frames}")
    if frames:
        inputs.write_clip(path := path.with_suffix(".mp4"), SIZES[size], frames)
        return path
    inputs.mask(SIZES["12 MP"]).save(Path(folder, "mask.png"))
    inputs.photo(SIZES[size], photo).save(first := path.with_suffix(".jpg"), quality=92)
    for number in range(files):
        path.mkdir(exist_ok=True)
        os.link(first, path / f"{number}.jpg")
    return path if files else first


def measure(case, tree, photo, style):
    options = dict(case.options)
    if not (tree / "src/impasto/patches").exists():  # It paints without them unasked.
        options.pop("patches", None)
    if not (tree / "src/impasto/scene").exists() and options.get("abstraction") == 0:
        del options["abstraction"]  # It never redraws.
    environment = os.environ | {"PYTHONPATH": str(tree / "src")}
    if case.interface != "command":
        asked, lines = json.dumps([case.interface, str(photo), str(style), options]), []
        cost = run([sys.executable, HERE / "callers.py", asked], lines.append, environment)
        return float([line for line in lines if line.strip()][-2]), cost.gigabytes
    flags = [
        f"--no-{name}" if value is False else f"--{name}" + f"={value}" * (value is not True)
        for name, value in options.items()
    ]
    operands = {"export": [style], "tune": [style], "reconstruct": [photo]}
    operands |= {"mask": [photo, "subject"]}
    ending = {"export": ".onnx", "tune": ".safetensors"}.get(case.verb, ".png")
    ending = "" if case.files else ".mp4" if case.frames else ending
    with tempfile.TemporaryDirectory() as folder:
        command = [
            *IMPASTO,
            case.verb,
            *operands.get(case.verb, [photo, *filter(None, [style])]),
            *flags,
        ]
        cost = run([*command, "-o", f"{folder}/out{ending}"], environment=environment)
    return cost.seconds, cost.gigabytes


def row(case, trees, photo, style, rounds):
    found = {tree: [] for tree in trees}
    for _ in range(rounds):
        for tree in trees:
            try:
                found[tree].append(measure(case, tree, photo, style))
            except FailedError:
                if tree == trees[0]:  # An earlier commit may lack the feature.
                    raise
    costs = [[*map(statistics.median, zip(*runs, strict=True))] for runs in found.values()]
    cells = [f"{cost[0]:.3g} s, {cost[1]:.2f} GB" if cost else "" for cost in costs]
    cells += [f"{costs[0][0] / before[0]:.2f}× the time" if before else "" for before in costs[1:]]
    return f"| {case} | {' | '.join(cells)} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--against", metavar="COMMIT", help="its own requirements must be installed"
    )
    parser.add_argument("--only", default="", metavar="REGEX", help="the rows that match")
    parser.add_argument("--tenfold", action="store_true", help="120 MP, 100 files and a minute")
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--photo", type=os.path.abspath, help="your own, resized for each row")
    parser.add_argument("--clip", type=os.path.abspath, help="your own, for the video rows")
    parser.add_argument("--style", type=os.path.abspath, default=PAINTING)
    arguments = parser.parse_args()
    describe_machine()
    with tempfile.TemporaryDirectory() as folder:
        trees = [HERE.parent]
        if arguments.against:
            archive = subprocess.check_output(["git", "archive", arguments.against], cwd=trees[0])
            subprocess.run(["tar", "-xC", folder, "src"], input=archive, check=True)
            trees.append(Path(folder))
        os.chdir(folder)
        for case in TENFOLD if arguments.tenfold else USUAL:
            if re.search(arguments.only, str(case)):
                photo = case.frames and arguments.clip
                photo = photo or source(folder, case.size, case.files, case.frames, arguments.photo)
                style = arguments.style if case.style is None else case.style
                style = inputs.write_painting(Path(folder)) if style == "large" else style
                print(row(case, trees, photo, style, arguments.rounds), flush=True)
        os.chdir(trees[0])

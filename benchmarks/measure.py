"""Timing that the benchmarks share."""

import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from subprocess import PIPE, STDOUT

import torch

from impasto.options.painting import parse_options
from impasto.runtime.context import Runtime
from impasto.samples import PAINTINGS, PHOTOS

PHOTO = PHOTOS / "coffee.jpg"
PAINTING = PAINTINGS / "church-at-auvers.jpg"
IMPASTO = [sys.executable, "-m", "impasto"]
CPU = torch.device("cpu")


def runtime(precision="auto"):
    return Runtime.of(parse_options({"device": "cpu", "precision": precision}))


def fastest_type(precision="auto"):
    return torch.int8 if runtime(precision).integers else runtime(precision).dtype


def describe_machine():
    name = torch.cpu.get_capabilities().get("cpu_name", "CPU")
    print(
        f"{name}, {torch.get_num_threads()} thread(s), torch {torch.__version__}; "
        f"networks in {runtime().dtype}, VGG in {fastest_type()}"
    )


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def side_by_side(contenders, rounds):
    """Median seconds by name, after a warm-up. They take turns, so drift touches all alike."""
    times = [{name: seconds(work) for name, work in contenders.items()} for _ in range(rounds + 1)]
    return {name: statistics.median(row[name] for row in times[1:]) for name in contenders}


@dataclass
class Cost:
    seconds: float
    gigabytes: float

    def __str__(self):
        return f"{self.seconds:.1f} s, {self.gigabytes:.2f} GB"


class FailedError(Exception):
    """A command failed, and said this."""


def run(command, on_line=lambda _: None, environment=None):
    """Wall time and peak memory of a whole process. `on_line` hears its output as it comes."""
    start = time.perf_counter()
    # A child inherits its parent's peak, so a small go-between starts it and reports.
    report = (
        "import resource, subprocess, sys\n"
        "subprocess.run(sys.argv[1:], check=True)\n"
        "print('\\n', resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    watched, lines = [sys.executable, "-c", report, *map(str, command)], []
    with subprocess.Popen(
        watched, stdout=PIPE, stderr=STDOUT, text=True, env=environment
    ) as process:
        for line in process.stdout:
            on_line(line)
            lines.append(line)
    if process.returncode:
        raise FailedError("".join(lines))
    unit = 1 if sys.platform == "darwin" else 1024
    return Cost(time.perf_counter() - start, int(lines[-1]) * unit / 1e9)

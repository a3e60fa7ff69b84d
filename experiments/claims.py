"""Test the six claims of Liu and others (2020). After a kill, run the same command again."""

import argparse
import sys
from pathlib import Path

from plan import trials
from report import write_report
from timing import measure_times
from work import REFERENCES, Bench

from impasto.errors import ImpastoError


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=Path, required=True)
    parser.add_argument("--paintings", type=Path, required=True)
    parser.add_argument("-o", "--output", type=Path, default=Path("out/claims"))
    parser.add_argument("--device", default="auto")
    parser.add_argument("--scale", type=float, default=1, help="multiplies every run's steps")
    arguments = parser.parse_args()

    arguments.output.mkdir(parents=True, exist_ok=True)
    bench = Bench(arguments.photos, arguments.paintings, arguments.output, arguments.device)
    planned = trials(arguments.scale)
    for trial in planned:
        print(trial.name, file=sys.stderr)
        bench.run(trial)
    for name in REFERENCES:
        bench.run_reference(name)
    print(write_report(bench, planned, measure_times(bench)))


if __name__ == "__main__":
    try:
        main()
    except ImpastoError as error:
        sys.exit(str(error))

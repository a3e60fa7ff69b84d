"""Test the six claims of Liu and others (2020). After a kill, run the same command again."""

import argparse
import os
import sys
from concurrent.futures import ProcessPoolExecutor, as_completed
from multiprocessing import get_context
from pathlib import Path

import torch
from plan import SIZES, trials
from report import write_report
from timing import measure_times
from work import Bench

from impasto.errors import ImpastoError


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=Path, required=True)
    parser.add_argument("--paintings", type=Path, required=True)
    parser.add_argument("-o", "--output", type=Path, default=Path("out/claims"))
    parser.add_argument("--gpu", action="store_true", help="the papers' full size, on CUDA")
    parser.add_argument("--jobs", type=int, help="runs at once; by default one a core, or one")
    parser.add_argument("--only", metavar="PREFIX", help="just the runs so named, and no report")
    arguments = parser.parse_args()

    size = "gpu" if arguments.gpu else "cpu"
    planned = trials(SIZES[size])
    chosen = [trial for trial in planned if trial.name.startswith(arguments.only or "")]
    if not chosen:
        parser.error(f"--only must start one of {', '.join(trial.name for trial in planned)}")
    folder, device = arguments.output / size, "cuda" if arguments.gpu else "cpu"
    folder.mkdir(parents=True, exist_ok=True)
    bench = Bench(arguments.photos, arguments.paintings, folder, device)
    jobs = arguments.jobs or (1 if arguments.gpu else os.cpu_count())
    pool = ProcessPoolExecutor(jobs, get_context("spawn"), torch.set_num_threads, (1,))
    try:
        pending = [pool.submit(bench.run, trial) for trial in chosen]
        pending += [] if arguments.only else [pool.submit(bench.run_gatys)]
        for count, done in enumerate(as_completed(pending), 1):
            print(f"{count}/{len(pending)} {done.result()}", file=sys.stderr)
    finally:
        pool.shutdown(cancel_futures=True)
    if not arguments.only:
        print(write_report(bench, planned, measure_times(bench)))


if __name__ == "__main__":
    try:
        main()
    except ImpastoError as error:
        sys.exit(str(error))

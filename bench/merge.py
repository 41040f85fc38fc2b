#!/usr/bin/env python3
"""
Measures the time and the memory that merging many one-second recordings of Node.js takes. Each is
a run of its own, which is ended after a second of CPU time. The default workload is a small
program; typecheck.js, the TypeScript compiler, has far more functions and deeper stacks.

Recordings that are already in the folder are kept, so a second call takes only seconds.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import time
from pathlib import Path

from measure import Command, start

ROOT = Path(__file__).resolve().parents[1]
WORKLOADS = ROOT / "bench" / "workloads"
JOBS = {
    "Export as pprof": ("export", "-f", "pprof", "-o", "/dev/null"),
    "Export as folded stacks": ("export", "-f", "folded"),
    "Report": ("report", "--stdio"),
}


def make_inputs(hotline: Path, script: Path, folder: Path, count: int, distinct: int) -> list[Path]:
    workload: Command = ("prlimit", "--cpu=1", "node", script)
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{n}.data" for n in range(min(count, distinct))]
    for path in paths:
        if not path.exists():
            # The status is that of the program, which is killed.
            subprocess.run([hotline, "record", "-q", "-o", path, "--", *workload], check=False)
    for n in range(len(paths), count):
        paths.append(shutil.copyfile(paths[n % distinct], folder / f"copy-{n}.data"))
    return paths


def measure(command: Command) -> tuple[float, float]:
    """Gives the seconds, and the most resident megabytes with mapped files counted."""
    started = time.perf_counter()
    process = start(command)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"{command[1]} failed with status {process.returncode}")
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the recordings are kept")
    parser.add_argument("--count", type=int, default=1000, help="how many are merged")
    parser.add_argument("--distinct", type=int, default=1000, help="the rest are copies of these")
    parser.add_argument("--workload", default="records.js", help="a script in bench/workloads")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--hotline", type=Path, default=ROOT / "build" / "hotline")
    options = parser.parse_args()
    script = WORKLOADS / options.workload
    paths = make_inputs(
        options.hotline, script, options.folder / script.stem, options.count, options.distinct
    )
    inputs = [word for path in paths for word in ("-i", str(path))]
    size = sum(path.stat().st_size for path in paths) / 2**20
    print(f"| {len(paths)} recordings, {size:.0f} MB | Median time | Memory |\n|---|---|---|")
    for title, job in JOBS.items():
        runs = [measure([options.hotline, *job, *inputs]) for _ in range(options.runs)]
        seconds, megabytes = zip(*runs, strict=True)
        print(f"| {title} | {statistics.median(seconds):.2f} s | {max(megabytes):.0f} MB |")


if __name__ == "__main__":
    main()
